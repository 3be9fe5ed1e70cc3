"""Translating, and scoring given translations, with an autoregressive model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nmexp.data.batching import Indices
from nmexp.data.sequences import Field, Ids, Sequences, counted
from nmexp.data.vocabulary import Vocabulary
from nmexp.runtime.engine import Sentence, Workers, in_batches
from nmexp.search.stepwise import BeamSettings, Outcome, Step, beam_search
from nmexp.text.model import Found

SPARE_TOKENS = 10
FEATURE_NAMES = ("log_probability", "tokens")


class Limit(NamedTuple):
    """A translation has at most `tokens`, or else `ratio` times its source's and a few more."""

    tokens: int | None
    ratio: float
    setting: str  # how a warning names it

    def of(self, sources: Sequence[Sequences]) -> Indices:
        longest = np.max([each.lengths for each in sources], axis=0)
        if self.tokens is not None:
            return np.full_like(longest, self.tokens)
        return (longest * self.ratio).astype(np.intp) + SPARE_TOKENS

    def found(self, outcome: Outcome) -> list[Found]:
        cut_by = self.setting if outcome.is_cut else None
        return [
            Found(tokens, score, (total, len(tokens)), cut_by)
            for tokens, score, total in outcome.ranked
        ]


class StepModel(Workers, ABC):
    fields: Sequence[Field]
    target: Vocabulary
    attended: Sequence[tuple[int, int]]
    """The fields that the attention's columns stand for, each with its columns per token."""
    batch_tokens: int
    """How many source tokens, counted once for each hypothesis, make an efficient batch."""

    @abstractmethod
    def start(self, sources: Sequence[Ids], width: int) -> Step:
        """A step function that offers `width` tokens for each hypothesis."""

    @abstractmethod
    def force(self, sources: Sequence[Ids], labels: Ids) -> tuple[np.ndarray, np.ndarray]:
        """The log-probabilities [B, U] of `labels`, and the attention [B, U, S]."""


class Forced(NamedTuple):
    log_probabilities: np.ndarray  # [U + 1], the last for </s>
    attention: np.ndarray | None  # [U + 1, S]


@dataclass(frozen=True)
class StepwiseEngine:
    model: StepModel
    settings: BeamSettings
    limit: Limit
    batch_size: int | None = None  # in sentences
    feature_names = FEATURE_NAMES

    @property
    def fields(self) -> Sequence[Field]:
        return self.model.fields

    @property
    def target(self) -> Vocabulary:
        return self.model.target

    def best(self, sentences: Sequence[Sentence], count: int, scored: bool) -> list[list[Found]]:
        size = self.settings.beam_size

        def work(_: Indices, sources: list[Sequences]) -> list[Outcome]:
            step = self.model.start([each.padded() for each in sources], size)
            return beam_search(step, self.limit.of(counted(self.fields, sources)), self.settings)

        tokens = self.model.batch_tokens // size
        outcomes = in_batches(work, self.fields, sentences, self.model, tokens, self.batch_size)
        return [self.limit.found(outcome)[:count] for outcome in outcomes]

    def token_scores(
        self, sentences: Sequence[Sentence], translations: Sequence[Sequence[int]]
    ) -> list[np.ndarray]:
        pairs = [
            [*each, list(tokens)] for each, tokens in zip(sentences, translations, strict=True)
        ]
        return [each.log_probabilities[:-1] for each in self.force(pairs, attention=False)]

    def attended_tokens(self, sentence: Sentence) -> list[str]:
        return [
            self.fields[at].vocabulary.tokens[token]
            for at, columns in self.model.attended
            for token in self.fields[at].framed(sentence[at])
            for _ in range(columns)
        ]

    def force(self, pairs: Sequence[Sentence], *, attention: bool) -> list[Forced]:
        """Each pair holds the sources' ids and then the target's."""

        def work(_: Indices, sides: list[Sequences]) -> list[Forced]:
            *sources, labels = (each.padded() for each in sides)
            scores, weights = self.model.force(sources, labels)
            return [
                Forced(scores[row, :length], weights[row] if attention else None)
                for row, length in enumerate(sides[-1].lengths)
            ]

        fields = [*self.fields, Field("", self.target, add_end=True)]
        # A sentence alone has no padding, which could lie anywhere in an attention's source.
        size = 1 if attention else self.batch_size
        return in_batches(work, fields, pairs, self.model, self.model.batch_tokens // 4, size)
