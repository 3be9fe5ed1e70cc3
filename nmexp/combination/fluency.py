"""An n-gram model as one more feature of a candidate."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from nmexp.data.vocabulary import Subwords, split_words
from nmexp.lm.model import NgramModel


class Fluency:
    """Log-probability, less that of a usual text of the same length, so that it favours none."""

    def __init__(self, model: Path, subwords: Path | None, usual: Sequence[str]) -> None:
        self._model, self._subwords = NgramModel(model), subwords and Subwords(subwords)
        sample = list(self._tokens(usual))
        if counts := Counter(token for tokens in sample for token in tokens):
            self._model.check_coverage(
                self._subwords.emitted if self._subwords else [*counts], counts
            )
        self._per_token = sum(map(self._score, sample)) / (counts.total() + len(sample))

    def _tokens(self, texts: Sequence[str]) -> Iterator[list[str]]:
        return self._subwords.segment(texts) if self._subwords else map(split_words, texts)

    def _score(self, tokens: list[str]) -> float:
        return self._model.kenlm.score(" ".join(tokens))

    def __call__(self, texts: Sequence[str]) -> list[float]:
        return [self._score(each) - self._per_token * len(each) for each in self._tokens(texts)]
