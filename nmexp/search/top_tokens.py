# cython: boundscheck=False, wraparound=False, initializedcheck=False, infer_types=True
"""Each frame's best tokens, in one pass over the logits and outside the interpreter's lock.

In a LiteRT graph, top-k alone takes as long as the output layer's multiplication.
"""

from typing import Any

import cython
import numpy as np

ROUNDING = cython.declare(cython.float, 1e-3)
UNFILLED = cython.declare(cython.float, -1e9)


def top_tokens(
    logits: cython.const[cython.float][:, ::1],  # type: ignore[valid-type]
    emittable: cython.const[cython.uchar][::1],  # type: ignore[valid-type]
    blank: cython.int,
    width: cython.int,
    margin: cython.float,
) -> tuple[Any, Any]:
    """[T, C] -> tokens and logits [T, width], best first, of the classes that `emittable` marks.

    Tokens more than `margin` below a frame's best class may be left out. The lower id wins a tie,
    and places left over hold token 0 at -1e9.
    """
    if width < 1 or not 0 <= blank < emittable.shape[0] == logits.shape[1]:
        raise ValueError("top_tokens needs a width, a blank, and a mark for each class")
    token_table = np.zeros((logits.shape[0], width), np.int32)
    score_table = np.full((logits.shape[0], width), UNFILLED, np.float32)
    tokens: cython.int[:, ::1] = token_table
    scores: cython.float[:, ::1] = score_table
    with cython.nogil:
        for frame in range(logits.shape[0]):
            select(
                cython.address(logits[frame, 0]),
                cython.address(emittable[0]),
                logits.shape[1],
                cython.address(tokens[frame, 0]),
                cython.address(scores[frame, 0]),
                width - 1,
                logits[frame, blank],
                margin + ROUNDING,
            )
    return token_table, score_table


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def select(
    row: cython.p_const_float,
    emittable: cython.p_const_uchar,
    classes: cython.Py_ssize_t,
    tokens: cython.p_int,
    scores: cython.p_float,
    last: cython.int,
    blank_score: cython.float,
    margin: cython.float,
) -> cython.void:
    block: cython.int = 64  # Local, so that the compiler knows it.
    bar = max(scores[last], blank_score - margin)
    start: cython.Py_ssize_t = 0
    while start < classes:
        end = min(start + block, classes)
        if end == classes or any_above(row + start, block, bar):
            for token in range(start, end):
                if row[token] > bar and emittable[token]:
                    place = last
                    while place > 0 and scores[place - 1] < row[token]:
                        tokens[place], scores[place] = tokens[place - 1], scores[place - 1]
                        place -= 1
                    tokens[place], scores[place] = token, row[token]
                    bar = max(bar, scores[last], scores[0] - margin)
        start = end


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def any_above(values: cython.p_const_float, count: cython.int, bar: cython.float) -> cython.bint:
    # Counting has no branch, so the compiler turns it into vector instructions.
    above: cython.int = 0
    for offset in range(count):
        above += values[offset] > bar
    return above > 0
