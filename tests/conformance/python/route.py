"""A kind with two versions, and the webhooks."""

from dataclasses import dataclass
from typing import Annotated, Any

from peapod import CONFIG_MAP, Admission, Context, Kind, Limits, Scale, Version, controller, webhook

ROUTE = Kind("conformance.peapod.dev/v2", "Route")

Port = Annotated[int, Limits(minimum=1, maximum=65535)]


@dataclass
class Route:
    hosts: Annotated[list[str], Limits(min_length=1)]
    port: Port = 80
    tls: bool | None = None
    replicas: Annotated[int, Limits(minimum=0, maximum=100)] | None = None


@dataclass
class Status:
    urls: list[str] | None = None
    replicas: int | None = None


@dataclass
class RouteV1:
    host: str
    port: Port = 80
    legacy: str | None = None


@dataclass
class StatusV1:
    url: str | None = None


def to_hub(old: RouteV1) -> Route:
    if old.host == "broken.test":
        raise ValueError("the host is broken")
    return Route([old.host], old.port)


def from_hub(hub: Route) -> RouteV1:
    return RouteV1(hub.hosts[0] if hub.hosts else "", hub.port)


def status_to_hub(old: StatusV1) -> Status:
    return Status(None if old.url is None else [old.url])


def status_from_hub(hub: Status) -> StatusV1:
    return StatusV1(hub.urls[0] if hub.urls else None)


def add_label(crd: dict[str, Any]) -> None:
    crd["metadata"]["labels"] = {"patched": "true"}


V1 = Version(
    "v1",
    RouteV1,
    to_hub=to_hub,
    from_hub=from_hub,
    status=StatusV1,
    status_to_hub=status_to_hub,
    status_from_hub=status_from_hub,
    deprecated="use v2",
    lossy=["spec.legacy"],
)


@controller(
    ROUTE.api_version,
    ROUTE.name,
    versions=[V1],
    categories=["conformance"],
    selectable_fields=[".spec.port"],
    scale=Scale(".spec.replicas", ".status.replicas"),
    patch=add_label,
)
def reconcile(cx: Context[Route, Status]) -> None:
    scheme = "https" if cx.spec.tls else "http"
    cx.set_status(Status([f"{scheme}://{host}" for host in cx.spec.hosts]))


def mutate(admission: Admission[Route]) -> None:
    if admission.operation == "CREATE":
        admission.labels["created-by"] = admission.user.username
    if admission.spec.tls is None and admission.spec.port == 443:
        admission.spec.tls = True


def validate(admission: Admission[Route]) -> None:
    for index, host in enumerate(admission.spec.hosts):
        if admission.get(CONFIG_MAP, f"reserved-{host}"):
            admission.refuse(f"spec.hosts[{index}]", f"{host} is reserved")
    if (old := admission.old_spec) and old.port != admission.spec.port:
        admission.refuse("spec.port", f"it cannot change from {old.port}")
    if not admission.spec.tls:
        admission.warn("traffic is not encrypted")


def mark_seen(admission: Admission) -> None:
    admission.object["data"] = admission.object.at("data", default={}) | {"seen": "yes"}


def refuse_deletion(admission: Admission) -> None:
    if admission.operation == "DELETE":
        admission.refuse("", f"{admission.user.username} may not delete it")


webhook(ROUTE, mutate=mutate, validate=validate, reads=[CONFIG_MAP])
webhook(
    CONFIG_MAP,
    name="config",
    labels={"checked": "true"},
    operations=["CREATE", "UPDATE", "DELETE"],
    failure_policy="Fail",
    mutate=mark_seen,
    validate=refuse_deletion,
)
