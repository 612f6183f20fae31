import re
from random import Random

import pods
import pytest
import ranges
from api import IndexedJob, Template
from plugin import reconcile

from peapod import Object, merge
from peapod.testing import Given

TEMPLATE = Template({"containers": [{"name": "work", "image": "work"}]})


def job(**fields):
    return IndexedJob(**{"completions": 3, "template": TEMPLATE} | fields)


def pod(index, phase, *, number=0, terminating=False):
    metadata = {"name": f"test-{index}-{pods.revision_of(TEMPLATE)}-{number}"}
    if terminating:
        metadata["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "status": {"phase": phase}}


def started(planned):
    return [int(child.labels[pods.INDEX_LABEL]) for child in planned.children]


def test_every_container_is_told_its_index_before_its_own_variables():
    own = [{"name": "FILE", "value": "$(JOB_COMPLETION_INDEX).png"}, {"name": "JOB_COMPLETION_INDEX", "value": "9"}]
    template = Template({"initContainers": [{"name": "fetch"}], "containers": [{"name": "work", "env": own}]})
    spec = Given(spec=job(template=template, parallelism=2)).run(reconcile).children[1]["spec"]
    index = {"name": "JOB_COMPLETION_INDEX", "value": "1"}
    assert (spec["initContainers"][0]["env"], spec["containers"][0]["env"]) == ([index], [index, own[0]])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"restartPolicy": "Always"}, "restartPolicy"),
        ({"containers": None}, "containers"),
        ({"initContainers": "fetch"}, "initContainers"),
        ({"containers": [{"name": "work", "env": {"A": "b"}}]}, "env"),
    ],
)
def test_a_template_that_cannot_work_stalls(change, named):
    planned = Given(spec=job(template=Template(merge(TEMPLATE.spec, change)))).run(reconcile)
    assert (planned.outcome, planned.children) == ("stalled", [])
    assert named in planned.message


def test_a_pod_that_is_still_stopping_holds_its_place():
    assert started(Given(spec=job(), children=[pod(2, "Running", terminating=True)]).run(reconcile)) == []


def test_a_pod_that_fails_by_being_deleted_uses_no_retry():
    stopping = pod(0, "Failed", terminating=True)
    planned = Given(spec=job(retries=0), children=[stopping]).run(reconcile)
    assert (planned.state, started(planned)) == ("Running", [0])
    assert planned.children[0].name != stopping["metadata"]["name"]


def test_a_garbled_journal_stalls_rather_than_running_everything_again():
    planned = Given(spec=job(), journal={"succeeded": "0..2"}).run(reconcile)
    assert (planned.outcome, planned.children) == ("stalled", [])


def test_long_names_give_different_valid_host_names():
    names = {pods.free_name(f"{'long.' * 50}{end}", 999, "abcdef", set()) for end in "ab"}
    assert len(names) == 2
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9-]{0,61}[a-z0-9]", name) for name in names)


def test_ranges_are_short_and_read_back():
    assert ranges.write({7, 0, 1, 2, 3}) == "0-3,7"
    assert ranges.read("1-99999999999", 3) == {1, 2}
    rng = Random(1)
    for _ in range(200):
        indexes = set(rng.sample(range(30), rng.randrange(30)))
        assert ranges.read(ranges.write(indexes), 30) == indexes


@pytest.mark.parametrize("seed", range(30))
def test_whatever_happens_to_its_pods_a_job_ends_within_its_bounds(seed):
    rng = Random(seed)
    spec = job(completions=rng.randint(1, 12), parallelism=rng.randint(1, 4), retries=rng.randint(0, 2))
    live, journal, succeeded = {}, {}, set()
    for _ in range(500):
        planned = Given(spec=spec, children=list(live.values()), journal=journal).run(reconcile)
        assert not succeeded & set(started(planned))
        live = {name: live[name] for _, name in planned.kept} | {child.name: child for child in planned.children}
        journal = planned.journal
        active = [attempt for attempt in pods.attempts(list(live.values())) if attempt.is_active]
        assert len({attempt.index for attempt in active}) == len(active) <= spec.parallelism
        if not active:
            break
        if rng.random() < 0.2:
            del live[rng.choice(list(live))]
            continue
        ending, phase = rng.choice(active), rng.choice(["Succeeded", "Succeeded", "Succeeded", "Failed"])
        live[ending.name] = Object(live[ending.name], status={"phase": phase})
        succeeded |= {ending.index} if phase == "Succeeded" else set()
    assert planned.state == ("Succeeded" if len(succeeded) == spec.completions else "Failed")
    assert planned.status["succeededIndexes"] == ranges.write(succeeded)
