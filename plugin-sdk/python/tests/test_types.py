"""From an author's types to a CRD, and between them and JSON."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum
from random import Random
from typing import Annotated, Any, Literal

import pytest

from peapod import Context, Limits, Object, Rule, Stalled, controller, define_kind, field
from peapod.testing import Given, manifest


class Tier(Enum):
    SMALL = "small"
    LARGE = "large"


@dataclass
class Port:
    number: int | str


@Rule("self.replicaCount < 5", "too many")
@dataclass(kw_only=True)
class Shop:
    """Sells things."""

    image: Annotated[str, Limits(min_length=1)]
    """With its tag."""
    replica_count: Annotated[int, Limits(minimum=0)] = 1
    tier: Tier = Tier.SMALL
    mode: Literal["a", "b"] | None = None
    ports: list[Port] = field(default_factory=list)
    tls_url: str | None = field(name="tlsURL", default=None)
    opened: datetime | None = None
    extra: dict[str, Any] | None = None


@dataclass
class Tree:
    branches: list["Tree"]


def echo(cx: Context[Shop, Shop]):
    cx.set_status(cx.spec)


def test_the_signature_yields_the_crd():
    controller("example.com/v1", "Pharmacy", columns={"Pods": ".spec.replicaCount"})(echo)
    (crd,) = manifest()["crds"]
    (version,) = crd["spec"]["versions"]
    assert crd["metadata"]["name"] == "pharmacies.example.com"
    assert version["additionalPrinterColumns"][0]["type"] == "integer"
    assert version["schema"]["openAPIV3Schema"]["properties"]["spec"] == {
        "type": "object",
        "description": "Sells things.",
        "required": ["image"],
        "x-kubernetes-validations": [{"rule": "self.replicaCount < 5", "message": "too many"}],
        "properties": {
            "image": {"type": "string", "minLength": 1, "description": "With its tag."},
            "replicaCount": {"type": "integer", "format": "int64", "minimum": 0, "default": 1},
            "tier": {"type": "string", "enum": ["small", "large"], "default": "small"},
            "mode": {"type": "string", "enum": ["a", "b"]},
            "ports": {
                "type": "array",
                "default": [],
                "items": {
                    "type": "object",
                    "required": ["number"],
                    "properties": {"number": {"x-kubernetes-int-or-string": True}},
                },
            },
            "tlsURL": {"type": "string"},
            "opened": {"type": "string", "format": "date-time"},
            "extra": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
        },
    }


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (Tree, "Tree contains itself"),
        (dict[str, set[str]], "has no JSON form"),
        (dict[str, int | bool], "cannot be told apart"),
        (dict[str, Annotated[str, Limits(minimum=1)]], "does not apply to a field of type string"),
        (list[str], "must be a dataclass"),
    ],
)
def test_a_type_that_no_crd_can_hold_is_explained(spec, cause):
    with pytest.raises(TypeError, match=cause):
        define_kind("example.com/v1", "Shop", spec)


def test_a_spec_comes_back_as_it_went_in():
    rng = Random(1)
    for _ in range(200):
        optional = {"mode": "b", "tlsURL": "é\n", "opened": "2026-01-31T12:00:00Z", "extra": {"a": [None, 1.5]}}
        spec = dict(rng.sample(sorted(optional.items()), rng.randrange(5))) | {
            "image": "shop",
            "replicaCount": rng.randrange(2**63),
            "tier": rng.choice(["small", "large"]),
            "ports": [{"number": rng.choice([80, "80"])} for _ in range(rng.randrange(3))],
        }
        assert Given(spec=spec).run(echo).status == spec


def test_values_arrive_as_their_types():
    shop = Object(image="shop", tier="large", opened="2026-01-31T13:00:00+01:00", replicaCount=None).parse(Shop)
    assert shop == Shop(image="shop", tier=Tier.LARGE, opened=datetime(2026, 1, 31, 12, tzinfo=UTC))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({}, "image is missing"),
        ({"image": "a", "replicaCount": True}, "replicaCount must be an integer"),
        ({"image": "a", "tier": "hunter2"}, "tier must be one of small, large"),
        ({"image": "a", "ports": [{"number": ["hunter2"]}]}, "ports[0].number must be an integer or a string"),
    ],
)
def test_a_misfit_stalls_with_its_path_and_not_its_value(spec, cause):
    planned = Given(spec=spec).run(echo)
    assert (planned.outcome, planned.message) == (Stalled.outcome, f"cannot use spec: {cause}")
