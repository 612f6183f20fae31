"""The Pods of a job. A Pod's name says what it is an attempt at, since unlike a label that cannot be edited."""

import re
from dataclasses import dataclass
from typing import Any

from api import Template

from peapod import Object, Stalled, content_hash, fit_name, merge

INDEX_LABEL = "examples.peapod.dev/index"
INDEX_VARIABLE = "JOB_COMPLETION_INDEX"

_NAME = re.compile(r".+-([0-9]+)-([0-9a-f]{6})-[0-9]+")


@dataclass(frozen=True)
class Attempt:
    name: str
    index: int
    revision: str
    phase: str
    is_terminating: bool

    @property
    def is_active(self) -> bool:
        return self.phase not in ("Succeeded", "Failed")

    def counts_against(self, revision: str) -> bool:
        """Deleting a running Pod makes it fail too, which is not the template's fault."""
        return self.phase == "Failed" and self.revision == revision and not self.is_terminating


def attempts(pods: list[Object]) -> list[Attempt]:
    return [
        Attempt(pod.name, int(parts[1]), parts[2], pod.at("status", "phase", default="Pending"), pod.is_terminating)
        for pod in pods
        if (parts := _NAME.fullmatch(pod.name))
    ]


def revision_of(template: Template) -> str:
    return content_hash(template)[:6]


def free_name(job: str, index: int, revision: str, taken: set[str]) -> str:
    """At most 63 characters, since it is the Pod's host name too."""
    names = (f"{fit_name(job, 48)}-{index}-{revision}-{number}" for number in range(len(taken) + 1))
    return next(name for name in names if name not in taken)


def build(template: Template, name: str, index: int) -> dict[str, Any]:
    spec = {"restartPolicy": "Never"} | template.spec
    if spec["restartPolicy"] not in ("Never", "OnFailure"):
        raise Stalled("the Pods would never finish: set spec.template.spec.restartPolicy to Never or OnFailure")
    if not spec.get("containers"):
        raise Stalled("the Pods have nothing to run: add spec.template.spec.containers")
    for key in {"containers", "initContainers"} & spec.keys():
        spec[key] = [_with_index(container, index) for container in _objects(spec[key], key)]
    metadata = merge(template.metadata, {"name": name, "labels": {INDEX_LABEL: str(index)}})
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _with_index(container: dict[str, Any], index: int) -> dict[str, Any]:
    others = [entry for entry in _objects(container.get("env"), "env") if entry.get("name") != INDEX_VARIABLE]
    # First, so that the other variables can refer to it.
    return container | {"env": [{"name": INDEX_VARIABLE, "value": str(index)}, *others]}


def _objects(value: object, key: str) -> list[dict[str, Any]]:
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise Stalled(f"spec.template is not a Pod: make its {key} a list of objects")
    return value
