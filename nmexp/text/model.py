"""What the text layer needs of a model."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from nmexp.data.vocabulary import Vocabulary


class Found(NamedTuple):
    """A translation as tokens."""

    tokens: Sequence[int]
    score: float
    features: Sequence[float]
    cut_by: str | None = None  # the setting whose limit ended the search


class Candidate(NamedTuple):
    """A translation as text, with what the search knows of it."""

    text: str
    tokens: Sequence[int]
    score: float
    features: Sequence[float]
    cut_by: str | None

    @classmethod
    def joined(cls, text: str, parts: Sequence["Found | Candidate"]) -> "Candidate":
        """Describe a text that was translated in parts. Their scores and features add up."""
        return cls(
            text,
            [token for part in parts for token in part.tokens],
            sum(part.score for part in parts),
            list(map(sum, zip(*(part.features for part in parts), strict=True))),
            next((part.cut_by for part in parts if part.cut_by), None),
        )


class RawModel(Protocol):
    @property
    def target(self) -> Vocabulary: ...

    def candidates(self, sources: Sequence[str], count: int, scored: bool) -> list[list[Candidate]]:
        """Return up to `count` translations of each sentence, best first."""

    def token_scores(
        self, sources: Sequence[str], translations: Sequence[Sequence[int]]
    ) -> list[np.ndarray]:
        """Return the log-probability of each token of each translation, given its source."""
