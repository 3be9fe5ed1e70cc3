# cython: boundscheck=False, wraparound=False, infer_types=True
"""The likeliest way for a sentence's frames to spell a given reference (CTC Viterbi)."""

from typing import NamedTuple

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY
from numpy.typing import NDArray

IMPOSSIBLE_BELOW = -1e8


class Alignment(NamedTuple):
    """The state of one derivation after each of T frames."""

    lengths: list[int]  # tokens emitted
    is_blank: list[bool]
    log_probabilities: list[float]


def align(
    blank: NDArray[np.float32], reference: NDArray[np.int32], reference_scores: NDArray[np.float32]
) -> Alignment | None:
    """Align U tokens, given `blank` [T] and their scores [T, U]. None if they do not fit."""
    frame_count, length = len(blank), len(reference)
    # Odd states are the reference's tokens, even states the blanks around them.
    emissions = np.empty((frame_count, 2 * length + 1))
    emissions[:, 0::2] = np.reshape(blank, (frame_count, 1))
    emissions[:, 1::2] = reference_scores
    may_skip_blank = np.zeros(2 * length + 1, np.uint8)
    may_skip_blank[3::2] = np.diff(reference) != 0
    best, moves = _best_paths(emissions, may_skip_blank)

    state = 2 * length
    if length and best[frame_count, state - 1] > best[frame_count, state]:
        state -= 1
    if not best[frame_count, state] > IMPOSSIBLE_BELOW:
        return None
    states = np.empty(frame_count, np.intp)
    for frame in reversed(range(frame_count)):
        states[frame] = state
        state -= int(moves[frame, state])
    return Alignment(
        lengths=((states + 1) // 2).tolist(),
        is_blank=(states % 2 == 0).tolist(),
        log_probabilities=best[np.arange(1, frame_count + 1), states].tolist(),
    )


def scores_in_order(scores: NDArray[np.float32]) -> NDArray[np.float64]:
    """Give each of U tokens a frame, in order, and return their scores there. `scores` is [T, U].

    Several tokens may share a frame, so this also works for a source that is too short for them.
    """
    given = cython.declare(cython.double[:, ::1], np.array(scores.T, float, order="C"))
    best = cython.declare(cython.double[:, ::1], np.array(given))  # the sum up to a token's frame
    for token in range(1, best.shape[0]):
        earlier: cython.double = -INFINITY
        for frame in range(best.shape[1]):
            earlier = max(earlier, best[token - 1, frame])
            best[token, frame] += earlier
    chosen, last = np.empty(best.shape[0]), cython.declare(cython.Py_ssize_t, best.shape[1] - 1)
    for token in range(best.shape[0] - 1, -1, -1):
        for frame in range(last, -1, -1):
            if best[token, frame] > best[token, last]:
                last = frame
        chosen[token] = given[token, last]
    return chosen


def _best_paths(emissions: NDArray, may_skip_blank: NDArray) -> tuple[NDArray, NDArray]:
    """The best score of each state after 0..T frames, and how many states each frame moved on."""
    frame_count, state_count = emissions.shape
    emitted = cython.declare(cython.double[:, ::1], emissions)
    may_skip = cython.declare(cython.uchar[::1], may_skip_blank)
    best = cython.declare(cython.double[:, ::1], np.full((frame_count + 1, state_count), -np.inf))
    moves = cython.declare(cython.uchar[:, ::1], np.zeros((frame_count, state_count), np.uint8))
    best[0, 0] = 0
    for frame in range(emitted.shape[0]):
        for state in range(emitted.shape[1]):
            move: cython.uchar = 0
            if state > 0 and best[frame, state - 1] > best[frame, state]:
                move = 1
            if may_skip[state] and best[frame, state - 2] > best[frame, state - move]:
                move = 2
            best[frame + 1, state] = best[frame, state - move] + emitted[frame, state]
            moves[frame, state] = move
    return np.asarray(best), np.asarray(moves)
