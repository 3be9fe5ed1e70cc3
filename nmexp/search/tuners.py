"""The ways to find a search's feature weights, as INI objects."""

from __future__ import annotations

import itertools
import logging
import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, NamedTuple

from nmexp.errors import require
from nmexp.ranges import Fraction, NonNegativeInt, PositiveFloat, PositiveInt, Range

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from nmexp.search.beam import BeamSearch
    from nmexp.search.frames import Frames
    from nmexp.search.references import References
    from nmexp.search.violations import AlignedExample

log = logging.getLogger("nmexp")

BleuOfWeights = Callable[[Sequence[float]], float]
Box = Sequence[tuple[float, float]]
AtLeastTwo = Annotated[int, Range("at least 2", lambda value: value >= 2)]


class Example(NamedTuple):
    frames: Frames
    reference: NDArray[np.int32]  # [U]
    reference_scores: NDArray[np.float32]  # [T, U], the log-probability of each reference token


class Tuned(NamedTuple):
    weights: list[float]
    bleu_before: float  # with zero weights
    bleu_after: float
    skipped: int  # references of the tuning half that do not fit their frames


class Tuner:
    """Proposes weights from the first half of the validation set, which the second half judges.

    To add a tuner, subclass this and define `propose`.
    """

    def propose(
        self, search: BeamSearch, aligned: Sequence[AlignedExample], bleu_of: BleuOfWeights
    ) -> Iterator[Sequence[float]]:
        """Yield weights worth judging. `aligned` and `bleu_of` cover the tuning half."""
        raise NotImplementedError

    def tune(
        self, search: BeamSearch, examples: Sequence[Example], references: References
    ) -> Tuned:
        """The proposal with the best held-out BLEU, or zero weights if none beats them."""
        from nmexp.search.violations import align_examples

        bleu_on = partial(_bleu, search, examples, references)
        middle = len(examples) // 2
        tuning, held_out = range(middle), range(middle, len(examples))
        aligned = align_examples([examples[index] for index in tuning])
        if skipped := len(tuning) - len(aligned):
            log.info("%d of %d tuning references do not fit their frames.", skipped, len(tuning))

        weights = [0.0] * len(search.features)
        before = after = bleu_on(held_out, weights)
        if tuning and search.features:
            for proposal in self.propose(search, aligned, lambda tried: bleu_on(tuning, tried)):
                score = bleu_on(held_out, proposal)
                log.debug("Held-out BLEU %.2f with %s.", score, _listed(search, proposal))
                if score > after:
                    weights, after = [float(weight) for weight in proposal], score
        log.info(
            "Tuned %s: BLEU %.2f -> %.2f on %d held-out sentences.",
            *(_listed(search, weights), before, after, len(held_out)),
        )
        return Tuned(weights, before, after, skipped)


@dataclass(frozen=True)
class PlateauSearch(Tuner):
    """Finds the middle of the weights that score well on the whole validation set.

    It scores by BLEU, averaged over references that are up to `length_spread` shorter or longer.
    """

    rounds: PositiveInt = 6
    length_spread: Fraction = 0.06
    seed: NonNegativeInt = 0

    def tune(
        self, search: BeamSearch, examples: Sequence[Example], references: References
    ) -> Tuned:
        from nmexp.search.plateau import middle

        zeros = [0.0] * len(search.features)
        weights = middle(self, search, examples, references) if examples and zeros else zeros
        bleu_of = partial(_bleu, search, examples, references, range(len(examples)))
        before, after = bleu_of(zeros), bleu_of(weights)
        if after < before:
            weights, after = zeros, before
        log.info(
            "Tuned %s: BLEU %.2f -> %.2f on %d validation sentences.",
            *(_listed(search, weights), before, after, len(examples)),
        )
        return Tuned(weights, before, after, 0)


@dataclass(frozen=True)
class Perceptron(Tuner):
    """A structured perceptron with early updates. Without a `rate`, each feature gets its own."""

    passes: PositiveInt = 3
    snapshots_per_pass: PositiveInt = 5
    rate: PositiveFloat | None = None
    averaged: bool = False
    seed: NonNegativeInt = 0

    def propose(
        self, search: BeamSearch, aligned: Sequence[AlignedExample], bleu_of: BleuOfWeights
    ) -> Iterator[Sequence[float]]:
        from nmexp.search.perceptron import snapshots

        return snapshots(self, search, aligned)


@dataclass(frozen=True)
class _BoxSearch(Tuner):
    """Tries points of a box by their BLEU, then those of a box half as wide around the best."""

    ranges: Sequence[tuple[float, float]] | None = None
    rounds: PositiveInt = 4

    def __post_init__(self) -> None:
        ordered = all(low <= high for low, high in self.ranges or ())
        require(("ranges", ordered, "each must be (low, high), in that order"))

    def points_in(self, box: Box, round_number: int) -> Iterator[Sequence[float]]:
        raise NotImplementedError

    def propose(
        self, search: BeamSearch, aligned: Sequence[AlignedExample], bleu_of: BleuOfWeights
    ) -> Iterator[Sequence[float]]:
        from nmexp.search.violations import measure_scales

        if self.ranges is not None:
            box = limits = self.ranges
        else:
            # Only a guess at where the best weights lie, so later rounds may move out of it.
            box = [(-reach, reach) for reach in measure_scales(search, aligned).weights.tolist()]
            limits = [(-math.inf, math.inf)] * len(box)
        names = ", ".join(feature.name for feature in search.features)
        require(("ranges", len(box) == len(search.features), f"needs one for each of [{names}]"))
        scores: dict[tuple[float, ...], float] = {}
        for round_number in range(self.rounds):
            for point in map(tuple, self.points_in(box, round_number)):
                if point not in scores:
                    scores[point] = bleu_of(point)
            best = max(scores, key=scores.__getitem__)
            yield best
            box = [
                (max(floor, centre - (high - low) / 4), min(ceiling, centre + (high - low) / 4))
                for centre, (low, high), (floor, ceiling) in zip(best, box, limits, strict=True)
            ]


@dataclass(frozen=True)
class GridSearch(_BoxSearch):
    """Tries every combination of `points` evenly spaced values of each weight."""

    points: AtLeastTwo = 3

    def points_in(self, box: Box, round_number: int) -> Iterator[Sequence[float]]:
        shares = [step / (self.points - 1) for step in range(self.points)]
        return itertools.product(
            *[[low + share * (high - low) for share in shares] for low, high in box]
        )


@dataclass(frozen=True)
class RandomSearch(_BoxSearch):
    """Tries `trials` uniformly drawn sets of weights in each round."""

    trials: PositiveInt = 10
    seed: NonNegativeInt = 0

    def points_in(self, box: Box, round_number: int) -> Iterator[Sequence[float]]:
        draws = random.Random(f"{self.seed} {round_number}")
        return ([draws.uniform(low, high) for low, high in box] for _ in range(self.trials))


def _bleu(
    search: BeamSearch,
    examples: Sequence[Example],
    references: References,
    positions: range,
    weights: Sequence[float],
) -> float:
    best = [search.search(examples[index].frames, weights)[0].tokens for index in positions]
    return references.bleu(positions, best)


def _listed(search: BeamSearch, weights: Sequence[float]) -> str:
    pairs = zip(search.features, weights, strict=True)
    return ", ".join(f"{feature.name}={weight:.3g}" for feature, weight in pairs) or "no weights"
