"""Makes, edits, checks and clears the benchmark's objects."""

import base64
import json
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any, TypeVar

from .waiting import until

Json = dict[str, Any]
T = TypeVar("T")
AGENT = "bench-driver"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
CHILDREN = ["/api/v1/namespaces/default/configmaps", "/api/v1/namespaces/default/secrets"]


def stamp(index: int) -> str:
    return f"self{index:04}"


@dataclass(frozen=True)
class Subject:
    operator: int
    name: str
    kind: str = "Widget"

    @property
    def api_version(self) -> str:
        return f"{stamp(self.operator)}.bench.test/v1"

    @property
    def collection(self) -> str:
        return f"/apis/{self.api_version}/namespaces/default/{self.kind.lower()}s"


def widgets(operators: Iterable[int], each: int) -> list[Subject]:
    return [Subject(operator, f"w{operator:04}-{index:05}") for operator in operators for index in range(each)]


def in_parallel(work: Callable[[T], object], items: Iterable[T]) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, items))


class Cluster:
    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "kubeconfig").read_text())
        self.address = config["clusters"][0]["cluster"]["server"].removeprefix("https://")
        self.headers = {"Authorization": "Bearer " + config["users"][0]["user"]["token"], "User-Agent": AGENT}
        self.tls = ssl.create_default_context(cafile=folder / "ca.crt")
        self.thread = threading.local()

    def request(self, method: str, path: str, body: Json | None = None) -> Json:
        # The server closes a connection that has long been idle.
        if time.monotonic() > getattr(self.thread, "fresh_until", 0):
            self.thread.connection = HTTPSConnection(self.address, context=self.tls, timeout=120)
        self.thread.fresh_until = time.monotonic() + 30
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        self.thread.connection.request(
            method, path, body and json.dumps(body).encode(), self.headers | {"Content-Type": content}
        )
        reply = self.thread.connection.getresponse()
        text = reply.read()
        if reply.status >= 300:
            failure = LookupError if reply.status == 404 else RuntimeError
            raise failure(f"{method} {path}: {reply.status} {text[:500].decode()}")
        return dict(json.loads(text))

    def define(self, template: str, operators: Iterable[int]) -> None:
        """Installs the first operator's CRD for each of these, and waits until all are served."""

        def is_served(crd: Json) -> bool:
            try:
                return bool(self.request("GET", f"/apis/{crd['spec']['group']}/v1/{crd['spec']['names']['plural']}"))
            except LookupError:
                return False

        def install(crd: Json) -> None:
            self.request("POST", CRDS, crd)
            until(lambda: is_served(crd), f"{crd['metadata']['name']} was not served", 0.1)

        defined = {crd["metadata"]["name"] for crd in self.objects(CRDS)}
        crds = (json.loads(template.replace(stamp(0), stamp(operator))) for operator in operators)
        in_parallel(install, [crd for crd in crds if crd["metadata"]["name"] not in defined])

    def create(self, subjects: list[Subject], **spec: object) -> None:
        def post(subject: Subject) -> None:
            header = {"apiVersion": subject.api_version, "kind": subject.kind, "metadata": {"name": subject.name}}
            self.request("POST", subject.collection, header | {"spec": {"message": f"for {subject.name}"} | spec})

        in_parallel(post, subjects)

    def edit(self, subject: Subject) -> None:
        self.request("PATCH", f"{subject.collection}/{subject.name}", {"spec": {"message": f"at {time.time():.6f}"}})

    def objects(self, collection: str) -> Iterator[Json]:
        rest = ""
        while True:
            page = self.request("GET", f"{collection}?limit=1000&continue={rest}")
            yield from page["items"]
            if not (rest := page["metadata"].get("continue", "")):
                return

    def check(self, subjects: list[Subject]) -> None:
        """Every contender must reach this state."""
        stored = {
            (collection, item["metadata"]["name"]): item
            for collection in {*CHILDREN, *(subject.collection for subject in subjects)}
            for item in self.objects(collection)
        }
        for subject in subjects:
            item = stored[subject.collection, subject.name]
            message, status = item["spec"]["message"], item["status"]
            conditions = [(condition["type"], condition["status"]) for condition in status["conditions"]]
            found = [status["message"], status["observedGeneration"], conditions]
            wanted = [message, item["metadata"]["generation"], [("Ready", "True")]]
            if subject.kind == "Widget":
                for collection, text in zip(
                    CHILDREN, [message, base64.b64encode(message.encode()).decode()], strict=True
                ):
                    child = stored[collection, subject.name]
                    owners = [(owner["uid"], owner["controller"]) for owner in child["metadata"]["ownerReferences"]]
                    found += [child["data"], owners]
                    wanted += [{"message": text}, [(item["metadata"]["uid"], True)]]
            if found != wanted:
                raise RuntimeError(f"{subject} ended as {found}, not as {wanted}")

    def json_bytes(self, subjects: list[Subject]) -> tuple[int, int]:
        """The size of the subjects and their children as the server sends them, and without `managedFields`."""
        whole = trimmed = 0
        for collection in {*CHILDREN, *(subject.collection for subject in subjects)}:
            for item in self.objects(collection):
                whole += len(json.dumps(item, separators=(",", ":")))
                del item["metadata"]["managedFields"]
                trimmed += len(json.dumps(item, separators=(",", ":")))
        return whole, trimmed

    def empty(self, collection: str, fields: str = "") -> None:
        while self.request("DELETE", f"{collection}?limit=2000&fieldSelector={fields}")["items"]:
            pass

    def clear(self, subjects: list[Subject]) -> None:
        in_parallel(self.empty, [*CHILDREN, *{subject.collection for subject in subjects}])
