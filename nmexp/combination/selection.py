"""Minimum Bayes risk: the hypothesis that the systems' own translations score best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmexp.combination.words import ORDERS, Sentence


class Candidates(NamedTuple):
    texts: Sequence[str]
    features: np.ndarray  # a row for each; the weighted sum of a row is its score


def agreement(hypotheses: Sequence[Sentence]) -> np.ndarray:
    """[N, N]: each one's smoothed BLEU, from 0 to 1, with each as the reference."""
    matches = np.zeros((len(hypotheses), len(hypotheses), ORDERS))
    for row, own in enumerate(hypotheses):
        for column, other in enumerate(hypotheses[: row + 1]):
            matches[row, column] = matches[column, row] = own.matches(other.grams)
    lengths = np.array([len(each.words) for each in hypotheses])
    totals = np.maximum(lengths[:, None, None] - np.arange(ORDERS), 0)
    precision = np.exp(np.log((matches + 1) / (totals + 1)).mean(-1))
    brevity = np.exp(np.minimum(1 - lengths / np.maximum(lengths[:, None], 1), 0))
    # Smoothing must not let an empty line agree with any but another empty one.
    return precision * brevity * ((matches[:, :, 0] > 0) | (lengths + lengths[:, None] == 0))


class Selection:
    """The features are a hypothesis's agreement with each system, and its relative length."""

    def __init__(self, hypotheses: Sequence[Sentence]) -> None:
        lengths = np.array([len(each.words) for each in hypotheses])
        features = np.column_stack([agreement(hypotheses), lengths / max(lengths.mean(), 1)])
        self._all = Candidates([each.text for each in hypotheses], features)

    def candidates(self, weights: np.ndarray) -> Candidates:
        return self._all

    @staticmethod
    def first_weights(shares: np.ndarray) -> np.ndarray:
        return np.append(shares, 0)
