"""A CTC network joined to one of the two ways from frames to tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nmexp.data.sequences import Field
from nmexp.data.vocabulary import Vocabulary
from nmexp.runtime.engine import Sentence
from nmexp.runtime.frame_reader import FrameReader
from nmexp.search.alignment import align, scores_in_order
from nmexp.search.beam import BeamSearch, Hypothesis
from nmexp.search.frames import Floats, Frames, Reach, log_softmax
from nmexp.text.model import Found


class Search(Protocol):
    @property
    def reach(self) -> Reach: ...

    @property
    def feature_names(self) -> Sequence[str]: ...

    @property
    def weights(self) -> Sequence[float]: ...

    def best(self, frames: Frames, count: int) -> list[Hypothesis]: ...


class GreedySearch:
    """Takes each frame's best class, merges repeats, then drops blanks."""

    reach = Reach(width=1, margin=0)
    feature_names = weights = ()

    def best(self, frames: Frames, count: int) -> list[Hypothesis]:
        scores = frames.scores[:, 0]
        path = np.where(scores > frames.blank, frames.tokens[:, 0], -1)
        emitted = path >= 0
        emitted[1:] &= path[1:] != path[:-1]
        score = float(np.maximum(scores, frames.blank).sum())
        return [Hypothesis(tuple(path[emitted].tolist()), score, score, ())]


@dataclass(frozen=True)
class WeightedSearch:
    beam: BeamSearch
    weights: Sequence[float]

    @property
    def reach(self) -> Reach:
        return self.beam.reach

    @property
    def feature_names(self) -> Sequence[str]:
        return [feature.name for feature in self.beam.features]

    def best(self, frames: Frames, count: int) -> list[Hypothesis]:
        return self.beam.search(frames, self.weights, count)


@dataclass(frozen=True)
class CTCEngine:
    reader: FrameReader
    search: Search

    @property
    def fields(self) -> Sequence[Field]:
        return self.reader.fields

    @property
    def target(self) -> Vocabulary:
        return self.reader.target

    @property
    def feature_names(self) -> Sequence[str]:
        return ["ctc", *self.search.feature_names]

    @property
    def feature_weights(self) -> dict[str, float]:
        return dict(zip(self.feature_names, [1.0, *self.search.weights], strict=True))

    def best(self, sentences: Sequence[Sentence], count: int, scored: bool) -> list[list[Found]]:
        def search(frames: Frames) -> list[Found]:
            found = self.search.best(frames, count)
            return [Found(each.tokens, each.score, (each.ctc, *each.features)) for each in found]

        return self.reader.read_top(sentences, self.search.reach, scored, search)

    def token_scores(
        self, sentences: Sequence[Sentence], translations: Sequence[Sequence[int]]
    ) -> list[np.ndarray]:
        """A token's score is its log-probability in the frame where it most likely stands."""

        def scores(position: int, logits: Floats) -> np.ndarray:
            return scores_in_order(log_softmax(logits)[:, list(translations[position])])

        return self.reader.read(sentences, scores)

    def alignments(self, sentences: Sequence[Sentence]) -> list[list[str] | None]:
        """How the frames most likely spell each translation: a token for each, or "" if blank."""

        def spell(frames: Frames) -> list[str] | None:
            tokens = np.array(self.search.best(frames, 1)[0].tokens, np.int32)
            listed = frames.tokens[:, :, None] == tokens  # [T, K, U]
            scores = np.where(listed, frames.scores[:, :, None], -np.inf).max(axis=1)
            if (path := align(frames.blank, tokens, scores)) is None:
                return None
            return [
                "" if is_blank else self.target.tokens[tokens[length - 1]]
                for length, is_blank in zip(path.lengths, path.is_blank, strict=True)
            ]

        return self.reader.read_top(sentences, self.search.reach, False, spell)
