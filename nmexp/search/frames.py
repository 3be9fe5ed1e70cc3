"""What a CTC network hands to a search."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmexp.search.top_tokens import top_tokens

Floats = NDArray[np.float32]


class Frames(NamedTuple):
    """One sentence's T frames, as natural-log probabilities in C-contiguous arrays.

    `tokens` holds each frame's K likeliest tokens, best first. It never holds the blank, and a
    place that no token may fill comes last with a score below -1e8.

    A constant added to a frame changes every hypothesis alike. So plain logits give the same
    translations, and only a search whose scores are read needs `log_softmax` first.
    """

    blank: Floats  # [T]
    tokens: NDArray[np.int32]  # [T, K]
    scores: Floats  # [T, K]
    source_length: int
    source: str = ""  # the text that was translated


class Reach(NamedTuple):
    """Which tokens of a frame a search looks at."""

    width: int  # at most this many
    margin: float = math.inf  # and none further than this below the frame's best class


class Classes:
    """The columns of a network's output: tokens, some of them never emitted, and a blank."""

    def __init__(self, count: int, blank: int, never_emitted: Sequence[int]) -> None:
        self.blank = blank
        self.emittable = np.ones(count, np.uint8)
        self.emittable[[blank, *never_emitted]] = 0

    def frames(self, logits: Floats, source_length: int, reach: Reach) -> Frames:
        """The part of `logits` [T, classes] that a search needs, as a copy."""
        tokens, scores = top_tokens(logits, self.emittable, self.blank, *reach)
        return Frames(logits[:, self.blank].copy(), tokens, scores, source_length)


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return shifted
