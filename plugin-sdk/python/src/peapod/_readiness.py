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
    """What has failed is not expected to become ready by itself."""
    message: str = ""

    def __bool__(self) -> bool:
        return self.state == "ready"


_READY = Readiness("ready")
_UNOBSERVED = Readiness("pending", "its controller has not caught up yet")
_UNFINISHED = Readiness("pending", "it has not finished")


def readiness(live: Object) -> Readiness:
    """Whether an object has become what its spec asks for.

    Knows Deployments, StatefulSets, DaemonSets, ReplicaSets, ReplicationControllers, Jobs, Pods, claims, CRDs and
    APIServices, and for other kinds goes by the condition `Ready`. `Stalled` and `Reconciling` count on any kind. A
    status that lags behind the spec is not ready, and neither is a custom resource with no status yet. One whose
    status has none of those conditions counts as ready, so judge such a kind yourself.
    """
    if live.is_terminating:
        return Readiness("pending", "it is being deleted")
    if _lags(live, live.get("status")) or _lags(live, live.condition("Ready")):
        return _UNOBSERVED
    verdict = _by_kind(live)
    if verdict.state != "failed" and (stalled := _holding(live, "Stalled")):
        return Readiness("failed", _explanation(stalled))
    if not verdict:
        return verdict
    if reconciling := _holding(live, "Reconciling"):
        return Readiness("pending", _explanation(reconciling))
    if live.at("status", "readyToUse") is False:
        return Readiness("pending", "it is not ready to use")
    group = live.kind.api_version.rpartition("/")[0]
    is_custom = "." in group and group not in BUILT_IN_GROUPS
    return _UNOBSERVED if is_custom and not live.get("status") else _READY


def _lags(live: Object, report: object) -> bool:
    observed = dig(report, "observedGeneration")
    generation: int = live.at("metadata", "generation", default=0)
    return isinstance(observed, int) and observed < generation


def _by_kind(live: Object) -> Readiness:
    if live.kind in (DEPLOYMENT, STATEFUL_SET, DAEMON_SET) and live.at("status", "observedGeneration") is None:
        return _UNOBSERVED
    return _JUDGES.get(live.kind, _by_condition)(live)


def _deployment(live: Object) -> Readiness:
    progress = live.condition("Progressing")
    if progress and progress.get("reason") == "ProgressDeadlineExceeded":
        return Readiness("failed", _explanation(progress))
    return _scaled(live, _count(live, "updatedReplicas"))


def _stateful_set(live: Object) -> Readiness:
    if live.at("spec", "updateStrategy", "type") == "OnDelete":
        return _rollout(_replicas(live), _replicas(live), _count(live, "availableReplicas"))
    partition = live.at("spec", "updateStrategy", "rollingUpdate", "partition")
    current, new = live.at("status", "currentRevision"), live.at("status", "updateRevision")
    scaled = _scaled(live, _count(live, "updatedReplicas") + (partition or 0))
    # A partition may keep the old revision current for good.
    if scaled and partition is None and current and new and current != new:
        return Readiness("pending", "its new revision is not current yet")
    return scaled


def _daemon_set(live: Object) -> Readiness:
    wanted = _count(live, "desiredNumberScheduled")
    return _rollout(wanted, _count(live, "updatedNumberScheduled"), _count(live, "numberAvailable"))


def _replica_set(live: Object) -> Readiness:
    if failure := _holding(live, "ReplicaFailure"):
        return Readiness("pending", _explanation(failure))
    # It never replaces a Pod, so none is out of date.
    return _scaled(live, _replicas(live))


def _job(live: Object) -> Readiness:
    if _holding(live, "Complete"):
        return _READY
    failed = _holding(live, "Failed")
    return Readiness("failed", _explanation(failed)) if failed else _UNFINISHED


def _pod(live: Object) -> Readiness:
    containers = live.at("status", "containerStatuses", default=())
    crashing = [each for each in containers if dig(each, "state", "waiting", "reason") == "CrashLoopBackOff"]
    match live.at("status", "phase"):
        case "Succeeded":
            return _READY
        case "Failed":
            return Readiness("failed", "it has failed")
        case "Running" if crashing and not _holding(live, "Ready"):
            return Readiness("failed", f"container {crashing[0].get('name', '')} keeps crashing")
        case _ if live.at("spec", "restartPolicy", default="Always") != "Always":
            return _UNFINISHED
        case _:
            return _READY if _holding(live, "Ready") else Readiness("pending", "it is not ready")


def _claim(live: Object) -> Readiness:
    is_bound = live.at("status", "phase") == "Bound"
    return _by_condition(live) if is_bound else Readiness("pending", "it is not bound yet")


def _definition(live: Object) -> Readiness:
    for condition in map(live.condition, ("NamesAccepted", "Established")):
        if condition and condition.get("status") == "False" and condition.get("reason") != "Installing":
            return Readiness("failed", _explanation(condition))
    return _READY if _holding(live, "Established") else Readiness("pending", "it is not established yet")


def _api_service(live: Object) -> Readiness:
    return _by_condition(live, "Available") if live.condition("Available") else _UNOBSERVED


def _by_condition(live: Object, name: str = "Ready") -> Readiness:
    unmet = None if _holding(live, name) else live.condition(name)
    return Readiness("pending", _explanation(unmet)) if unmet else _READY


_JUDGES: dict[Kind, Callable[[Object], Readiness]] = {
    DEPLOYMENT: _deployment,
    STATEFUL_SET: _stateful_set,
    DAEMON_SET: _daemon_set,
    Kind("apps/v1", "ReplicaSet"): _replica_set,
    Kind("v1", "ReplicationController"): _replica_set,
    JOB: _job,
    POD: _pod,
    PERSISTENT_VOLUME_CLAIM: _claim,
    Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition"): _definition,
    Kind("apiregistration.k8s.io/v1", "APIService"): _api_service,
}


def _scaled(live: Object, updated: int) -> Readiness:
    rollout = _rollout(_replicas(live), updated, _count(live, "availableReplicas"))
    if rollout and _count(live, "replicas") > _replicas(live):
        return Readiness("pending", "old Pods are still running")
    return rollout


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
