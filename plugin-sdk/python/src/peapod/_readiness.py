"""Whether an object has become what its spec asks for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from ._built_in import BUILT_IN_GROUPS
from ._codec import dig
from ._kinds import DAEMON_SET, DEPLOYMENT, JOB, PERSISTENT_VOLUME_CLAIM, POD, STATEFUL_SET, Kind
from ._object import Object


@dataclass(frozen=True)
class Readiness:
    """True only when ready. A Job, or a Pod that runs once, is ready when it has succeeded."""

    state: Literal["ready", "pending", "failed"]
    """What has failed will not become ready by itself."""
    message: str = ""

    def __bool__(self) -> bool:
        return self.state == "ready"


_READY = Readiness("ready")
_UNOBSERVED = Readiness("pending", "its controller has not caught up yet")
_UNFINISHED = Readiness("pending", "it has not finished")


def readiness(live: Object) -> Readiness:
    """Judges a workload, a Job, a Pod or a claim, and any other kind by `Ready`, `Stalled` and `Reconciling`.

    A status that lags behind the spec is not ready, and neither is a custom resource with no status yet.
    One whose status has none of those conditions counts as ready, so judge such a kind yourself.
    """
    if live.is_terminating:
        return Readiness("pending", "it is being deleted")
    observed = live.at("status", "observedGeneration")
    if _lags(live, observed) or _lags(live, dig(live.condition("Ready"), "observedGeneration")):
        return _UNOBSERVED
    if observed is None and live.kind in (DEPLOYMENT, STATEFUL_SET, DAEMON_SET):
        return _UNOBSERVED
    return _JUDGES.get(live.kind, _by_conditions)(live)


def _lags(live: Object, observed: object) -> bool:
    generation: int = live.at("metadata", "generation", default=0)
    return isinstance(observed, int) and observed < generation


def _deployment(live: Object) -> Readiness:
    progress = live.condition("Progressing")
    if progress and progress.get("reason") == "ProgressDeadlineExceeded":
        return Readiness("failed", _explanation(progress))
    rollout = _rollout(_replicas(live), _count(live, "updatedReplicas"), _count(live, "availableReplicas"))
    if rollout and _count(live, "replicas") > _replicas(live):
        return Readiness("pending", "old Pods are still running")
    return rollout


def _stateful_set(live: Object) -> Readiness:
    if live.at("spec", "updateStrategy", "type") == "OnDelete":
        held_back = _replicas(live)
    else:
        held_back = live.at("spec", "updateStrategy", "rollingUpdate", "partition", default=0)
    return _rollout(_replicas(live), _count(live, "updatedReplicas") + held_back, _count(live, "availableReplicas"))


def _daemon_set(live: Object) -> Readiness:
    wanted = _count(live, "desiredNumberScheduled")
    return _rollout(wanted, _count(live, "updatedNumberScheduled"), _count(live, "numberAvailable"))


def _job(live: Object) -> Readiness:
    if _holding(live, "Complete"):
        return _READY
    failed = _holding(live, "Failed")
    return Readiness("failed", _explanation(failed)) if failed else _UNFINISHED


def _pod(live: Object) -> Readiness:
    match live.at("status", "phase"):
        case "Succeeded":
            return _READY
        case "Failed":
            return Readiness("failed", "it has failed")
        case _ if live.at("spec", "restartPolicy", default="Always") != "Always":
            return _UNFINISHED
        case _:
            return _READY if _holding(live, "Ready") else Readiness("pending", "it is not ready")


def _claim(live: Object) -> Readiness:
    is_bound = live.at("status", "phase") == "Bound"
    return _by_conditions(live) if is_bound else Readiness("pending", "it is not bound yet")


def _by_conditions(live: Object) -> Readiness:
    if stalled := _holding(live, "Stalled"):
        return Readiness("failed", _explanation(stalled))
    unready = None if _holding(live, "Ready") else live.condition("Ready")
    if pending := unready or _holding(live, "Reconciling"):
        return Readiness("pending", _explanation(pending))
    if live.at("status", "readyToUse") is False:
        return Readiness("pending", "it is not ready to use")
    group = live.kind.api_version.rpartition("/")[0]
    is_custom = "." in group and group not in BUILT_IN_GROUPS
    return _UNOBSERVED if is_custom and not live.get("status") else _READY


_JUDGES: dict[Kind, Callable[[Object], Readiness]] = {
    DEPLOYMENT: _deployment,
    STATEFUL_SET: _stateful_set,
    DAEMON_SET: _daemon_set,
    JOB: _job,
    POD: _pod,
    PERSISTENT_VOLUME_CLAIM: _claim,
}


def _rollout(wanted: int, updated: int, available: int) -> Readiness:
    for count, state in ((available, "available"), (updated, "up to date")):
        if count < wanted:
            return Readiness("pending", f"{count} of {wanted} Pods are {state}")
    return _READY


def _holding(live: Object, name: str) -> dict[str, Any] | None:
    condition = live.condition(name)
    return condition if dig(condition, "status") == "True" else None


def _replicas(live: Object) -> int:
    return int(live.at("spec", "replicas", default=1))


def _count(live: Object, field: str) -> int:
    return int(live.at("status", field, default=0))


def _explanation(condition: dict[str, Any]) -> str:
    return str(condition.get("message") or condition.get("reason") or condition["type"])
