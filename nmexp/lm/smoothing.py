"""Interpolated modified Kneser-Ney smoothing, with the choices that KenLM's `lmplz` makes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nmexp.lm.counting import MARKERS, START, UNKNOWN, Ngrams

log = logging.getLogger("nmexp")

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)
# Without a discount nothing is left for unseen words, and KenLM refuses a back-off of log 0.
MIN_DISCOUNT = 1e-6


@dataclass(frozen=True)
class Weights:
    """What smoothing gives each row of one order's n-grams. Not logarithms."""

    kept: NDArray[np.bool_]
    probability: NDArray[np.float64]
    backoff: NDArray[np.float64] | None
    """None for the highest order."""


def smooth(orders: Sequence[Ngrams], thresholds: Sequence[int]) -> list[Weights]:
    """An n-gram is pruned unless it occurs more often than its order's threshold."""
    adjusted = _adjusted_counts(orders)
    discounts = _discounts(adjusted)
    kept = [ngrams.count > limit for ngrams, limit in zip(orders, thresholds, strict=True)]
    kept[0][: len(MARKERS)] = True

    # Unigrams back off to a uniform choice among the words that can follow, so all but <s>.
    lower = np.array([1 / (np.count_nonzero(kept[0]) - 1)])
    probabilities, backoffs = [], []
    for ngrams, counts, discount, keep in zip(orders, adjusted, discounts, kept, strict=True):
        # A pruned n-gram gives its whole count to the lower orders.
        discounted = np.where(keep, counts - discount[np.minimum(counts, 3)], 0)
        total = np.bincount(ngrams.context, counts, minlength=len(lower))
        spare = np.bincount(ngrams.context, counts - discounted, minlength=len(lower))
        backoff = np.divide(spare, total, out=np.ones(len(lower)), where=total > 0)
        lower = discounted / total[ngrams.context] + backoff[ngrams.context] * lower[ngrams.suffix]
        probabilities.append(lower)
        backoffs.append(backoff)
    probabilities[0][START] = 1  # It is given, never predicted.
    return list(map(Weights, kept, probabilities, [*backoffs[1:], None]))


def _adjusted_counts(orders: Sequence[Ngrams]) -> list[NDArray[np.int64]]:
    """Below the highest order, an n-gram counts the distinct words that precede it."""
    adjusted = []
    for ngrams, longer in zip(orders, orders[1:], strict=False):
        predecessors = np.bincount(longer.suffix, minlength=len(ngrams))
        # Nothing precedes <s>, so the n-grams that start with it keep their own counts.
        adjusted.append(np.where(predecessors > 0, predecessors, ngrams.count))
    adjusted[0][[UNKNOWN, START]] = 0
    return [*adjusted, orders[-1].count]


def _discounts(adjusted: Sequence[NDArray[np.int64]]) -> NDArray[np.float64]:
    """For each order, the discounts of the counts 0, 1, 2, and 3 or more."""
    estimates = [_estimate_discounts(counts) for counts in adjusted]
    if failed := [f"{n}-grams" for n, found in enumerate(estimates, 1) if found is None]:
        log.warning(
            "The text has too few rare %s to estimate Kneser-Ney discounts; using %g, %g and %g.",
            ", ".join(failed),
            *FALLBACK_DISCOUNTS,
        )
    return np.array([(0, *(found or FALLBACK_DISCOUNTS)) for found in estimates])


def _estimate_discounts(counts: NDArray[np.int64]) -> list[float] | None:
    """Chen and Goodman's estimate from how many n-grams have each of the counts 1 to 4."""
    having = np.bincount(np.minimum(counts, 5), minlength=5)
    if not having[1:4].all():
        return None
    scale = having[1] / (having[1] + 2 * having[2])
    discounts = [k - (k + 1) * scale * having[k + 1] / having[k] for k in (1, 2, 3)]
    return discounts if min(discounts) > MIN_DISCOUNT else None
