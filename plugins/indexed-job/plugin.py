"""Runs a Pod to success for each index, a few at a time."""

from collections import Counter

import pods
import ranges
from api import TRANSITIONS, IndexedJob, Phase, Status

from peapod import POD, Context, Stalled, Waiting, controller

Job = Context[IndexedJob, Status]


@controller(
    "examples.peapod.dev/v1",
    "IndexedJob",
    columns={"Progress": ".status.progress", "Active": ".status.active"},
    states=TRANSITIONS,
    owns=[POD],
)
def reconcile(cx: Job) -> None:
    total, revision = cx.spec.completions, pods.revision_of(cx.spec.template)
    attempts = pods.attempts(cx.children(POD))
    succeeded = record_successes(cx, attempts)
    unfinished = set(range(total)) - succeeded
    failures = [attempt for attempt in attempts if attempt.index in unfinished and attempt.counts_against(revision)]
    failed = {index for index, count in Counter(each.index for each in failures).items() if count > cx.spec.retries}
    active = [attempt for attempt in attempts if attempt.is_active]

    # Failed Pods stay while they are the count of an index's tries, and the successful ones for their logs.
    for attempt in attempts:
        if attempt.index < total and attempt.phase != "Failed":
            cx.keep(POD, attempt.name)
    for attempt in failures:
        cx.keep(POD, attempt.name)

    room = 0 if failed else max(cx.spec.parallelism - len(active), 0)
    starting = sorted(unfinished - {attempt.index for attempt in active})[:room]
    taken = {attempt.name for attempt in attempts}
    for index in starting:
        cx.ensure(pods.build(cx.spec.template, pods.free_name(cx.name, index, revision, taken), index), update="never")

    cx.set_status(
        Status(
            progress=f"{len(succeeded)}/{total}",
            active=len(active) + len(starting),
            succeeded_indexes=ranges.write(succeeded),
            failed_indexes=ranges.write(failed),
        )
    )
    cx.enter(Phase.FAILED if failed else Phase.RUNNING if unfinished else Phase.SUCCEEDED)
    with cx.ready_if():
        if failed:
            raise Stalled(
                f"index {min(failed)} has no retry left: correct the template, raise retries, or delete its failed Pods"
            )
        if unfinished:
            raise Waiting(f"{len(succeeded)} of {total} indexes have succeeded")


def record_successes(cx: Job, attempts: list[pods.Attempt]) -> set[int]:
    """The journal outlasts the Pods, so that deleting one does not run its index again."""
    noted = cx.note("succeeded") or ""
    try:
        recorded = ranges.read(noted, cx.spec.completions)
    except ValueError as error:
        raise Stalled(f'cannot use the note "succeeded" in the journal annotation: {error}') from None
    seen = {each.index for each in attempts if each.phase == "Succeeded" and each.index < cx.spec.completions}
    if (text := ranges.write(recorded | seen)) != noted:
        cx.set_note("succeeded", text)
    return recorded | seen
