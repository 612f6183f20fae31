"""What an author can say about a field, beyond its type."""

import dataclasses
from collections.abc import Callable
from dataclasses import MISSING, dataclass
from typing import Any, TypeVar

WIRE_NAME = "peapod.name"
RULES = "__peapod_rules__"

T = TypeVar("T")


def field(*, name: str | None = None, default: Any = MISSING, default_factory: Callable[[], Any] | None = None) -> Any:
    """Like `dataclasses.field`, with the `name` that the field has in YAML if that is not its own in camelCase."""
    factory: Any = default_factory or MISSING
    return dataclasses.field(default=default, default_factory=factory, metadata={WIRE_NAME: name})


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What the API server accepts, as in `Annotated[int, Limits(minimum=1)]`.

    A length counts the characters of a string, the items of a list or the entries of a dict.
    """

    minimum: float | None = None
    maximum: float | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None


@dataclass(frozen=True)
class Rule:
    """A CEL rule, which the API server checks on every write. It decorates a dataclass, or goes in `Annotated`."""

    expression: str
    message: str

    def __call__(self, cls: type[T]) -> type[T]:
        setattr(cls, RULES, (self, *getattr(cls, RULES, ())))
        return cls
