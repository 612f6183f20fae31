"""Each public function is one round of one server, which has `count` requests of each sort to answer."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from ..cluster import CHILDREN, Subject, in_parallel, widgets
from ..machine import CORES
from ..processes import Started, stolen
from ..rig import Figures, Rig, percentiles
from ..waiting import until, until_answered
from .probes import Probe, checked_probes
from .servers import QUEUED, SPUN, Server

# Of a core. A server that takes less than this is not spinning.
SPINNING = 0.2


def idle(rig: Rig, server: Server, count: int) -> Figures:
    with _serving(rig, server, "idle") as (started, probes):
        started.await_rest()
        return _measure(started, probes, count)


def spinning(rig: Rig, server: Server, count: int) -> Figures:
    """One call that never ends, or one goroutine."""

    def is_spinning() -> bool:
        before = started.cpu()
        time.sleep(0.5)
        return started.cpu() - before > 0.5 * SPINNING

    _fill(rig, widgets([SPUN], 1))
    with _serving(rig, server, "spinning") as (started, probes):
        until(is_spinning, f"{server.name} did not spin", 0)
        figures = _measure(started, probes, count)
        if not is_spinning():
            raise RuntimeError(f"{server.name} stopped spinning before the requests ended")
        return figures


def backlog(rig: Rig, server: Server, count: int) -> Figures:
    """The Widgets of `make bench`, more of them than either server can reconcile meanwhile."""
    subjects = widgets([QUEUED], 2000 + 15 * count)
    _fill(rig, subjects)
    audit = rig.audit()
    with _serving(rig, server, "backlog") as (started, probes):
        audit.poll(lambda: bool(audit.first_status), "no Widget was served", 0.1)
        began = time.time()
        figures = _measure(started, probes, count)
        ended = time.time()
    audit.read()
    if len(audit.first_status) >= len(subjects):
        raise RuntimeError("the backlog was gone before the requests ended: make it longer")
    return figures | {"reconciles": sum(began <= at <= ended for at in audit.first_status.values()) / (ended - began)}


def _fill(rig: Rig, subjects: list[Subject]) -> None:
    """Makes these as if nobody had reconciled them. Undoing a round is quicker than creating them all again."""
    cluster, collection = rig.cluster, subjects[0].collection
    found = {item["metadata"]["name"]: "status" in item for item in cluster.objects(collection)}
    cluster.create([subject for subject in subjects if subject.name not in found])
    in_parallel(
        lambda name: cluster.request("PATCH", f"{collection}/{name}/status", {"status": None}),
        [name for name, is_served in found.items() if is_served],
    )
    # The Secret and the ConfigMap of that name hold Peapod's authority.
    in_parallel(lambda children: cluster.empty(children, "metadata.name!=peapod-webhooks"), CHILDREN)


@contextmanager
def _serving(rig: Rig, server: Server, situation: str) -> Iterator[tuple[Started, dict[str, Probe]]]:
    with rig.run(server.commands[situation]) as started:
        until_answered(lambda: bool(checked_probes(rig.cluster, server)), f"{server.name} did not answer rightly")
        yield started, checked_probes(rig.cluster, server)


def _measure(started: Started, probes: dict[str, Probe], count: int) -> Figures:
    began, used, taken = time.monotonic(), started.cpu(), stolen()
    figures = {
        f"{name} {cut}": value
        for name, probe in probes.items()
        for cut, value in percentiles(probe.times(count)).items()
    }
    seconds = time.monotonic() - began
    return figures | {"cores": (started.cpu() - used) / seconds, "stolen": 100 * (stolen() - taken) / seconds / CORES}
