"""Learning rates that change as training goes on."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from nmexp.ranges import NonNegativeInt, PositiveFloat, PositiveInt


class Progress(NamedTuple):
    step: int  # the update about to be made, from 1
    planned_steps: int | None  # by `epochs` or `max_steps`
    time_spent: float = 0.0  # as a share of `max_minutes`


class Schedule(ABC):
    @abstractmethod
    def rate(self, progress: Progress) -> float: ...


@dataclass(kw_only=True, frozen=True)
class NoamDecay(Schedule):
    """A linear warm-up, then the inverse square root of the step, scaled by the model's width."""

    learning_rate: PositiveFloat
    model_dimension: PositiveInt
    warmup_steps: PositiveInt

    def rate(self, progress: Progress) -> float:
        shape = min(progress.step**-0.5, progress.step * self.warmup_steps**-1.5)
        return self.learning_rate / math.sqrt(self.model_dimension) * shape


@dataclass(kw_only=True, frozen=True)
class LinearDecay(Schedule):
    """A linear warm-up to `learning_rate`, then a straight line to zero at the last step.

    If `max_minutes` would come first, the rate falls to zero over the last third of that time.
    """

    learning_rate: PositiveFloat
    warmup_steps: NonNegativeInt = 0

    def rate(self, progress: Progress) -> float:
        shares = [1.0, progress.step / max(self.warmup_steps, 1), 3 * (1 - progress.time_spent)]
        if (last := progress.planned_steps) is not None:
            shares.append((last + 1 - progress.step) / max(last + 1 - self.warmup_steps, 1))
        return self.learning_rate * max(min(shares), 0.0)
