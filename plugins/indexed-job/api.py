"""The IndexedJob kind."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Annotated, Any

from peapod import Limits


@dataclass
class Metadata:
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None


@dataclass
class Template:
    spec: dict[str, Any]
    """A Pod's spec. Its restartPolicy is Never, the default, or OnFailure."""
    metadata: Metadata = field(default_factory=Metadata)


# The maximums keep every Pod of a job within the host's limits on one plan and one call's memory.
@dataclass(kw_only=True)
class IndexedJob:
    """Runs a Pod to success for each index, a few at a time."""

    completions: Annotated[int, Limits(minimum=1, maximum=1000)]
    """How many indexes there are, counted from 0."""
    parallelism: Annotated[int, Limits(minimum=1, maximum=100)] = 1
    """How many Pods may run at once."""
    retries: Annotated[int, Limits(minimum=0, maximum=5)] = 2
    """How often an index is tried again before the job fails."""
    template: Template
    """The Pod for each index. Every container finds its index in JOB_COMPLETION_INDEX."""


@dataclass(kw_only=True)
class Status:
    """What has become of the indexes."""

    progress: str
    """How many have succeeded, out of how many."""
    active: int
    """How many Pods have not finished."""
    succeeded_indexes: str
    """As ranges, such as 0-3,7."""
    failed_indexes: str
    """Those with no retry left."""


class Phase(Enum):
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"


TRANSITIONS = {
    Phase.RUNNING: [Phase.SUCCEEDED, Phase.FAILED],
    Phase.SUCCEEDED: [Phase.RUNNING],
    Phase.FAILED: [Phase.RUNNING, Phase.SUCCEEDED],
}
