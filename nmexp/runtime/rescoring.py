"""Choosing among an engine's best translations with the help of an autoregressive model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from nmexp.data.sequences import Field
from nmexp.data.vocabulary import Vocabulary
from nmexp.runtime.engine import Engine, Sentence
from nmexp.runtime.translator import Translator
from nmexp.text.model import Found

FEATURE_NAMES = ("rescorer", "rescorer_tokens")
# The search's own scores may be sums or means, so the weights tried span several magnitudes.
WEIGHTS_TRIED = (0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 1, 2, 5, 30)
NATS_PER_TOKEN_TRIED = (0, 0.5, 1, 1.5)
NATS_WITHOUT_A_SOURCE = (0, 1, 2, 3, 4)


@dataclass(frozen=True)
class RescoredEngine:
    """Adds two features: the rescorer's log-probability, and the tokens that this is a sum over."""

    engine: Engine
    rescorer: Translator
    candidates: int
    weights: Sequence[float] = (0.0, 0.0)

    @property
    def fields(self) -> Sequence[Field]:
        return self.engine.fields

    @property
    def target(self) -> Vocabulary:
        return self.engine.target

    @property
    def feature_names(self) -> Sequence[str]:
        return [*self.engine.feature_names, *FEATURE_NAMES]

    @property
    def feature_weights(self) -> dict[str, float]:
        first_pass = getattr(self.engine, "feature_weights", {})
        return first_pass | dict(zip(FEATURE_NAMES, self.weights, strict=True))

    def best(self, sentences: Sequence[Sentence], count: int, scored: bool) -> list[list[Found]]:
        return [reranked(found, self.weights)[:count] for found in self.unweighted(sentences)]

    def token_scores(
        self, sentences: Sequence[Sentence], translations: Sequence[Sequence[int]]
    ) -> list[np.ndarray]:
        return self.engine.token_scores(sentences, translations)

    def unweighted(self, sentences: Sequence[Sentence]) -> list[list[Found]]:
        """In the engine's order and with its scores. The two models may differ in vocabulary."""
        lists = self.engine.best(sentences, self.candidates, True)
        sources = [
            self._text(ids) for ids, found in zip(sentences, lists, strict=True) for _ in found
        ]
        targets = [self.target.decode(each.tokens) for found in lists for each in found]
        scores = iter(self.rescorer.score(sources, targets))
        return [
            [
                each._replace(
                    features=(*each.features, own.log_probability or 0.0, len(own.tokens))
                )
                for each, own in zip(found, islice(scores, len(found)), strict=True)
            ]
            for found in lists
        ]

    def _text(self, sentence: Sentence) -> list[str]:
        sides = zip(self.fields, sentence, strict=True)
        by_series = {field.series: field.vocabulary.decode(ids) for field, ids in sides}
        return [by_series[name] for name in self.rescorer.series]


def reranked(found: Sequence[Found], weights: Sequence[float]) -> list[Found]:
    def rescored(each: Found) -> Found:
        added = zip(weights, each.features[-len(weights) :], strict=True)
        return each._replace(score=each.score + sum(weight * value for weight, value in added))

    return sorted(map(rescored, found), key=lambda each: -each.score)


def best_weights(
    lists: Sequence[Sequence[Found]],
    bleu: Callable[[list[Sequence[int]]], float],
    nats_tried: Sequence[float] = NATS_PER_TOKEN_TRIED,
) -> tuple[Sequence[float], float, float]:
    """With the BLEU before and after. Zero weights stay unless others beat them."""
    tried = [
        (0.0, 0.0),
        *((w, w * nats) for w, nats in product(WEIGHTS_TRIED, nats_tried)),
    ]
    scores = {
        each: bleu([reranked(found, each)[0].tokens if found else () for found in lists])
        for each in tried
    }
    best = max(scores, key=scores.__getitem__)
    return best, scores[tried[0]], scores[best]
