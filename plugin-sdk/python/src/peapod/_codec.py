"""Between JSON values and an author's types. No message shows a value, which may be a secret."""

import dataclasses
import json
import math
from collections.abc import Mapping
from datetime import UTC, datetime
from enum import Enum
from typing import Any

from ._shape import Form, Shape, members, shape_of, wire_name
from ._stop import Stalled

_EXPECTED: dict[Form, tuple[tuple[type, ...], str]] = {
    "string": ((str,), "a string"),
    "integer": ((int,), "an integer"),
    "number": ((int, float), "a number"),
    "boolean": ((bool,), "true or false"),
    "int-or-string": ((int, str), "an integer or a string"),
    "time": ((str,), "a time such as 2026-01-31T12:00:00Z"),
    "array": ((list,), "a list"),
    "map": ((dict,), "an object"),
    "record": ((dict,), "an object"),
}

# What `decode` raises. The second comes from a dataclass's `__post_init__`.
MISFITS = (Stalled, ValueError)


class _Misfit(Exception):
    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"{path.removeprefix('.') or 'it'} {problem}")


def decode(value: Any, hint: Any, what: str) -> Any:
    """A JSON value as the annotated type. One that does not fit stalls, with the field's path."""
    try:
        return _decode(value, shape_of(hint), "")
    except _Misfit as misfit:
        raise Stalled(f"cannot use {what}: {misfit}") from None


def _decode(value: Any, shape: Shape, path: str) -> Any:
    if shape.form == "any" or (value is None and shape.optional):
        return value
    types, expected = _EXPECTED[shape.form]
    if not isinstance(value, types) or (isinstance(value, bool) and shape.form != "boolean"):
        raise _Misfit(path, f"must be {expected}")
    if shape.choices is not None:
        if value not in shape.choices:
            raise _Misfit(path, f"must be one of {', '.join(map(str, shape.choices))}")
        return shape.choices[value]
    return _convert(value, shape, path)


def _convert(value: Any, shape: Shape, path: str) -> Any:
    match shape.form:
        case "number":
            return float(value)
        case "time":
            return _time(value, path)
        case "array":
            return [_decode(item, shape.of, f"{path}[{index}]") for index, item in enumerate(value)]
        case "map":
            return {key: _decode(item, shape.of, f"{path}.{key}") for key, item in value.items()}
        case "record":
            return _record(value, shape.of, path)
        case _:
            return value


def _time(text: str, path: str) -> datetime:
    try:
        time = datetime.fromisoformat(text.upper())
    except ValueError:
        raise _Misfit(path, f"must be {_EXPECTED['time'][1]}") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _record(value: dict[str, Any], cls: type, path: str) -> object:
    arguments = {}
    for member in members(cls):
        given, inner = value.get(member.wire_name), f"{path}.{member.wire_name}"
        # As on the API server, a null is the same as no value.
        if not member.field.init or (given is None and member.has_default):
            continue
        if given is None and not member.shape.optional and member.shape.form != "any":
            raise _Misfit(inner, "is missing")
        arguments[member.field.name] = _decode(given, member.shape, inner)
    return cls(**arguments)


def encode(value: object) -> Any:
    """A copy made of JSON values alone. A dataclass's fields that are None are left out."""
    if isinstance(value, Enum):
        return encode(value.value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {_key(key): encode(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError(f"JSON has no {value}: use a finite number")
        return value
    if isinstance(value, datetime):
        if value.tzinfo is None:
            raise ValueError("a datetime needs a time zone to be written as JSON: give it tzinfo=UTC")
        return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {name: encode(item) for name, item in fields_of(value).items()}
    raise TypeError(f"{type(value).__name__} cannot be written as JSON: use a dict, list, str, number or dataclass")


def fields_of(record: Any) -> dict[str, object]:
    """The fields of a dataclass that are not None, by their names in JSON."""
    fields = ((wire_name(field), getattr(record, field.name)) for field in dataclasses.fields(record))
    return {name: item for name, item in fields if item is not None}


def _key(key: object) -> str:
    if not isinstance(text := encode(key), str):
        raise TypeError(f"a key in JSON must be a str, not {type(key).__name__}")
    return text


def dumps(plain: object) -> str:
    return json.dumps(plain, ensure_ascii=False, separators=(",", ":"))


def dig(value: Any, *path: str) -> Any:
    """The value at a path of keys, or None where the path ends early."""
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value
