"""The structured perceptron's passes over the tuning set."""

import random
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from nmexp.search.beam import BeamSearch
from nmexp.search.tuners import Perceptron
from nmexp.search.violations import AlignedExample, Violation, measure_scales


class FixedStep:
    """The thesis's update: one rate for all features, applied for each hypothesis in the beam."""

    def __init__(self, rate: float) -> None:
        self.rate = rate

    def __call__(self, violation: Violation) -> NDArray[np.float64]:
        return self.rate * violation.features.sum(axis=0)


class AdaptiveStep:
    """The same direction, in each feature's own units, by steps that shrink as weights settle."""

    FIRST_STEP = 0.1  # as a share of the weight at which a feature rivals the CTC term
    UPDATES_TO_HALVE = 20
    LARGEST_DIFFERENCE = 3  # in typical differences, so that no outlier throws a weight far

    def __init__(self, search: BeamSearch, examples: Sequence[AlignedExample]) -> None:
        self.scales = measure_scales(search, examples)
        self.updates = 0

    def __call__(self, violation: Violation) -> NDArray[np.float64]:
        difference = violation.features.mean(axis=0) / self.scales.features
        difference = difference.clip(-self.LARGEST_DIFFERENCE, self.LARGEST_DIFFERENCE)
        step = self.FIRST_STEP / (1 + self.updates / self.UPDATES_TO_HALVE)
        self.updates += 1
        return step * self.scales.weights * difference


def snapshots(
    settings: Perceptron, search: BeamSearch, examples: Sequence[AlignedExample]
) -> Iterator[list[float]]:
    """Learn from zero weights, and yield them at even intervals."""
    step = AdaptiveStep(search, examples) if settings.rate is None else FixedStep(settings.rate)
    shuffler = random.Random(settings.seed)
    weights = np.zeros(len(search.features))
    total, seen = np.zeros_like(weights), 0
    for _ in range(settings.passes):
        order = shuffler.sample(range(len(examples)), len(examples))
        for part in np.array_split(order, settings.snapshots_per_pass):
            for index in part:
                if violation := examples[index].violation(search, weights.tolist()):
                    weights += step(violation)
                total += weights
                seen += 1
            if len(part):
                yield (total / seen if settings.averaged else weights).tolist()
