"""Label selectors."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ._object import Object
from ._stop import Stalled

_PLAIN = re.compile(r"[A-Za-z0-9_./-]*")
_SYNTAX = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}


@dataclass(frozen=True)
class Requirement:
    """What must be true of one label."""

    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: list[str] | None = None


# It has the shape of Kubernetes' own, so that it can be a field of a spec.
@dataclass(frozen=True)
class Selector:
    """Chooses objects by their labels. An empty selector chooses all."""

    match_labels: dict[str, str] | None = None
    """Labels that must have these values."""
    match_expressions: list[Requirement] | None = None
    """Further requirements, all of which must hold."""

    def matches(self, live: Object) -> bool:
        return all(_holds(requirement, live.labels) for requirement in _requirements(self))


Labels = Selector | Mapping[str, str]


def as_selector(labels: Labels | None) -> Selector:
    if isinstance(labels, str):
        raise TypeError('labels cannot be a str: write {"key": "value"}, or a Selector')
    return labels if isinstance(labels, Selector) else Selector(dict(labels or {}))


def selector_text(selector: Selector) -> str:
    """The selector as kubectl writes it. Text that could change its meaning stalls instead."""
    return ",".join(map(_term, _requirements(selector)))


def _requirements(selector: Selector) -> list[Requirement]:
    equalities = [Requirement(key, "In", [value]) for key, value in sorted((selector.match_labels or {}).items())]
    return equalities + (selector.match_expressions or [])


def _holds(requirement: Requirement, labels: Mapping[str, str]) -> bool:
    if requirement.operator in ("In", "NotIn"):
        return (labels.get(requirement.key) in (requirement.values or ())) == (requirement.operator == "In")
    return (requirement.key in labels) == (requirement.operator == "Exists")


def _term(requirement: Requirement) -> str:
    key, values = requirement.key, requirement.values or []
    needs_values = requirement.operator in ("In", "NotIn")
    if not key or not all(map(_PLAIN.fullmatch, [key, *values])) or needs_values != bool(values):
        raise Stalled(f'the selector for the label "{key}" is not valid: check its key and its values')
    return _SYNTAX[requirement.operator].format(key, ",".join(values))
