"""Translating with a decoder that fills in a target of a predicted length."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from nmexp.data.batching import Indices
from nmexp.data.sequences import Field, Ids, Sequences
from nmexp.data.vocabulary import Vocabulary
from nmexp.runtime.engine import Sentence, Workers, in_batches, scores_by_translating
from nmexp.text.model import Found

USUAL_PASSES = 5


class ParallelModel(Workers, ABC):
    fields: Sequence[Field]
    target: Vocabulary
    batch_tokens: int

    @abstractmethod
    def guess(self, sources: Sequence[Ids], candidate: int, passes: int) -> tuple[Ids, np.ndarray]:
        """Padded tokens [B, U], and their log-probability [B]."""


@dataclass(frozen=True)
class ParallelEngine:
    """Ranks its candidates by their log-probability per token."""

    model: ParallelModel
    batch_size: int | None = None  # in sentences
    candidates: int = 1
    passes: int = USUAL_PASSES
    merge_repeats: bool = True
    feature_names = ("log_probability", "tokens")

    @property
    def fields(self) -> Sequence[Field]:
        return self.model.fields

    @property
    def target(self) -> Vocabulary:
        return self.model.target

    def best(self, sentences: Sequence[Sentence], count: int, scored: bool) -> list[list[Found]]:
        def work(_: Indices, sources: list[Sequences]) -> list[list[Found]]:
            ids = [each.padded() for each in sources]
            guesses = [self.model.guess(ids, at, self.passes) for at in range(self.candidates)]
            by_candidate = [map(self._found, *each) for each in guesses]
            return [_ranked(found)[:count] for found in zip(*by_candidate, strict=True)]

        model = self.model
        return in_batches(work, self.fields, sentences, model, model.batch_tokens, self.batch_size)

    def token_scores(
        self, sentences: Sequence[Sentence], translations: Sequence[Sequence[int]]
    ) -> list[np.ndarray]:
        return scores_by_translating(self, sentences, translations)

    def _found(self, row: Ids, total: float) -> Found:
        tokens = row[row >= 0].tolist()
        kept = [token for token, _ in groupby(tokens)] if self.merge_repeats else tokens
        return Found(tuple(kept), float(total) / len(tokens), (float(total), len(tokens)))


def _ranked(found: Sequence[Found]) -> list[Found]:
    """Each translation once, with its best score. A diverged model has none."""
    distinct: dict[Sequence[int], Found] = {}
    for each in sorted(found, key=lambda each: -each.score):
        if np.isfinite(each.score):
            distinct.setdefault(each.tokens, each)
    return list(distinct.values())
