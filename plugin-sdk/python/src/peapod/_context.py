"""One call for one subject."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast

from ._codec import decode, encode
from ._effects import Effects
from ._host import Host
from ._planning import Planning
from ._signature import call, type_arguments
from ._stop import Outcome, Stalled, Stop, reason

# Python 3.11 has no defaults for type parameters, but its type checkers do.
if TYPE_CHECKING:
    import typing_extensions

    Spec = typing_extensions.TypeVar("Spec", default=Any)
    Status = typing_extensions.TypeVar("Status", default=Any)
else:
    Spec, Status = TypeVar("Spec"), TypeVar("Status")

State = TypeVar("State", bound=Enum)


class Context(Planning, Effects, Generic[Spec, Status]):
    """What a reconcile function can see and ask for. `Context[Spec]` or `Context[Spec, Status]` names its types."""

    spec: Spec

    if not TYPE_CHECKING:
        __class_getitem__ = classmethod(GenericAlias)

    def __init__(self, host: Host, spec_type: Any, status_type: Any) -> None:
        super().__init__(host)
        self.spec = decode(self.subject.at("spec", default={}), spec_type, "spec")
        self._status_type = status_type

    def status(self) -> Status | None:
        """The status that an earlier call set, if any did."""
        stored = self.subject.at("status", default={})
        stored = {key: stored[key] for key in stored if key not in ("conditions", "observedGeneration")}
        try:
            return cast(Status, decode(stored, self._status_type, "status")) if stored else None
        except Stalled:
            # The host keeps the phase of a state machine, whether or not a status was set.
            if list(stored) == ["phase"]:
                return None
            raise

    def set_status(self, status: Status) -> None:
        """Replaces the status that this controller set before. Without a call, status stays."""
        self._host.set_status(encode(status))

    def enter(self, state: Enum) -> None:
        """The subject is in this state. The last call wins, and with none the state stays.

        Work the state out from what exists, not from the state before: a call may skip any number of states.
        """
        self._host.enter(state_name(state))

    def state(self, states: type[State]) -> State | None:
        """The state that an earlier call entered, on a kind of the plugin's own."""
        return next((state for state in states if state_name(state) == self.subject.at("status", "phase")), None)

    def steps(self, /, **steps: Callable[[Self], None]) -> None:
        """Runs functions in order, each with a condition of its keyword's name.

        The first that raises a `Stop` stops the rest. Their conditions become Unknown and, unless
        the `Stop` is caught, their children stay as they are.
        """
        remaining = iter(steps)
        for name in remaining:
            try:
                _call(steps[name], self)
            except Stop as stop:
                self.set_condition(name, False, reason(stop), str(stop))
                for later in remaining:
                    self.set_condition(later, None, "Blocked", f"{name} comes first")
                raise
            self.set_condition(name, True, "Done")

    @contextmanager
    def ready_if(self) -> Iterator[None]:
        """Catches a `Stop` from its block and shows it in the subject's conditions, so that the plan still prunes.

        It is for a plan that is whole while the subject is not yet ready, and schedules no retry.
        """
        try:
            yield
        except Stop as stop:
            self.set_condition("Ready", False, reason(stop), str(stop))
            self.set_condition("Stalled" if stop.outcome == "stalled" else "Reconciling", True, reason(stop), str(stop))


Function = Callable[[Context[Any, Any]], None]


def state_name(state: Enum) -> str:
    if not isinstance(state, Enum):
        raise TypeError(f"a state must be a member of an Enum, not {type(state).__name__}")
    return state.value if isinstance(state.value, str) else state.name


def types_of(function: Function) -> tuple[Any, Any]:
    """The spec and status in a function's signature."""
    return type_arguments(function, Context, "Context[Spec] or Context[Spec, Status]")


def run(function: Function, host: Host) -> tuple[Outcome, str]:
    try:
        _call(function, Context(host, *types_of(function)))
    except Stop as stop:
        return stop.outcome, str(stop)
    return "done", ""


def _call(function: Callable[[Any], object], cx: Context[Any, Any]) -> None:
    call(function, cx, "or raises Waiting, Retry or Stalled")
