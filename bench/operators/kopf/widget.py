"""The benchmark's operator, written with kopf as its tutorial teaches."""

from datetime import UTC, datetime
from functools import cache
from typing import Any

import kopf
from kubernetes import client

GROUP = "self0000.bench.test"
APPLY: dict[str, Any] = {"field_manager": GROUP, "force": True, "_content_type": "application/apply-patch+yaml"}


@cache
def core() -> Any:
    return client.CoreV1Api()


@kopf.on.create(GROUP, "v1", "widgets")
@kopf.on.update(GROUP, "v1", "widgets")
@kopf.on.resume(GROUP, "v1", "widgets")
def reconcile(body: kopf.Body, patch: kopf.Patch, **_: Any) -> None:
    name, namespace, data = body.meta.name, body.meta.namespace, {"message": body.spec["message"]}
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}
    kopf.adopt([config_map, secret])
    core().patch_namespaced_config_map(name, namespace, config_map, **APPLY)
    core().patch_namespaced_secret(name, namespace, secret, **APPLY)

    observed = {"observedGeneration": body.meta["generation"]}
    ready = {"type": "Ready", "status": "True", "reason": "Reconciled", "message": ""}
    first = {"lastTransitionTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}
    earlier = body.status.get("conditions", [first])[0]
    patch.status.update(data | observed | {"conditions": [earlier | ready | observed]})
