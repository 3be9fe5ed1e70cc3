"""The [cluster] section: what a job asks of the scheduler."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from nmexp.config import Config
from nmexp.errors import require
from nmexp.ranges import NonNegativeInt, PositiveInt
from nmexp.training.periods import seconds_in

SECTION = "cluster"
USUAL_WARNING_SECONDS = 300

_CLOCK = re.compile(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)")
_DURATION_RULE = 'expected a duration above 0, as "36h", "1d 12h", "90m" or "36:00:00".'


def seconds(duration: str) -> int:
    """0 if it is no duration. "90" and "1:30" are none: the schedulers read them differently."""
    clock = _CLOCK.fullmatch(duration)
    return round(seconds_in("{}d{}h{}m{}s".format(*clock.groups("0")) if clock else duration))


@dataclass(kw_only=True, frozen=True)
class Cluster:
    """`cpus`, `memory` and `gpus` are for each node. What is not given is left to the site."""

    scheduler: Literal["slurm", "sge"] | None = None
    time: str | None = None
    warning: str | None = None
    max_requeues: NonNegativeInt = 20
    nodes: PositiveInt = 1
    cpus: PositiveInt | None = None
    memory: str | None = None
    gpus: NonNegativeInt = 0
    partition: str | None = None
    queue: str | None = None
    account: str | None = None
    max_parallel: PositiveInt | None = None
    logs: str | None = None
    options: Sequence[str] = ()
    # Each site has its own names for these.
    gpu_resource: str = "gpu"
    memory_resource: str = "mem_free"
    parallel_environment: str = "smp"

    def __post_init__(self) -> None:
        limit = seconds(self.time or "")
        require(
            ("time", self.time is None or limit, _DURATION_RULE),
            ("warning", self.warning is None or seconds(self.warning), _DURATION_RULE),
            ("warning", not limit or self.warning_seconds < limit, "must be shorter than time."),
            (
                "memory",
                self.memory is None or re.fullmatch(r"[1-9]\d*[MG]", self.memory),
                'expected a size, as "16G" or "500M".',
            ),
            ("queue", not (self.queue and self.partition), "give either queue or partition."),
            (
                "nodes",
                self.nodes == 1 or self.scheduler != "sge",
                "only Slurm can start a training on several nodes.",
            ),
            (
                "options",
                all(first.startswith("-") for first in self.options[:1]),
                'expected one word in each item, as ["--qos=long"] or ["-P", "project"].',
            ),
        )

    @classmethod
    def of(cls, config: Config) -> "Cluster":
        """The section of a file that has been built, or the defaults."""
        section = config.objects.get(SECTION)
        return section if isinstance(section, cls) else cls()

    @property
    def warning_seconds(self) -> int:
        if self.warning:
            return seconds(self.warning)
        quarter = seconds(self.time) // 4 if self.time else USUAL_WARNING_SECONDS
        return min(quarter, USUAL_WARNING_SECONDS)
