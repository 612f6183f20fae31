"""The cases that every SDK must answer alike."""

import json
from pathlib import Path
from typing import Any

import pytest

from peapod import Object, readiness

CASES = json.loads((Path(__file__).parents[3] / "tests/conformance/readiness.json").read_text())
assert CASES


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_each_shared_case_gets_its_answer(case: dict[str, Any]) -> None:
    answer = readiness(Object(case["object"]))
    assert (answer.state, answer.message) == (case["state"], case["message"])
