"""Reads the types that an author's function takes, and calls it."""

import inspect
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any, get_args, get_origin, get_type_hints

from ._shape import unalias


@cache
def type_arguments(function: Callable[[Any], object], cls: type, expected: str) -> tuple[Any, Any]:
    """The two types in the brackets of a function's parameter, which is a `cls`. What it leaves out is Any."""
    first = next(iter(inspect.signature(function).parameters.values()), None)
    if first is not None:
        written = SimpleNamespace(__annotations__={"cx": cls if first.annotation is first.empty else first.annotation})
        hint = unalias(get_type_hints(written, getattr(inspect.unwrap(function), "__globals__", {}), None, True)["cx"])
        if (get_origin(hint) or hint) is cls:
            spec, status, *_ = (*get_args(hint), Any, Any)
            return spec, status
    raise TypeError(f"{_title(function)} must take one argument, of the type {expected}")


def call(function: Callable[[Any], object], argument: object, instead: str) -> None:
    """Ignoring a result would take `return Waiting(…)`, `return False` or a coroutine for success."""
    if (result := function(argument)) is not None:
        raise TypeError(
            f"{_title(function)} returned {type(result).__name__}: it must be a plain function that returns None, "
            f"{instead}"
        )


def _title(function: object) -> str:
    return getattr(function, "__name__", "the function")
