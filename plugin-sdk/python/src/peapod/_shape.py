"""Reads type annotations, for the schema and the codec alike."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, replace
from datetime import datetime
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from ._fields import WIRE_NAME

Form = Literal["any", "string", "integer", "number", "boolean", "int-or-string", "time", "array", "map", "record"]

_PLAIN: dict[object, Form] = {
    Any: "any",
    object: "any",
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    datetime: "time",
}


@dataclass(frozen=True)
class Shape:
    """An annotation, as JSON sees it."""

    form: Form
    of: Any = None
    """The dataclass of a record, or the shape of what an array or a map holds."""
    choices: Mapping[object, object] | None = None
    """For a Literal or an Enum: each JSON value, and what it stands for."""
    optional: bool = False
    marks: tuple[object, ...] = ()


@dataclass(frozen=True)
class Member:
    """A field of a dataclass."""

    field: dataclasses.Field[Any]
    wire_name: str
    shape: Shape

    @property
    def has_default(self) -> bool:
        return self.field.default is not MISSING or self.field.default_factory is not MISSING


def unalias(hint: Any) -> Any:
    """Looks through a `type` statement or a NewType."""
    for inner in ("__value__", "__supertype__"):
        if hasattr(hint, inner):
            return unalias(getattr(hint, inner))
    return hint


def shape_of(hint: Any) -> Shape:
    if get_origin(hint) is Annotated:
        inner = shape_of(hint.__origin__)
        return replace(inner, marks=(*inner.marks, *hint.__metadata__))
    if (target := unalias(hint)) is not hint:
        return shape_of(target)
    origin, args = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return _union(hint)
    if origin is Literal:
        return _choice(hint, args)
    if origin in (list, Sequence):
        return Shape("array", shape_of(args[0] if args else Any))
    if origin in (dict, Mapping) and (not args or args[0] is str):
        return Shape("map", shape_of(args[1] if args else Any))
    if isinstance(hint, type) and issubclass(hint, Enum):
        return _choice(hint, list(hint))
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return Shape("record", hint)
    if origin in _PLAIN:
        return Shape(_PLAIN[origin])
    raise TypeError(
        f"{_name(hint)} has no JSON form: use a dataclass, str, int, float, bool, datetime, Literal, Enum, "
        "list[X], dict[str, X] or Any"
    )


def _union(hint: Any) -> Shape:
    present = [arg for arg in get_args(hint) if arg is not NoneType]
    if len(present) == 1:
        shape = shape_of(present[0])
    elif present in ([int, str], [str, int]):
        shape = Shape("int-or-string")
    else:
        raise TypeError(f"{hint} cannot be told apart in a CRD: use one optional field for each alternative, or Any")
    return replace(shape, optional=NoneType in get_args(hint))


def _choice(hint: Any, options: Sequence[object]) -> Shape:
    choices = {option.value if isinstance(option, Enum) else option: option for option in options}
    types = {type(value) for value in choices}
    if types not in ({str}, {int}, {bool}):
        raise TypeError(f"the values of {_name(hint)} must be all strings or all integers")
    return Shape(_PLAIN[types.pop()], choices=choices)


def _name(hint: Any) -> str:
    return hint.__name__ if isinstance(hint, type) else str(hint)


def wire_name(field: dataclasses.Field[Any]) -> str:
    first, *rest = field.name.strip("_").split("_")
    return field.metadata.get(WIRE_NAME) or first + "".join(word[:1].upper() + word[1:] for word in rest)


@cache
def members(cls: type) -> tuple[Member, ...]:
    hints = get_type_hints(cls, include_extras=True)
    found: dict[str, Member] = {}
    for field in dataclasses.fields(cls):
        try:
            member = Member(field, wire_name(field), shape_of(hints[field.name]))
        except TypeError as error:
            raise TypeError(f"{cls.__name__}.{field.name}: {error}") from None
        if found.setdefault(member.wire_name, member) is not member:
            raise TypeError(f'{cls.__name__} has two fields called "{member.wire_name}": rename one with field(name=…)')
    return tuple(found.values())
