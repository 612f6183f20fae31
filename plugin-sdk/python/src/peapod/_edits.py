"""Writes an author's edits of a decoded value into the JSON that it came from.

Encoding the whole value would drop the fields that its type does not know, and add its defaults.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

from ._codec import dig, encode, fields_of


class Original:
    """A decoded value as it was before any edit, with its JSON, which is None if it came from a default."""

    def __init__(self, value: object, stored: Any) -> None:
        self._value, self._stored = value, stored
        self._members: dict[str, Original] | None = None
        self._items: list[Original] | None = None
        if (members := _members(value)) is not None:
            self._members = {key: Original(member, dig(stored, key)) for key, member in members.items()}
        elif isinstance(value, list) and isinstance(stored, list) and len(value) == len(stored):
            self._items = list(map(Original, value, stored))
        else:
            self._plain = encode(value)
        self._name = _name(value)

    def edited(self, value: object) -> Any:
        """The JSON with whatever differs in `value`. If nothing does, it is the very same JSON."""
        if self._members is not None:
            members = _members(value)
            return encode(value) if members is None else self._edited_members(self._members, members)
        if self._items is not None:
            return self._edited_items(self._items, value) if isinstance(value, list) else encode(value)
        plain = encode(value)
        is_same = plain == self._plain and isinstance(plain, bool) == isinstance(self._plain, bool)
        return self._stored if is_same else plain

    def _edited_members(self, before: Mapping[str, "Original"], after: Mapping[str, object]) -> Any:
        changed = {}
        for key, member in after.items():
            if key not in before:
                changed[key] = encode(member)
            elif (plain := before[key].edited(member)) is not before[key]._stored:
                changed[key] = plain
        removed = before.keys() - after.keys()
        if not changed and not removed:
            return self._stored
        return {key: member for key, member in (self._stored or {}).items() if key not in removed} | changed

    def _edited_items(self, before: list["Original"], after: list[object]) -> Any:
        # An item is followed wherever it moves. A copy takes the place of the one with its name, or else its index.
        kept = {id(old._value): old for old in before}
        present = set(map(id, after))
        gone = {old._name or index: old for index, old in enumerate(before) if id(old._value) not in present}
        items = []
        for index, item in enumerate(after):
            old = kept.get(id(item)) or gone.pop(_name(item) or index, None)
            items.append(old.edited(item) if old else encode(item))
        is_same = len(items) == len(before) and all(new is old._stored for new, old in zip(items, before, strict=True))
        return self._stored if is_same else items


def _members(value: object) -> Mapping[str, object] | None:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return fields_of(value)
    return value if isinstance(value, Mapping) else None


def _name(value: object) -> str | None:
    name = value.get("name") if isinstance(value, Mapping) else getattr(value, "name", None)
    return name if isinstance(name, str) else None
