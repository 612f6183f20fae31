from dataclasses import dataclass, field, replace
from datetime import datetime

import pytest

from peapod import CONFIG_MAP, POD, Admission, Context, User, webhook
from peapod.testing import Given, manifest


@dataclass
class Port:
    number: int
    name: str | None = None
    open: bool = False


@dataclass
class Disk:
    size: int = 1
    class_name: str | None = None


@dataclass
class Spec:
    owner: str
    ports: list[Port] = field(default_factory=list)
    disk: Disk = field(default_factory=Disk)
    since: datetime | None = None
    tags: dict[str, str] | None = None


A, B = {"number": 1, "unknown": "a"}, {"number": 2, "name": "b", "unknown": "b"}
STORED = {"owner": "ada", "unknown": 1, "since": "2026-01-01T01:00:00+01:00", "ports": [A, B], "tags": {"a": "b"}}
NEW = {"number": 3, "open": False}


def mutated(edit, spec=STORED):
    def mutate(admission: Admission[Spec]) -> None:
        edit(admission.spec)

    return Given(spec=spec).mutate(mutate).object["spec"]


def open_and_move(spec):
    spec.ports[0].open = True
    spec.ports.insert(0, Port(3))


@pytest.mark.parametrize(
    ("edit", "changed"),
    [
        (lambda spec: None, {}),
        (lambda spec: setattr(spec, "owner", "bo"), {"owner": "bo"}),
        (lambda spec: setattr(spec.disk, "class_name", "fast"), {"disk": {"className": "fast"}}),
        (lambda spec: spec.tags.clear(), {"tags": {}}),
        (lambda spec: spec.ports.reverse(), {"ports": [B, A]}),
        (lambda spec: spec.ports.pop(0), {"ports": [B]}),
        (open_and_move, {"ports": [NEW, A | {"open": True}, B]}),
        (
            lambda spec: setattr(spec, "ports", [replace(port, open=True) for port in spec.ports]),
            {"ports": [A | {"open": True}, B | {"open": True}]},
        ),
        (lambda spec: setattr(spec, "ports", [replace(spec.ports[1]), Port(3)]), {"ports": [B, NEW]}),
    ],
)
def test_mutate_writes_only_what_was_changed(edit, changed):
    assert mutated(edit) == STORED | changed


def test_mutate_can_remove_a_field_and_add_to_a_default():
    assert "since" not in mutated(lambda spec: setattr(spec, "since", None))
    assert mutated(lambda spec: spec.ports.append(Port(3)), {"owner": "ada"}) == {"owner": "ada", "ports": [NEW]}


def test_mutate_edits_a_kind_with_no_type_and_adds_nothing_by_looking():
    def mutate(admission):
        admission.object["data"]["seen"] = str(len(admission.annotations) + len(admission.spec))
        admission.labels["by"] = admission.user.username

    given = Given(subject={"metadata": {"generateName": "a-"}, "data": {}}, user=User("ada"))
    metadata = {"generateName": "a-", "labels": {"by": "ada"}}
    assert given.mutate(mutate).object == {"metadata": metadata, "data": {"seen": "0"}}


def test_a_spec_with_no_type_can_be_edited_either_way():
    def mutate(admission):
        admission.spec["ports"].append(2)
        admission.object["spec"]["open"] = True

    assert Given(spec={"ports": [1], "open": 1}).mutate(mutate).object["spec"] == {"ports": [1, 2], "open": True}


def describe(admission: Admission[Spec]) -> None:
    admission.warn(f"{admission.operation} {admission.old_spec and admission.old_spec.owner}")
    if admission.get(CONFIG_MAP, admission.spec.owner):
        admission.refuse("spec.owner", "it is taken")
        admission.refuse("", f"dry run: {admission.dry_run}")


def test_validate_reads_and_collects():
    taken = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "bo"}}
    answer = Given(spec=Spec("bo"), old_spec=Spec("ada"), objects=[taken], dry_run=True).validate(describe)
    assert answer.errors == [("spec.owner", "it is taken"), ("", "dry run: True")]
    assert answer.warnings == ["UPDATE ada"]
    assert Given(spec=Spec("bo")).validate(describe).warnings == ["CREATE None"]
    assert Given(spec=Spec("bo"), operation="DELETE").validate(describe).warnings == ["DELETE bo"]


def test_a_misfit_skips_mutate_and_is_refused_by_validate():
    given = Given(spec={"owner": 7})
    skipped = given.mutate(describe)
    assert (skipped.errors, skipped.warnings, skipped.object["spec"]) == ([], [], {"owner": 7})
    assert given.validate(describe).errors == [("", "cannot use spec: owner must be a string")]


def test_an_old_misfit_does_not_block_its_repair():
    answer = Given(spec=Spec("ada"), old_spec={"owner": 7}).validate(describe)
    assert (answer.errors, answer.warnings) == ([], ["UPDATE None"])


def test_a_stop_refuses():
    def stop(admission):
        admission.warn("before")
        admission.settings(Spec)

    for answer in (Given().validate(stop), Given().mutate(stop)):
        assert answer.errors == [("", "cannot use the plugin's settings: owner is missing")]
        assert answer.warnings == ["before"]


def test_a_result_is_not_taken_for_consent():
    with pytest.raises(TypeError, match=r"returned bool.* calls refuse"):
        Given().validate(lambda admission: False)


def test_the_manifest_has_only_what_was_declared():
    webhook(POD, validate=describe)
    options = {"labels": {"a": "b"}, "operations": ["CREATE"], "failure_policy": "Fail"}
    webhook(POD, name="other", mutate=describe, reads=[CONFIG_MAP.in_any_namespace()], **options)
    pods = {"apiVersion": "v1", "kind": "Pod"}
    assert manifest()["webhooks"] == [
        {"name": "pod", "for": pods, "validate": True},
        {
            "name": "other",
            "for": pods | {"labels": "a in (b)"},
            "mutate": True,
            "operations": ["CREATE"],
            "failurePolicy": "Fail",
            "reads": [{"apiVersion": "v1", "kind": "ConfigMap", "anyNamespace": True}],
        },
    ]


def test_a_wrong_declaration_is_explained():
    def reconcile(cx: Context[Spec]) -> None: ...

    with pytest.raises(TypeError, match="the webhook pod does nothing"):
        webhook(POD)
    with pytest.raises(TypeError, match="reconcile must take one argument, of the type Admission"):
        webhook(POD, validate=reconcile)
    with pytest.raises(TypeError, match="webhook needs a Kind"):
        webhook(reconcile, validate=describe)
    webhook(POD, validate=describe)
    with pytest.raises(ValueError, match='two webhooks are called "pod"'):
        webhook(POD, mutate=describe)
