"""The versions of a kind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from ._options import listed

Spec = TypeVar("Spec")
Status = TypeVar("Status")
HubSpec = TypeVar("HubSpec")
HubStatus = TypeVar("HubStatus")


@dataclass(frozen=True)
class Scale:
    """The paths behind `kubectl scale` and autoscalers, as in `Scale(".spec.replicas", ".status.replicas")`."""

    spec_replicas: str
    status_replicas: str
    label_selector: str | None = None


@dataclass(frozen=True)
class Serving:
    """What a CRD says of one version, beside its schema."""

    columns: Mapping[str, str] | None
    selectable_fields: Sequence[str]
    scale: Scale | None
    deprecated: bool | str
    served: bool = True
    storage: bool = False

    def __post_init__(self) -> None:
        listed("selectable_fields", self.selectable_fields, str)
        if not isinstance(self.scale, Scale | None):
            raise TypeError('scale must be a Scale, as in Scale(".spec.replicas", ".status.replicas")')

    @property
    def is_default(self) -> bool:
        return self.served and not any(
            (self.columns, self.selectable_fields, self.scale, self.deprecated, self.storage)
        )


class Part(NamedTuple):
    """The spec or the status of a version."""

    type: Any
    to_hub: Callable[[Any], object]
    from_hub: Callable[[Any], object]


class Version:
    """Another version of a kind, for `versions=[…]`. The version that the kind is declared in is its hub.

    `to_hub` and `from_hub` convert a spec. They can read nothing, and fail by raising ValueError with a message.
    The status is the hub's, unless `status` gives a type and `status_to_hub` and `status_from_hub` convert it. A stored
    status may lack any field, so make them optional: one that does not fit its type converts to an empty one.

    `storage` stores objects in this version instead of the hub. `deprecated` is True, or the warning for clients.
    `lossy` has the paths, such as "spec.legacy", that are not meant to survive a trip through the hub.
    The hub's `columns`, `selectable_fields` and `scale` do not carry over, since their paths may differ here.
    """

    def __init__(
        self,
        name: str,
        spec: type[Spec],
        *,
        to_hub: Callable[[Spec], HubSpec],
        from_hub: Callable[[HubSpec], Spec],
        status: type[Status] | None = None,
        status_to_hub: Callable[[Status], HubStatus] | None = None,
        status_from_hub: Callable[[HubStatus], Status] | None = None,
        storage: bool = False,
        served: bool = True,
        deprecated: bool | str = False,
        lossy: Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
        selectable_fields: Sequence[str] = (),
        scale: Scale | None = None,
    ) -> None:
        if not isinstance(name, str) or not name or "/" in name:
            raise ValueError(f'{name!r} cannot name a version: write it without the group, as in "v1"')
        if not callable(to_hub) or not callable(from_hub):
            raise TypeError(f"to_hub and from_hub of the version {name} must be functions")
        self.name = name
        self._parts = {"spec": Part(spec, to_hub, from_hub)}
        if status is not None and callable(status_to_hub) and callable(status_from_hub):
            self._parts["status"] = Part(status, status_to_hub, status_from_hub)
        elif (status, status_to_hub, status_from_hub) != (None, None, None):
            raise TypeError(f"the version {name} needs all of status, status_to_hub and status_from_hub, or none")
        self._lossy: list[str] = listed("lossy", lossy, str)
        self._serving = Serving(columns, selectable_fields, scale, deprecated, served, storage)
