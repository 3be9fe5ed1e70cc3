"""The structured perceptron's passes over the tuning set."""

import random
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from nmexp.search.beam import BeamSearch
from nmexp.search.tuners import Perceptron
from nmexp.search.violations import AlignedExample, Violation, measure_scales

STEP = 0.02


def snapshots(
    settings: Perceptron, search: BeamSearch, examples: Sequence[AlignedExample]
) -> Iterator[list[float]]:
    """Learn from zero weights, and yield them at even intervals."""
    scales = measure_scales(search, examples)
    order = list(examples)
    shuffler = random.Random(settings.seed)
    weights = np.zeros(len(search.features))
    total = np.zeros_like(weights)
    seen = 0
    for _ in range(settings.passes):
        shuffler.shuffle(order)
        for part in np.array_split(np.arange(len(order)), settings.snapshots_per_pass):
            for index in part:
                violation = order[index].violation(search, weights.tolist())
                if violation is not None:
                    if settings.rate:
                        weights += settings.rate * violation.features.sum(axis=0)
                    else:
                        weights += (
                            STEP
                            * scales.weights
                            * np.clip(
                                violation.features.mean(axis=0)
                                / np.maximum(scales.features, 1e-30),
                                -3,
                                3,
                            )
                        )
                total += weights
                seen += 1
            if len(part):
                yield (total / seen if settings.averaged else weights).tolist()
