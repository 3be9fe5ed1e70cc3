"""Five ways to align a hypothesis to what the systems before it have built."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein
from rapidfuzz.process import cdist
from sacrebleu.metrics import lib_ter

from nmexp.combination.words import Words

MAX_REORDERED = 300
"""Longer sentences are aligned in their own order: reordering takes up to cubic time."""
SIMILARITY_WEIGHT, JUMP_POWER, INSERTION = 6.0, 2.0, 0.1

Slot = Mapping[str, float]
"""Each word's share of the votes at one place. The shares of "no word" are left out."""
Aligned = list[tuple[str, int | None]]
"""A hypothesis's words, perhaps reordered, each with its slot or None. The slots ascend."""


def _leaders(slots: Sequence[Slot]) -> Words:
    return tuple(next(iter(slot)) for slot in slots)


def by_edit_distance(words: Words, slots: Sequence[Slot]) -> Aligned:
    aligned: Aligned = []
    for tag, start, end, place, _ in Levenshtein.opcodes(words, _leaders(slots)).as_list():
        aligned += [
            (word, None if tag == "delete" else at)
            for at, word in enumerate(words[start:end], place)
        ]
    return aligned


def with_shifts(words: Words, slots: Sequence[Slot]) -> Aligned:
    """TER: move whole phrases for as long as that lowers the edit distance."""
    backbone, current, tried = list(_leaders(slots)), list(words), 0
    letters = {"equal": " ", "replace": "s", "insert": "i", "delete": "d"}

    def distance(shifted: Any) -> tuple[int, str]:
        if shifted is not current:  # Of a candidate, sacreBLEU reads only the distance.
            return Levenshtein.distance(shifted, backbone), ""
        edits = Levenshtein.opcodes(shifted, backbone).as_list()
        trace = "".join(letters[tag] * max(b - a, d - c) for tag, a, b, c, d in edits)
        return len(trace) - trace.count(" "), trace

    while tried < lib_ter._MAX_SHIFT_CANDIDATES:
        gain, shifted, tried = lib_ter._shift(current, backbone, distance, tried)
        if gain <= 0:
            break
        current = shifted
    return by_edit_distance(tuple(current), slots)


def with_reordering(words: Words, slots: Sequence[Slot]) -> Aligned:
    """Identical words take the backbone's order, and each other word follows the one before it."""
    backbone, places = _leaders(slots), dict[int, int]()
    for block in Indel.opcodes(words, backbone).as_matching_blocks():
        places |= {block.a + offset: block.b + offset for offset in range(block.size)}
    free = sorted(set(range(len(backbone))) - set(places.values()))
    keys, last = [], -1
    for at, word in enumerate(words):
        if at not in places and (same := [place for place in free if backbone[place] == word]):
            places[at] = min(same, key=lambda place: abs(place - last))
            free.remove(places[at])
        keys.append((last := places.get(at, last), at))
    return by_edit_distance(tuple(words[at] for _, at in sorted(keys)), slots)


def by_hidden_markov_model(words: Words, slots: Sequence[Slot]) -> Aligned:
    """Slots are the states. Words are likelier the more alike they are spelt, jumps the shorter."""
    if not (words and slots):
        return [(word, None) for word in words]
    voted = [(at, word, share) for at, slot in enumerate(slots) for word, share in slot.items()]
    places, choices, shares = map(list, zip(*voted, strict=True))
    similarity = cdist(
        words, choices, scorer=Indel.normalized_similarity, processor=str.lower, dtype=np.float32
    )
    votes = np.zeros((len(voted), len(slots)))
    votes[np.arange(len(voted)), places] = shares
    filled = votes.sum(0)
    emissions = np.log(np.exp(SIMILARITY_WEIGHT * (similarity**2 - 1)) @ (votes / filled))
    # A slot that few systems have filled is a short way to jump over.
    ends = np.concatenate([[0], np.cumsum(filled)])
    jumps = (1 + np.abs(ends[None, :-1] - ends[:, None])) ** -JUMP_POWER
    return _one_for_each_slot(words, _viterbi(emissions, np.log(jumps)), emissions)


def _viterbi(emissions: np.ndarray, jumps: np.ndarray) -> list[int | None]:
    """`jumps` leads from the start and from each slot to each slot. An insertion stays put."""
    scores = np.full(len(jumps), -np.inf)
    scores[0], inserted, steps = 0, np.log(INSERTION) - SIMILARITY_WEIGHT / 2, []
    for row in emissions:
        ways = scores[:, None] + jumps
        arrived, scores = ways.max(0) + row, scores + inserted
        steps.append((ways.argmax(0), arrived > scores[1:]))
        np.maximum(scores[1:], arrived, out=scores[1:])
    state, path = int(scores.argmax()), list[int | None]()
    for origins, arrives in reversed(steps):
        if state and arrives[state - 1]:
            path.append(state - 1)
            state = int(origins[state - 1])
        else:
            path.append(None)
    return path[::-1]


def _one_for_each_slot(words: Words, path: list[int | None], emissions: np.ndarray) -> Aligned:
    """The likeliest word keeps a slot. Its rivals become insertions beside it."""
    groups, last = defaultdict(list), -1
    for at, place in enumerate(path):
        groups[last := last if place is None else place].append(at)
    aligned: Aligned = []
    for place, group in sorted(groups.items()):
        rivals = [at for at in group if path[at] is not None]
        winner = max(rivals, key=emissions[:, place].__getitem__, default=None)
        aligned += [(words[at], place if at == winner else None) for at in group]
    return aligned


class Aligner(NamedTuple):
    method: Callable[[Words, Sequence[Slot]], Aligned]
    is_incremental: bool = False  # whether it sees all the votes so far, or the backbone alone

    def __call__(self, words: Words, slots: Sequence[Slot]) -> Aligned:
        is_long = max(len(words), len(slots)) > MAX_REORDERED
        return (by_edit_distance if is_long else self.method)(words, slots)


ALIGNERS = {
    "wer": Aligner(by_edit_distance),
    "ter": Aligner(with_shifts),
    "wra": Aligner(with_reordering),
    "ihmm": Aligner(by_hidden_markov_model),
    "incihmm": Aligner(by_hidden_markov_model, is_incremental=True),
}
