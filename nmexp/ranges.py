"""Number types with a range, which the INI interpreter enforces from a signature."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated


@dataclass(frozen=True)
class Range:
    description: str
    holds: Callable[[float], bool]


PositiveInt = Annotated[int, Range("at least 1", lambda value: value >= 1)]
NonNegativeInt = Annotated[int, Range("at least 0", lambda value: value >= 0)]
PositiveFloat = Annotated[float, Range("above 0", lambda value: value > 0)]
NonNegativeFloat = Annotated[float, Range("at least 0", lambda value: value >= 0)]
KeepProbability = Annotated[float, Range("above 0 and at most 1", lambda value: 0 < value <= 1)]
Fraction = Annotated[float, Range("at least 0 and below 1", lambda value: 0 <= value < 1)]
