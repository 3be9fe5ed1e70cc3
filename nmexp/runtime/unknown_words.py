"""Putting words in the place of an autoregressive model's `<unk>`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nmexp.data.sequences import Field
from nmexp.data.spelling import OpenWordList, Spelling
from nmexp.data.vocabulary import WordList
from nmexp.runtime.engine import Sentence, scores_by_translating
from nmexp.runtime.stepwise import StepwiseEngine
from nmexp.text.model import Found

UNKNOWN = WordList.unknown
WHOLE_WORDS = Spelling(longest=None)

Fill = Callable[[Sequence[Sentence], Sequence[list[int]]], list[str]]
"""From sentences and their translations, a word for each `<unk>`, in order."""


def _gaps(tokens: Sequence[int]) -> list[int]:
    return [at for at, token in enumerate(tokens) if token == UNKNOWN]


@dataclass(frozen=True)
class FillingEngine:
    """Scores stay those of the hypotheses with `<unk>`."""

    engine: StepwiseEngine
    fill: Fill
    own_fields: Sequence[Field] = ()  # that `fill` reads, after the engine's

    @property
    def fields(self) -> Sequence[Field]:
        return [*self.engine.fields, *self.own_fields]

    @cached_property
    def target(self) -> OpenWordList:
        return OpenWordList(self.engine.target.path)

    @property
    def feature_names(self) -> Sequence[str]:
        return self.engine.feature_names

    def best(self, sentences: Sequence[Sentence], count: int, scored: bool) -> list[list[Found]]:
        lists = self.engine.best(sentences, count, scored)
        with_gaps = [
            (sentence, list(each.tokens))
            for sentence, found in zip(sentences, lists, strict=True)
            for each in found
            if UNKNOWN in each.tokens
        ]
        ids = map(self.target.id_of, self.fill(*zip(*with_gaps, strict=True)) if with_gaps else ())
        return [
            [
                each._replace(tokens=[next(ids) if t == UNKNOWN else t for t in each.tokens])
                for each in found
            ]
            for found in lists
        ]

    def token_scores(
        self, sentences: Sequence[Sentence], translations: Sequence[Sequence[int]]
    ) -> list[np.ndarray]:
        return scores_by_translating(self, sentences, translations)


def spelling(engine: StepwiseEngine, speller: StepwiseEngine) -> FillingEngine:
    def fill(sentences: Sequence[Sentence], translations: Sequence[list[int]]) -> list[str]:
        prefixes = [
            [*sentence[: len(speller.fields) - 1], tokens[: at + 1]]
            for sentence, tokens in zip(sentences, translations, strict=True)
            for at in _gaps(tokens)
        ]
        found = speller.best(prefixes, 1, False)
        return [speller.target.decode(ranked[0].tokens) if ranked else "" for ranked in found]

    return FillingEngine(engine, fill)


def looking_up(engine: StepwiseEngine, dictionary: Mapping[str, str]) -> FillingEngine:
    """The most attended source word is translated by `dictionary`, or else copied."""
    source = engine.fields[engine.model.attended[0][0]]

    def fill(sentences: Sequence[Sentence], translations: Sequence[list[int]]) -> list[str]:
        pairs = [[*each[:-1], tokens] for each, tokens in zip(sentences, translations, strict=True)]
        chosen = []
        for sentence, tokens, (_, attention) in zip(
            sentences, translations, engine.force(pairs, attention=True), strict=True
        ):
            assert attention is not None
            words = WHOLE_WORDS.decode(sentence[-1]).split(" ")
            rows = attention[_gaps(tokens), source.add_start : source.add_start + len(words)]
            chosen += [words[row.argmax()] if len(row) else "" for row in rows]
        return [dictionary.get(word, word) for word in chosen]

    return FillingEngine(engine, fill, [Field(source.series, WHOLE_WORDS)])
