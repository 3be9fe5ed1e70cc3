"""A confusion network: the systems' words in slots, and a search for the best path."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from operator import itemgetter

import numpy as np

from nmexp.combination.aligners import Aligned, Aligner
from nmexp.combination.selection import Candidates
from nmexp.combination.words import ORDERS, Sentence, Spacing, Words

NO_WORD, EDGE = "", " "
BEAM = 20
PHRASE_WEIGHT, PHRASE_SHARE = 0.3, 0.4

Votes = dict[int, str]
"""One slot: the word of each system that has one there."""


def slots_of(hypotheses: Sequence[Words], order: Sequence[int], aligner: Aligner) -> list[Votes]:
    """The first system of `order` is the backbone, which sets the order of the words."""
    backbone, *others = order
    slots = anchors = [{backbone: word} for word in hypotheses[backbone]]
    for seen, system in enumerate(others, 1):
        if aligner.is_incremental:
            anchors, shares = slots, [_shares(slot, seen) for slot in slots]
        else:
            shares = [{word: 1.0} for word in hypotheses[backbone]]
        slots = _with_votes(slots, anchors, system, aligner(hypotheses[system], shares))
    return slots


def _shares(slot: Votes, systems: int) -> dict[str, float]:
    words = list(slot.values())
    return {word: words.count(word) / systems for word in words}


def _with_votes(
    slots: list[Votes], anchors: list[Votes], system: int, aligned: Aligned
) -> list[Votes]:
    """An insertion joins those of earlier systems in the same gap, if possible one of its word."""
    places = {id(slot): at for at, slot in enumerate(slots)}
    bounds = [*(places[id(anchor)] for anchor in anchors), len(slots)]
    result, passed, following = list[Votes](), 0, 0
    for word, anchor in aligned:
        if anchor is None:
            gap = range(passed, bounds[following])
            place = next((at for at in gap if word in slots[at].values()), gap[0] if gap else None)
        else:
            place, following = bounds[anchor], anchor + 1
        if place is None:
            result.append({system: word})
        else:
            slots[place][system] = word
            result += slots[passed : place + 1]
            passed = place + 1
    return result + slots[passed:]


class ConfusionNetwork:
    """For each system, a path's features count the slots in which it takes that system's side, and
    then its phrases of two to four words that the system has. The last feature is its length."""

    def __init__(
        self, hypotheses: Sequence[Sentence], order: Sequence[int], aligner: Aligner
    ) -> None:
        self._hypotheses, self._order = hypotheses, order
        systems, self._choices = range(len(hypotheses)), []
        # Sets of systems are bits, and a tie goes to the system that comes first in `order`.
        for slot in slots_of([each.words for each in hypotheses], order, aligner):
            voters: dict[str, int] = defaultdict(int)
            for system in order:
                voters[slot.get(system, NO_WORD)] |= 1 << system
            self._choices.append(dict(voters))
        self._phrases: dict[Words, int] = defaultdict(int)
        for system in systems:
            words = (EDGE, *hypotheses[system].words, EDGE)
            for size in range(2, ORDERS + 1):
                for phrase in zip(*(words[start:] for start in range(size)), strict=False):
                    self._phrases[phrase] |= 1 << system
        sets = {*self._phrases.values(), *(v for each in self._choices for v in each.values())}
        self._rows = {bits: row for row, bits in enumerate(sets)}
        self._members = np.array([[bits >> system & 1 for system in systems] for bits in sets])

    @staticmethod
    def first_weights(shares: np.ndarray) -> np.ndarray:
        """A word pays for phrases that the share PHRASE_SHARE of the votes would support."""
        length = -PHRASE_WEIGHT * PHRASE_SHARE * (ORDERS - 1)
        return np.concatenate([shares, PHRASE_WEIGHT * shares, [length]])

    def candidates(self, weights: np.ndarray) -> Candidates:
        paths = self._search(weights)
        counts = np.zeros((len(paths), 2 * len(self._rows)))
        sentences = []
        for own, link in zip(counts, paths, strict=True):
            words, rows = [], []
            while link:
                link, word, used = link
                words.append(word)
                rows += used
            own += np.bincount(rows, minlength=len(own))
            sentences.append(tuple(word for word in reversed(words) if word.strip()))
        features = (counts.reshape(len(paths), 2, -1) @ self._members).reshape(len(paths), -1)
        lengths = list(map(len, sentences))
        return Candidates(list(map(self._text, sentences)), np.column_stack([features, lengths]))

    def _search(self, weights: np.ndarray) -> list[tuple]:
        """The best paths, each a link: the path before, its last word, and the rows it scored."""
        worth = (weights[:-1].reshape(2, -1) @ self._members.T).ravel().tolist()
        rows, phrases, per_word = self._rows, self._phrases, float(weights[-1])
        steps: dict[Words, tuple[float, list[int], Words]] = {}

        def step(words: Words) -> tuple[float, list[int], Words]:
            endings = (words[start:] for start in range(len(words) - 1))
            used = [len(rows) + rows[phrases[each]] for each in endings if each in phrases]
            return per_word + sum(worth[row] for row in used), used, words[1 - ORDERS :]

        # Paths that spell the same text are merged, which a hash of that text tells.
        beam: list[tuple[float, int, Words, tuple]] = [(0.0, 0, (EDGE,), ())]
        for choices in [*self._choices, {EDGE: (1 << len(self._order)) - 1}]:
            grown: dict[int, tuple[float, int, Words, tuple]] = {}
            for word, voters in choices.items():
                votes = [rows[voters]] if word != EDGE else []
                gain = sum(worth[row] for row in votes)
                for score, text, last, link in beam:
                    used = votes
                    if word:
                        if (words := (*last, word)) not in steps:
                            steps[words] = step(words)
                        bonus, phrase_rows, last = steps[words]
                        score, text, used = score + bonus, hash((text, word)), votes + phrase_rows
                    if text not in grown or grown[text][0] < score + gain:
                        grown[text] = score + gain, text, last, (link, word, used)
            beam = sorted(grown.values(), key=itemgetter(0), reverse=True)[:BEAM]
        return [link for *_, link in beam]

    @cached_property
    def _spacing(self) -> Spacing:
        return Spacing([self._hypotheses[system] for system in self._order])

    def _text(self, words: Words) -> str:
        for system in self._order:
            if self._hypotheses[system].words == words:
                return self._hypotheses[system].text
        return self._spacing.joined(words)
