"""The keys of [main] that steer the training loop."""

from dataclasses import dataclass
from typing import Literal

from nmexp.keys import Incidental
from nmexp.ranges import NonNegativeInt, PositiveFloat, PositiveInt
from nmexp.training.periods import Period


@dataclass(kw_only=True, eq=False)
class Plan:
    """Training ends at the first of `epochs`, `max_steps`, `max_minutes` and `patience`."""

    epochs: NonNegativeInt | None = None
    max_steps: PositiveInt | None = None
    max_minutes: PositiveFloat | None = None
    patience: PositiveInt | None = None
    logging_period: Incidental[Period] = 20
    validation_period: Period = 500
    checkpoint_period: Incidental[Period] = "10m"
    random_seed: NonNegativeInt = 2574600
    precision: Literal["float32", "bfloat16", "float16", "auto"] = "float32"
    xla: bool = False
