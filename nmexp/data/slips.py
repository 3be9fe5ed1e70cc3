"""Finding the stretches of a parallel corpus in which the sides have slipped apart."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nmexp.data.matching import OFFSETS, REACH, Scores, Side, match_scores, shifted
from nmexp.data.parallel import Block, ParallelTexts, UnequalLengths

LINES_AT_ONCE, LEAST_AT_ONCE, OVERLAP = 32_768, 4096, 512
FEWEST_LINES = 20
REMEDY = "Look there for a missing or an extra line."

# Evidence is in log-odds. A line gives little of it, so a few loose translations are no slip.
PROOF, MOST_OF_A_LINE, DOUBT_OF_A_LINE = 27.0, 4.0, 0.3
# A slip can begin anywhere, but only one place is the first or last line, so less proves it there.
BONUS_AT_AN_END, FEWEST_FOR_BONUS = 9.0, 2000
CLEAR_PREFERENCE, FOR_A_SWAP, AGAINST_A_SWAP, DOUBT_OF_A_SWAP = 1.0, 2.2, -1.1, 0.01

Sides = tuple[int, int]
"""The places of two texts among parallel ones."""


class Slip(NamedTuple):
    """In these rows, counted from 0, line i of one text belongs with line i + offset of another."""

    start: int
    stop: int
    offset: int  # 0 if no line nearby matches
    sides: Sides

    @property
    def rows(self) -> int:
        return self.stop - self.start

    def described(self, texts: ParallelTexts) -> str:
        ours, theirs = self.sides
        other, distance = texts.texts[theirs], abs(self.offset)
        cause = f"the lines do not match those of {other}"
        if distance:
            way = "late" if self.offset > 0 else "early"
            cause = f"each translation comes {distance} line{'s' * (distance > 1)} too {way}"
            cause += f" in {other}"
        return (
            f"The sides slip apart near {texts.place(ours, self.start)}: for about "
            f"{self.rows:,} lines, {cause}."
        )


class Survey(NamedTuple):
    lines: int
    slips: list[Slip]  # in the order of their starts


def survey(
    texts: ParallelTexts, pairs: Sequence[Sides] = ((0, 1),), blocks: Iterable[Block] | None = None
) -> Survey:
    """Count the lines, and find the slips in each of those `pairs` of texts.

    A caller that needs the lines too passes the texts' `blocks` through itself.
    """
    slips: list[Slip] = []
    lines, refusal = 0, None

    def until_one_ends() -> Iterator[Block]:
        nonlocal lines, refusal
        try:
            for block in texts.blocks() if blocks is None else blocks:
                lines += len(block[0])
                yield block
        except UnequalLengths as error:
            refusal = error

    for first, window, is_last in _windows(
        until_one_ends(), {side for pair in pairs for side in pair}
    ):
        read = {side: Side(lines) for side, lines in window.items()}
        for pair in pairs:
            evidence = _evidence(match_scores(read[pair[0]], read[pair[1]]))
            if evidence.shape[1] >= FEWEST_FOR_BONUS:
                evidence[:, 0] += BONUS_AT_AN_END * (first == 0)
                evidence[:, -1] += BONUS_AT_AN_END * is_last
            for start, stop, offset in _stretches(evidence):
                slips.append(Slip(first + start, first + stop, offset, pair))
    slips = _joined(slips)
    if refusal:
        raise UnequalLengths(" ".join([str(refusal), *(s.described(texts) for s in slips[:1])]))
    return Survey(lines, slips)


def _windows(
    blocks: Iterable[Block], sides: set[int]
) -> Iterator[tuple[int, dict[int, list[str]], bool]]:
    """Yield overlapping windows, each with its first row and whether it is the last."""
    window: dict[int, list[str]] = {side: [] for side in sides}
    first = held = 0
    for block in blocks:
        for side, lines in window.items():
            lines += block[side]
        # Enough stays behind for the last window to learn a dictionary from.
        if (held := held + len(block[0])) >= LINES_AT_ONCE + LEAST_AT_ONCE:
            yield first, {side: lines[:LINES_AT_ONCE] for side, lines in window.items()}, False
            step = LINES_AT_ONCE - OVERLAP
            window = {side: lines[step:] for side, lines in window.items()}
            first, held = first + step, held - step
    if held >= FEWEST_LINES:
        yield first, window, True


def _evidence(scores: Scores) -> Scores:
    """Return each line's evidence for each offset. That for 0 says that no near line matches."""
    # A line that suits all its neighbours, as in a sorted corpus, must count for none of them.
    of_targets = np.mean([shifted(row)[-1 - at] for at, row in enumerate(scores)], axis=0)
    scores = scores - shifted(of_targets)
    scores -= scores.mean(axis=0)
    gains = scores - (scores[REACH] + shifted(scores[REACH])) / 2
    evidence = gains.clip(-MOST_OF_A_LINE, MOST_OF_A_LINE) - DOUBT_OF_A_LINE
    # Among unrelated lines, swapping two targets helps as often as it harms.
    steps = range(1, REACH + 1)
    swaps = np.array([gains[REACH + n] + shifted(gains[REACH - n])[REACH + n] for n in steps]) / 2
    helps, harms = ((sign * swaps > CLEAR_PREFERENCE).mean(axis=0) for sign in (1, -1))
    evidence[REACH] = FOR_A_SWAP * helps + AGAINST_A_SWAP * harms - DOUBT_OF_A_SWAP
    for n in steps:  # These lines would have their translations outside the window.
        evidence[REACH - n, :n] = evidence[REACH + n, -n:] = 0
    return evidence


def _stretches(evidence: Scores) -> Iterator[tuple[int, int, int]]:
    """Yield the start, stop and offset of each stretch that is proved."""
    spans = [(0, evidence.shape[1])]
    while spans:
        low, high = spans.pop()
        sums = np.pad(evidence[:, low:high], ((0, 0), (1, 0))).cumsum(axis=1, dtype=float)
        rises = sums - np.minimum.accumulate(sums, axis=1)
        row, end = divmod(int(rises.argmax()), rises.shape[1])
        if rises[row, end] >= PROOF:
            start, stop = low + int(sums[row, :end].argmin()), low + end
            yield start, stop, OFFSETS[row]
            spans += [(low, start), (stop, high)]


def _joined(slips: Iterable[Slip]) -> list[Slip]:
    """Join the parts of a slip that several windows have seen."""
    joined: list[Slip] = []
    for slip in sorted(slips, key=lambda each: (each.sides, each.offset, each.start)):
        if joined and joined[-1][2:] == slip[2:] and slip.start <= joined[-1].stop:
            joined[-1] = joined[-1]._replace(stop=max(slip.stop, joined[-1].stop))
        else:
            joined.append(slip)
    return sorted(joined)
