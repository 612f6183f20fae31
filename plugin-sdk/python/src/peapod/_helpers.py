"""Small things that every operator needs. Each gives the same result in every SDK."""

import re
from hashlib import sha256
from typing import Any

from ._codec import dig, dumps, encode

# A volume can be mounted twice, so a mount's path comes before its name.
_MERGE_KEYS = ("mountPath", "containerPort", "name")


def content_hash(value: object) -> str:
    """Sixteen hexadecimal digits that change when the value does, and never with the order of its keys.

    Do not store the hash of a secret where its value may not be read: guesses can be tested against it.
    """
    return sha256(_canonical(encode(value)).encode()).hexdigest()[:16]


def _canonical(value: object) -> str:
    match value:
        case dict():
            return "{" + ",".join(f"{dumps(key)}:{_canonical(value[key])}" for key in sorted(value)) + "}"
        case list():
            return "[" + ",".join(map(_canonical, value)) + "]"
        case float():
            # The Rust SDK's spelling: exponents are not padded, and begin one place later.
            return re.sub(r"(\d)\.?(\d*)e-05", r"0.0000\1\2", repr(value)).replace("e-0", "e-")
        case _:
            return dumps(value)


def fit_name(name: str, max_length: int = 63) -> str:
    """`name` if it is a DNS label that fits; otherwise as much as fits, and a hash that keeps different names apart.

    63 suits every kind but CronJobs and StatefulSets, which need 52.
    """
    cleaned = re.sub(r"[^a-zA-Z0-9]", "-", name).lower().strip("-")
    if cleaned == name and 1 <= len(name) <= max_length:
        return name
    digest = content_hash(name)[: min(max_length, 10)]
    stem = cleaned[: max(max_length - len(digest) - 1, 0)].rstrip("-")
    return f"{stem}-{digest}" if stem else digest


def merge(base: object, overrides: object) -> Any:
    """A copy of a default with a user's override laid over it, much as `kubectl patch` does.

    Dicts are merged and None deletes a key. Lists of containers, variables, volumes, mounts and ports
    are merged item by item; any other value is replaced. An override of None changes nothing.
    """
    return _merge(encode(base), encode(overrides))


def _merge(base: Any, overrides: Any) -> Any:
    match base, overrides:
        case _, None:
            return base
        case dict(), dict():
            for key, value in overrides.items():
                if value is None:
                    base.pop(key, None)
                else:
                    base[key] = _merge(base.get(key), value)
            return base
        case list(), [_, *_]:
            return _merge_items(base, overrides)
        case _:
            return overrides


def _merge_items(items: list[Any], overrides: list[Any]) -> list[Any]:
    key = next((key for key in _MERGE_KEYS if all(dig(item, key) is not None for item in items + overrides)), None)
    if key is None:
        return overrides
    for item in overrides:
        old = next((old for old in items if old[key] == item[key]), None)
        if old is None:
            items.append(item)
        else:
            _merge(old, item)
    return items
