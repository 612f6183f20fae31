from dataclasses import dataclass

import pytest

from peapod import Context, Scale, Stalled, Version, controller, define_kind
from peapod.testing import convert, manifest


@dataclass
class Spec:
    owners: list[str]
    size: int = 1


@dataclass
class SpecV1:
    owner: str
    size: int = 1


@dataclass
class Status:
    claim: str
    bound: bool


@dataclass
class StatusV1:
    volume: str
    bound: bool


STATUS = {
    "status": StatusV1,
    "status_to_hub": lambda old: Status(old.volume, old.bound),
    "status_from_hub": lambda hub: StatusV1(hub.claim, hub.bound),
}


def version(name="v1", **options):
    functions = {"to_hub": lambda old: Spec([old.owner], old.size), "from_hub": lambda hub: SpecV1(hub.owners[0])}
    return Version(name, SpecV1, **functions | options)


def define(*versions, **options):
    define_kind("example.com/v2", "Desk", Spec, Status, versions=versions, **options)
    return manifest()["crds"][-1]


def desk(name, **parts):
    return {"apiVersion": f"example.com/{name}", "kind": "Desk", **parts}


def test_a_plugin_that_uses_nothing_new_declares_nothing_new():
    crd = define()
    assert manifest().keys() == {"crds", "controllers"}
    assert crd["spec"]["names"] == {"kind": "Desk", "plural": "desks"}
    assert crd["spec"]["versions"][0].keys() == {"name", "served", "storage", "subresources", "schema"}
    assert crd["spec"]["versions"][0]["subresources"] == {"status": {}}


def test_each_version_has_its_own_options():
    crd = define(
        version(storage=True, deprecated="use v2", columns={"Size": ".spec.size"}, lossy=["spec.a"], **STATUS),
        version("v1beta1", served=False, deprecated=True, lossy=["spec.a", "spec.b"]),
        categories=["all"],
        selectable_fields=[".spec.size"],
        scale=Scale(".spec.size", ".status.size", ".status.selector"),
    )
    statuses = [each.pop("schema")["openAPIV3Schema"]["properties"]["status"] for each in crd["spec"]["versions"]]
    assert [next(iter(status["properties"])) for status in statuses] == ["claim", "volume", "claim"]
    paths = {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}
    plain = {"served": True, "storage": False, "subresources": {"status": {}}}
    assert crd["spec"]["versions"] == [
        plain
        | {"name": "v2", "selectableFields": [{"jsonPath": ".spec.size"}]}
        | {"subresources": {"status": {}, "scale": paths | {"labelSelectorPath": ".status.selector"}}},
        plain
        | {"name": "v1", "storage": True, "deprecated": True, "deprecationWarning": "use v2"}
        | {"additionalPrinterColumns": [{"name": "Size", "jsonPath": ".spec.size", "type": "integer"}]},
        plain | {"name": "v1beta1", "served": False, "deprecated": True},
    ]
    assert crd["spec"]["names"]["categories"] == ["all"]
    assert "conversion" not in crd["spec"]
    assert manifest()["hubs"] == [{"apiVersion": "example.com/v2", "kind": "Desk", "lossy": ["spec.a", "spec.b"]}]


def test_a_patch_sees_every_version_and_must_edit_in_place():
    crd = define(version(), patch=lambda crd: crd["spec"]["versions"][1].update(served=False))
    assert [each["served"] for each in crd["spec"]["versions"]] == [True, False]
    with pytest.raises(TypeError, match=r"returned dict.* edits the CRD in place"):
        define(patch=lambda crd: crd | {"metadata": {}})


def test_versions_of_a_crd_that_is_used_as_it_is_give_only_functions():
    @controller("example.com/v2", "Desk", crd={"kind": "CustomResourceDefinition"}, versions=[version()])
    def reconcile(cx: Context[Spec]) -> None: ...

    assert manifest()["crds"] == [{"kind": "CustomResourceDefinition"}]
    assert convert(desk("v1", spec={"owner": "ada"}), "example.com/v2")["spec"] == {"owners": ["ada"], "size": 1}


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: define(version("v2")), "has the version v2 twice"),
        (lambda: define(version(), version()), "has the version v1 twice"),
        (lambda: define(version(storage=True), version("v3", storage=True)), "is stored in v1 and v3"),
        (lambda: version("example.com/v1"), "without the group"),
        (lambda: version(status=StatusV1), "needs all of status"),
        (lambda: version(to_hub=None), "must be functions"),
        (lambda: version(lossy="spec.a"), "lossy must be a list"),
        (lambda: define(selectable_fields=".spec.size"), "selectable_fields must be a list"),
        (lambda: define(scale=(".spec.size", ".status.size")), "scale must be a Scale"),
        (lambda: define(crd={}, categories=["all"]), "is used as it is"),
        (lambda: define(version(storage=True), crd={}), "give v1 only its types"),
    ],
)
def test_a_wrong_declaration_is_explained(declare, message):
    with pytest.raises((TypeError, ValueError), match=message):
        declare()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"spec": {"owner": "ada", "unknown": 1}}, {"spec": {"owners": ["ada"], "size": 1}}),
        ({"status": {"volume": "a", "bound": False}}, {"status": {"claim": "a", "bound": False}}),
        ({"status": {"volume": "a"}}, {"status": {}}),
        ({"spec": None, "status": {}}, {"spec": None, "status": {}}),
        ({}, {}),
    ],
)
def test_only_the_parts_that_are_there_are_converted(given, expected):
    define(version(**STATUS))
    assert convert(desk("v1", **given), "example.com/v2") == desk("v2", **expected)


def test_a_status_with_no_functions_is_left_alone():
    define(version())
    converted = convert(desk("v2", spec={"owners": ["ada", "bo"]}, status={"claim": 7}), "example.com/v1")
    assert converted == desk("v1", spec={"owner": "ada", "size": 1}, status={"claim": 7})


def test_a_conversion_that_fails_says_why():
    def stall(old):
        raise Stalled("it is too old")

    define(version(to_hub=stall, from_hub=lambda hub: None))
    for given, target, message in [
        (desk("v1", spec={"owner": "ada"}), "v2", "^it is too old$"),
        (desk("v1", spec={"owner": 7}), "v2", "owner must be a string"),
        (desk("v2", spec={"owners": []}), "v1", "from v2 to v1 must return a spec"),
        (desk("v2"), "v9", "no functions for the version v9"),
        (desk("v1"), "v9", "neither is a hub"),
    ]:
        with pytest.raises(ValueError, match=message):
            convert(given, f"example.com/{target}")
