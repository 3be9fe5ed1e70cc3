"""Weights that raise the expected BLEU of lists of candidates."""

from collections.abc import Callable, Sequence

import numpy as np

from nmexp.combination.selection import Candidates
from nmexp.combination.words import ORDERS, Sentence

STEPS, STEP_SIZE = 300, 0.03
SHARPNESS = 2.0
"""In deviations of the first scores within a sentence."""
PULL = 0.5
"""Toward the first weights. It counts for less the more sentences there are."""


class Pool:
    """All the candidates that one sentence has had, with their statistics for BLEU."""

    def __init__(self, references: Sequence[str], tokenize: Callable[[str], str]) -> None:
        self._tokenize = tokenize
        wanted = list(map(self._sentence, references))
        self._lengths = sorted(len(each.words) for each in wanted)
        self._grams = [set().union(*sets) for sets in zip(*(r.grams for r in wanted), strict=True)]
        self.features: dict[str, np.ndarray] = {}
        self._statistics: dict[str, list[int]] = {}

    def _sentence(self, text: str) -> Sentence:
        return Sentence(text, tuple(self._tokenize(text).split()))

    def add(self, candidates: Candidates) -> None:
        self.features.update(zip(*candidates, strict=True))

    def statistics(self, text: str) -> list[int]:
        """Matches and totals by order, then the nearest reference's length."""
        if text not in self._statistics:
            length = len((sentence := self._sentence(text)).words)
            totals = [max(length - shorter, 0) for shorter in range(ORDERS)]
            nearest = min(self._lengths, key=lambda each: abs(each - length))
            self._statistics[text] = [*sentence.matches(self._grams), *totals, nearest]
        return self._statistics[text]


def log_bleu(statistics: np.ndarray) -> tuple[float, np.ndarray]:
    """With its gradient."""
    matches, totals, wanted = np.split(statistics + 0.1, [ORDERS, 2 * ORDERS])
    gradient = np.concatenate([1 / matches, -1 / totals, [0]]) / ORDERS
    if (shortfall := 1 - wanted[0] / totals[0]) < 0:
        gradient[[ORDERS, -1]] += wanted[0] / totals[0] ** 2, -1 / totals[0]
    return float(np.log(matches / totals).mean() + min(shortfall, 0)), gradient


def tuned(pools: Sequence[Pool], first: np.ndarray) -> np.ndarray:
    """Adam, on the BLEU of the statistics that a softmax over each pool expects."""
    sizes = np.array([len(pool.features) for pool in pools])
    starts = np.cumsum(sizes) - sizes
    features = np.vstack([row for pool in pools for row in pool.features.values()])
    statistics = np.array(
        [pool.statistics(text) for pool in pools for text in pool.features], float
    )

    def by_pool(values: np.ndarray, reduce: np.ufunc = np.add) -> np.ndarray:
        return np.repeat(reduce.reduceat(values, starts), sizes, axis=0)

    features = features - by_pool(features) / np.repeat(sizes, sizes)[:, None]
    if not (unit := (features @ first).std()):
        return first
    # Each feature is measured by how much it varies, so that one step size suits them all.
    scales = np.where((deviations := features.std(0)) > 1e-9, deviations, np.inf) / unit
    features /= scales * unit
    start = first * np.nan_to_num(scales, posinf=0)
    change, mean, square = np.zeros((3, len(first)))
    for step in range(1, STEPS + 1):
        scores = SHARPNESS * (features @ (start + change))
        chances = np.exp(scores - by_pool(scores, np.maximum))
        chances /= by_pool(chances)
        gains = statistics @ log_bleu(chances @ statistics)[1]
        gradient = SHARPNESS * (chances * (gains - by_pool(chances * gains))) @ features
        gradient -= PULL * change / len(pools)
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        rate = STEP_SIZE * (1 - step / STEPS) * np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        change += rate * mean / (np.sqrt(square) + 1e-12)
    return first + change / scales
