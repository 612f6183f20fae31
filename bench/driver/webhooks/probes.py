"""The requests that are timed, and what their answers must be."""

import base64
import json
import ssl
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPSConnection
from urllib.parse import urlsplit

from ..cluster import Cluster, Json
from .servers import DEFAULT_CLASS, STORED, Server

CLIENTS = 4
# Each client's first requests make its connection, and are not timed.
WARM_UP = 5
# Seconds from one request to the next, over all clients. An idle machine keeps up with ease.
THROUGH_THE_API_SERVER, AT_THE_PORT = 0.01, 0.004


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    body: bytes | None
    is_right: Callable[[Json], bool]


@dataclass(frozen=True)
class Probe:
    """Calls that are made one after the other, and timed as one."""

    address: str
    tls: ssl.SSLContext
    headers: dict[str, str]
    interval: float
    calls: list[Call]

    def connect(self) -> closing[HTTPSConnection]:
        return closing(HTTPSConnection(self.address, context=self.tls, timeout=30))

    def send(self, connection: HTTPSConnection) -> tuple[float, Json]:
        """Returns the milliseconds that they took, and the last answer."""
        headers, seconds = self.headers | {"Content-Type": "application/json"}, 0.0
        for call in self.calls:
            began = time.perf_counter()
            connection.request(call.method, call.path, call.body, headers)
            reply = connection.getresponse()
            text = reply.read()
            seconds += time.perf_counter() - began
            if reply.status >= 300 or not call.is_right(answer := json.loads(text)):
                raise RuntimeError(f"{call.method} {call.path} got a wrong answer: {reply.status} {text[:1000]!r}")
        return 1000 * seconds, answer

    def once(self) -> Json:
        with self.connect() as connection:
            return self.send(connection)[1]

    def times(self, count: int) -> list[float]:
        def client(index: int) -> list[float]:
            times, due = [], time.monotonic() + index * self.interval
            with self.connect() as connection:
                for _ in range(WARM_UP + count // CLIENTS):
                    time.sleep(max(0, due - time.monotonic()))
                    times.append(self.send(connection)[0])
                    # A client that is late does not catch up, which would be a burst.
                    due = max(due + CLIENTS * self.interval, time.monotonic())
            return times[WARM_UP:]

        with ThreadPoolExecutor(CLIENTS) as pool:
            return [each for times in pool.map(client, range(CLIENTS)) for each in times]


def checked_probes(cluster: Cluster, server: Server) -> dict[str, Probe]:
    """Makes the probes of a running server, and sees that it does all of the work that its rival does."""

    def through(call: Call) -> Probe:
        return Probe(cluster.address, cluster.tls, cluster.headers, THROUGH_THE_API_SERVER, [call])

    clients = {name: server.webhook(cluster, name)["clientConfig"] for name in ["convert", "mutate", "validate"]}
    urls = {name: urlsplit(client["url"]) for name, client in clients.items()}
    tls = ssl.create_default_context(cadata=base64.b64decode(clients["convert"]["caBundle"]).decode())

    def direct(*calls: Call) -> Probe:
        return Probe(urls["convert"].netloc, tls, {}, AT_THE_PORT, list(calls))

    def review(function: str, api: str, kind: str, request: Json, is_right: Callable[[Json], bool]) -> Call:
        body = {"apiVersion": f"{api}.k8s.io/v1", "kind": kind, "request": {"uid": "bench"} | request}
        return Call("POST", urls[function].path, json.dumps(body).encode(), lambda answer: is_right(answer["response"]))

    def convert(workspace: Json, version: str, is_right: Callable[[Json], bool]) -> Call:
        request = {"desiredAPIVersion": f"{server.group}/{version}", "objects": [workspace]}
        return review(
            "convert", "apiextensions", "ConversionReview", request, lambda it: is_right(it["convertedObjects"][0])
        )

    def admit(function: str, workspace: Json, is_right: Callable[[Json], bool]) -> Call:
        return review(function, "admission", "AdmissionReview", _creation(server, workspace), is_right)

    get = through(Call("GET", f"{server.collection('v1')}/{STORED}", None, _is_narrowed))
    new = json.dumps(server.workspace("new")).encode()
    create = through(Call("POST", f"{server.collection('v2')}?dryRun=All", new, _has_default_class))
    stored, classed = cluster.request("GET", f"{server.collection('v2')}/{STORED}"), create.once()
    unclassed, misclassed = (
        classed | {"spec": server.workspace("new", **it)["spec"]} for it in [{}, {"className": "x"}]
    )

    direct(convert(get.once(), "v2", lambda restored: restored["spec"] == stored["spec"])).once()
    direct(admit("validate", misclassed, _is_refused)).once()
    return {
        "get": get,
        "create": create,
        "convert": direct(convert(stored, "v1", _is_narrowed)),
        "admit": direct(admit("mutate", unclassed, _sets_default_class), admit("validate", classed, _is_allowed)),
    }


def _creation(server: Server, workspace: Json) -> Json:
    version = {"group": server.group, "version": "v2"}
    kind, resource = version | {"kind": "Workspace"}, version | {"resource": "workspaces"}
    return {
        "kind": kind,
        "resource": resource,
        "requestKind": kind,
        "requestResource": resource,
        "name": workspace["metadata"]["name"],
        "namespace": "default",
        "operation": "CREATE",
        "userInfo": {"username": "admin", "uid": "admin", "groups": ["system:masters", "system:authenticated"]},
        "object": workspace,
        "oldObject": None,
        "dryRun": True,
    }


def _is_narrowed(workspace: Json) -> bool:
    kept = "".join(workspace["metadata"].get("annotations", {}).values())
    return workspace["spec"] == {"owner": "ada", "size": "10Gi"} and "grace" in kept and DEFAULT_CLASS in kept


def _has_default_class(workspace: Json) -> bool:
    return bool(workspace["spec"]["storage"].get("className") == DEFAULT_CLASS)


def _sets_default_class(response: Json) -> bool:
    return _is_allowed(response) and DEFAULT_CLASS.encode() in base64.b64decode(response.get("patch", ""))


def _is_allowed(response: Json) -> bool:
    return response["allowed"] is True


def _is_refused(response: Json) -> bool:
    return not _is_allowed(response) and 'there is no StorageClass "x"' in response["status"]["message"]
