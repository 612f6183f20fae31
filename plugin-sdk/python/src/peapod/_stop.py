"""The ways in which a reconcile ends early."""

from typing import ClassVar, Literal

Outcome = Literal["done", "waiting", "retry", "stalled"]


class Stop(Exception):
    """Why a reconcile is not done. What it planned so far is applied, and nothing is pruned.

    Raise `Waiting`, `Retry` or `Stalled`. Any other exception is a crash, which applies nothing.
    """

    outcome: ClassVar[Outcome] = "stalled"


class Waiting(Stop):
    """Called again when something that was read changes."""

    outcome = "waiting"


class Retry(Stop):
    """A passing fault: called again with backoff."""

    outcome = "retry"


class Stalled(Stop):
    """Only an edit can help, of the subject or of something else that was read."""


def reason(stop: Stop) -> str:
    """The word that the host would put in a condition."""
    return {"waiting": "Waiting", "retry": "Retrying", "stalled": "Stalled"}[stop.outcome]
