# cython: boundscheck=False, wraparound=False, initializedcheck=False, infer_types=True
"""The number of edits in TER: shifts of phrases, and then insertions, deletions and substitutions.

The limits and the order of ties are those of sacreBLEU, so the counts are too. Time and memory are
linear in the length, since only a band around the diagonal is searched.
"""

from collections.abc import Sequence
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import ceil

LONGEST_PHRASE = cython.declare(cython.int, 10)
FARTHEST_SHIFT = cython.declare(cython.int, 50)
BAND = cython.declare(cython.int, 25)
MOST_TRIALS = cython.declare(cython.int, 1000)
UNREACHED = cython.declare(cython.int, 1 << 29)


def count_edits(hypothesis: Sequence[str], reference: Sequence[str]) -> int:
    if not (hypothesis and reference):
        return max(len(hypothesis), len(reference))
    numbers = {word: number for number, word in enumerate([*hypothesis, *reference])}
    sides = (
        np.array([numbers[word] for word in side], np.intc) for side in (hypothesis, reference)
    )
    editor, shifts = Editor(*sides), 0
    while editor.shift():
        shifts += 1
    return shifts + editor.distance(editor.words)


@cython.final
@cython.cclass
class Editor:
    words = cython.declare(cython.int[::1], visibility="readonly")  # the hypothesis, as shifted
    goal: cython.int[::1]
    trial: cython.int[::1]
    trials: cython.int
    # Row i of `costs` is for the first i words, and holds the columns from `first[i]` to `end[i]`.
    costs: cython.int[:, ::1]
    first: cython.int[::1]
    end: cython.int[::1]
    # From the cheapest path: the word at each place of the goal, and the errors up to each place.
    partner: cython.int[::1]
    word_errors: cython.int[::1]
    goal_errors: cython.int[::1]

    def __init__(self, words: Any, goal: Any) -> None:
        self.words, self.goal, self.trial = words, goal, np.empty_like(words)
        ratio = len(goal) / len(words)
        band = int(ceil(ratio / 2 + BAND)) if ratio / 2 > BAND else BAND
        diagonal = np.floor(np.arange(len(words) + 1) * ratio).astype(np.intc)
        first, end = np.maximum(diagonal - band, 0), np.minimum(diagonal + band, len(goal) + 1)
        end[len(words)] = len(goal) + 1
        self.first, self.end = first.astype(np.intc), end.astype(np.intc)
        self.costs = np.empty((len(words) + 1, (end - first).max()), np.intc)
        self.partner = np.empty(len(goal), np.intc)
        self.word_errors = np.zeros(len(words) + 1, np.intc)
        self.goal_errors = np.zeros(len(goal) + 1, np.intc)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def cost(self, row: cython.int, column: cython.int) -> cython.int:
        if row == 0:
            return column if column >= 0 else UNREACHED
        is_inside = self.first[row] <= column < self.end[row]
        return self.costs[row, column - self.first[row]] if is_inside else UNREACHED

    @cython.ccall
    def distance(self, words: cython.int[::1]) -> cython.int:
        row: cython.int
        column: cython.int
        for row in range(1, words.shape[0] + 1):
            before: cython.int = UNREACHED
            for column in range(self.first[row], self.end[row]):
                before = min(before, self.cost(row - 1, column)) + 1
                if column > 0:
                    differs = words[row - 1] != self.goal[column - 1]
                    before = min(before, self.cost(row - 1, column - 1) + differs)
                self.costs[row, column - self.first[row]] = before
        return self.cost(words.shape[0], self.goal.shape[0])

    @cython.cfunc
    def trace(self) -> cython.void:
        """Follow the cheapest path back. A substitution wins a tie, and then a surplus word."""
        row: cython.int = self.words.shape[0]
        column: cython.int = self.goal.shape[0]
        while row > 0 or column > 0:
            here = self.cost(row, column)
            differs = row == 0 or column == 0 or self.words[row - 1] != self.goal[column - 1]
            is_pair = row > 0 and column > 0 and self.cost(row - 1, column - 1) + differs == here
            is_surplus = not is_pair and row > 0 and self.cost(row - 1, column) + 1 == here
            if not is_surplus:
                self.partner[column - 1] = row - 1
                self.goal_errors[column] = differs or not is_pair
                column -= 1
            if is_pair or is_surplus:
                self.word_errors[row] = differs or not is_pair
                row -= 1
        for row in range(self.words.shape[0]):
            self.word_errors[row + 1] += self.word_errors[row]
        for column in range(self.goal.shape[0]):
            self.goal_errors[column + 1] += self.goal_errors[column]

    def shift(self) -> bool:
        """Make the shift that saves the most edits, and return whether there was one."""
        before = self.distance(self.words)
        self.trace()
        words, goal = self.words.shape[0], self.goal.shape[0]
        best: Any = (0, 0, 0, 0)
        start: cython.int
        match: cython.int
        length: cython.int
        for start in range(words):
            for match in range(
                max(start - FARTHEST_SHIFT, 0), min(start + FARTHEST_SHIFT + 1, goal)
            ):
                for length in range(1, min(LONGEST_PHRASE, words - start, goal - match) + 1):
                    if self.words[start + length - 1] != self.goal[match + length - 1]:
                        break
                    if self.may_help(start, match, length):
                        for place in self.places(match, length):
                            self.move(start, length, place)
                            gain = before - self.distance(self.trial)
                            best = max(best, (gain, length, -start, -place))
                            self.trials += 1
                        if self.trials >= MOST_TRIALS:
                            return False
        if best[0] <= 0:
            return False
        self.move(-best[2], best[1], -best[3])
        self.words, self.trial = self.trial, self.words
        return True

    @cython.cfunc
    def may_help(self, start: cython.int, match: cython.int, length: cython.int) -> cython.bint:
        """The phrase must be wrong where it is, and lacking where it would go."""
        return (
            self.word_errors[start + length] > self.word_errors[start]
            and self.goal_errors[match + length] > self.goal_errors[match]
            and not start <= self.partner[match] < start + length
        )

    def places(self, match: cython.int, length: cython.int) -> dict[int, None]:
        """Return the words before which a phrase that matches the goal there might go."""
        ends = range(match - 1, match + length)
        return dict.fromkeys([self.partner[at] + 1 if at >= 0 else 0 for at in ends])

    @cython.cfunc
    def move(self, start: cython.int, length: cython.int, place: cython.int) -> cython.void:
        """Write the words to `trial`, with one phrase moved before the word at `place`."""
        count = self.words.shape[0]
        goes_to = min(place - length if place > start + length else place, count - length)
        for at in range(count):
            if goes_to <= at < goes_to + length:
                self.trial[at] = self.words[start + at - goes_to]
            else:
                rest = at if at < goes_to else at - length  # among the words outside the phrase
                self.trial[at] = self.words[rest if rest < start else rest + length]
