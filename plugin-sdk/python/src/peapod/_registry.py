"""What a plugin's modules have declared."""

from dataclasses import dataclass, field
from typing import Any

from ._admission import Hook
from ._context import Function
from ._conversion import Hub
from ._host import Json
from ._schema import present


@dataclass(frozen=True)
class Controller:
    reconcile: Function
    finalize: Function | None
    manifest: dict[str, Any]


@dataclass(frozen=True)
class Webhook:
    validate: Hook | None
    mutate: Hook | None
    manifest: dict[str, Any]


@dataclass
class Registry:
    controllers: dict[str, Controller] = field(default_factory=dict)
    crds: list[dict[str, Any]] = field(default_factory=list)
    hubs: list[Hub] = field(default_factory=list)
    webhooks: dict[str, Webhook] = field(default_factory=dict)

    def manifest(self) -> dict[str, Any]:
        # An older host refuses these two, even when they are empty.
        hooks = {
            "hubs": [hub.manifest() for hub in self.hubs],
            "webhooks": [each.manifest for each in self.webhooks.values()],
        }
        return {"crds": self.crds, "controllers": [each.manifest for each in self.controllers.values()]} | present(
            hooks
        )

    def convert(self, stored: Json, api_version: str) -> Json:
        kind, source = stored.get("kind"), stored.get("apiVersion")
        for hub in self.hubs:
            if hub.kind.name == kind and hub.kind.api_version in (source, api_version):
                return hub.convert(stored, api_version)
        raise ValueError(f"cannot convert {kind} from {source} to {api_version}: neither is a hub with versions=[…]")


registry = Registry()
