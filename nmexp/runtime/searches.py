"""The two ways from frames to tokens, as a translator uses them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nmexp.search.beam import BeamSearch, Hypothesis
from nmexp.search.frames import Frames, Reach


class Search(Protocol):
    @property
    def reach(self) -> Reach: ...

    @property
    def feature_names(self) -> Sequence[str]: ...

    def best(self, frames: Frames, count: int) -> list[Hypothesis]: ...


class GreedySearch:
    """Takes each frame's best class, merges repeats, then drops blanks."""

    reach = Reach(width=1, margin=0)
    feature_names = ()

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
