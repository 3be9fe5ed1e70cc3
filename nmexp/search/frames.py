"""What a CTC network hands to a search."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Frames(NamedTuple):
    """One sentence's T frames, as natural-log probabilities in C-contiguous arrays.

    `tokens` holds each frame's K likeliest tokens, best first. It never holds the blank, and a
    token that must not be emitted comes last with a score below -1e8.
    """

    blank: NDArray[np.float32]  # [T]
    tokens: NDArray[np.int32]  # [T, K]
    scores: NDArray[np.float32]  # [T, K]
    source_length: int
