"""What the conformance suite cannot reach: an author's mistakes, and the native test harness."""

import re
from datetime import timedelta
from random import Random

import pytest

from peapod import CONFIG_MAP, POD, SECRET, Object, Waiting, controller_for, fit_name, http
from peapod.testing import Given


def pod(name, namespace, app):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "labels": {"app": app}},
    }


def test_a_function_sees_what_is_given():
    def reconcile(cx):
        for namespace in (None, "*"):
            cx.log(",".join(found.name for found in cx.select(POD, {"app": "a"}, namespace=namespace)))
        cx.set_note("id", str(cx.send("GET", "https://example.com").success("ask").json()))
        cx.ensure({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": cx.name}, "data": cx.settings()})
        cx.wake_after(timedelta(seconds=5))
        cx.wake_after(timedelta(seconds=9))
        raise Waiting("for more")

    objects = [pod("far", "other", "a"), pod("near", "default", "a"), pod("unlike", "default", "b")]
    planned = Given(objects=objects, settings={"a": "b"}, server=lambda _: http.Response(200, body=b"7")).run(reconcile)
    assert [line for _, line in planned.log] == ["near", "near,far"]
    assert planned.child(CONFIG_MAP, "test").data("a") == "b"
    assert (planned.outcome, planned.journal, planned.wake_after) == ("waiting", {"id": "7"}, timedelta(seconds=5))
    with pytest.raises(LookupError, match="it has ConfigMap test, and ended as waiting: for more"):
        planned.child(POD, "test")


def test_a_stop_that_is_returned_is_not_taken_for_a_whole_plan():
    with pytest.raises(TypeError, match="returned Waiting"):
        Given().run(lambda cx: Waiting("for more"))


def test_a_mistyped_option_does_not_make_every_object_a_subject():
    with pytest.raises(TypeError, match='no option "label"'):
        controller_for(POD, label={"app": "a"})(lambda cx: None)


def test_a_label_cannot_change_what_a_selector_means():
    assert Given().run(lambda cx: cx.select(POD, {"app": "a),b notin (c"})).outcome == "stalled"


def test_printing_shows_no_credential():
    secret = Object(apiVersion="v1", kind=SECRET.name, metadata={"name": "token"}, data={"key": "hunter2"})
    request = http.Request("GET", "https://example.com", [("authorization", "hunter2")], b"hunter2")
    assert "hunter2" not in f"{secret} {[secret]} {request}"


def test_fitted_names_are_valid_and_stay_apart():
    rng = Random(2)
    names = {"".join(rng.choices("aZ9-._é ", k=rng.randrange(80))) for _ in range(500)}
    fitted = {fit_name(name, 20) for name in names}
    assert len(fitted) == len(names)
    assert all(re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,18}[a-z0-9])?", name) for name in fitted)
