"""The two webhook servers: how each is started, and how it is registered with the API server."""

import base64
import json
from dataclasses import dataclass, replace
from pathlib import Path

from ..cluster import CRDS, Cluster, Json
from ..contenders import OPERATORS, Commands
from ..rig import Rig
from ..waiting import until, until_answered

WORKSPACE = OPERATORS.parent.parent / "plugins" / "workspace" / "plugin.wasm"
CONFIGURATIONS = {
    "mutate": "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
    "validate": "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
}
DEFAULT_CLASS = "standard"
STORED = "stored"
# The operators whose Widgets make the backlog, and on whose Widget a plugin spins.
QUEUED, SPUN = 0, 1


@dataclass(frozen=True)
class Server:
    name: str
    # The two groups are equally long, and so are the two servers' objects.
    group: str
    # By situation.
    commands: dict[str, Commands]

    def collection(self, version: str) -> str:
        return f"/apis/{self.group}/{version}/namespaces/default/workspaces"

    def workspace(self, name: str, **storage: str) -> Json:
        """Version v1 can hold neither its second owner nor its class."""
        spec = {"owners": ["ada", "grace"], "storage": {"size": "10Gi"} | storage}
        return {"apiVersion": f"{self.group}/v2", "kind": "Workspace", "metadata": {"name": name}, "spec": spec}

    def crd(self, cluster: Cluster) -> Json:
        return cluster.request("GET", f"{CRDS}/workspaces.{self.group}")

    def webhook(self, cluster: Cluster, function: str) -> Json:
        """Its entry for `convert`, `mutate` or `validate`, as the API server has it."""
        if function == "convert":
            return dict(self.crd(cluster)["spec"]["conversion"]["webhook"])
        for configuration in cluster.objects(CONFIGURATIONS[function]):
            for webhook in configuration["webhooks"]:
                if webhook["rules"][0]["apiGroups"] == [self.group] and "CREATE" in webhook["rules"][0]["operations"]:
                    return dict(webhook)
        raise LookupError(f"{self.name} has not registered {function}")


def install(rig: Rig, built: Path, peapod_port: int, peer_port: int) -> list[Server]:
    """Peapod registers itself, and the peer gets copies of all that it made."""
    peapod, peer, cluster = _peapod(rig, peapod_port), _peer(rig, built, peer_port), rig.cluster
    for name in ["archive", "fast", DEFAULT_CLASS]:
        annotations = {"storageclass.kubernetes.io/is-default-class": json.dumps(name == DEFAULT_CLASS)}
        body = {"metadata": {"name": name, "annotations": annotations}, "provisioner": "bench.test/none"}
        cluster.request("POST", "/apis/storage.k8s.io/v1/storageclasses", body)

    with rig.run(_host(rig, peapod_port, [rig.peapod.plugin(index, rig.copies) for index in (QUEUED, SPUN)])):
        stored = _store(cluster, peapod)
        until(lambda: "status" in cluster.request("GET", stored), "the Workspace got no status", 0.1)
        status = cluster.request("GET", stored)["status"]
        until(lambda: len(list(cluster.objects(CRDS))) >= 3, "the Widgets' CRDs were not installed", 0.1)
    _copy_registration(rig, peapod, peer, peer_port)
    with rig.run(peer.commands["idle"]):
        cluster.request("PATCH", f"{_store(cluster, peer)}/status", {"status": status})
    return [peapod, peer]


def _host(rig: Rig, port: int, neighbours: list[Path], *flags: str) -> Commands:
    plugins = map(str, [WORKSPACE, *neighbours])
    return [["peapod", "run", "--listen", rig.peapod.listen, "--webhook-listen", f"127.0.0.1:{port}", *flags, *plugins]]


def _peapod(rig: Rig, port: int) -> Server:
    spinner = replace(rig.peapod, project="spinner").plugin(SPUN, rig.copies)
    commands = {
        "idle": _host(rig, port, []),
        "spinning": _host(rig, port, [spinner], "--call-timeout=1h"),
        "backlog": _host(rig, port, [rig.peapod.plugin(QUEUED, rig.copies)]),
    }
    return Server("Peapod", "examples.peapod.dev", commands)


def _peer(rig: Rig, built: Path, port: int) -> Server:
    serve = [str(built / "controller-runtime"), f"-webhook-port={port}", f"-certificates={rig.folder}"]
    commands = {"idle": [serve], "spinning": [[*serve, "-spin"]], "backlog": [[*serve, "-tuned"]]}
    return Server("controller-runtime", "examples.bench.test", commands)


def _store(cluster: Cluster, server: Server) -> str:
    def is_admitted() -> bool:
        dry = cluster.request("POST", f"{server.collection('v2')}?dryRun=All", server.workspace(STORED))
        return "className" in dry["spec"]["storage"]

    until_answered(is_admitted, f"{server.name} did not admit a Workspace")
    cluster.request("POST", server.collection("v2"), server.workspace(STORED))
    return f"{server.collection('v2')}/{STORED}"


def _copy_registration(rig: Rig, peapod: Server, peer: Server, port: int) -> None:
    authority = base64.b64encode((rig.folder / "ca.crt").read_bytes()).decode()

    def regrouped(original: Json) -> Json:
        return dict(json.loads(json.dumps(original).replace(peapod.group, peer.group)))

    def webhook(function: str) -> Json:
        client = {"url": f"https://127.0.0.1:{port}/{function}", "caBundle": authority}
        return regrouped(peapod.webhook(rig.cluster, function)) | {"clientConfig": client}

    metadata, spec = {"name": f"workspaces.{peer.group}"}, regrouped(peapod.crd(rig.cluster)["spec"])
    spec["conversion"]["webhook"] = webhook("convert")
    rig.cluster.request("POST", CRDS, {"metadata": metadata, "spec": spec})
    for function, collection in CONFIGURATIONS.items():
        rig.cluster.request("POST", collection, {"metadata": metadata, "webhooks": [webhook(function)]})
