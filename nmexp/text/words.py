"""Each output word's confidence, and the source word that it comes from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nmexp.text.output import words_of
from nmexp.text.restoring import Draft
from nmexp.text.units import Unit


class Word(NamedTuple):
    """A word of a translation. Offsets count characters, and an end is not part of its range."""

    text: str
    start: int
    end: int
    confidence: float  # from 0 to 1
    source: str  # the source word that it depends on most
    source_start: int
    source_end: int


class Aligned(NamedTuple):
    """The translation of a line, with its words."""

    text: str
    words: list[Word]


class Link(NamedTuple):
    start: int  # in the sentence's translation
    end: int
    confidence: float
    unit: Unit


def probes(draft: Draft) -> list[str]:
    """Return the whole source, and then the source without each of its words in turn."""
    sentence, whole = draft.sentence, draft.source
    others = ({*sentence.read} - {unit} for unit in sentence.read if unit.is_word)
    return [whole, *(sentence.source(draft.stand_ins, kept) or whole for kept in others)]


def links(draft: Draft, scores: Sequence[np.ndarray]) -> Iterator[Link]:
    """A word comes from the source word without which one of its tokens loses most."""
    sources = [unit for unit in draft.sentence.read if unit.is_word]
    whole, losses = scores[0], scores[0] - np.array(scores[1:])  # [U], [words, U]
    starts, position = [], 0
    for piece in draft.pieces:
        starts.append(position + len(piece.gap) + len(piece.before))
        position = starts[-1] + len(piece.text) + len(piece.after)
    for first, end in words_of(draft.pieces):
        word = draft.pieces[first:end]
        own = draft.places.of([piece for piece in word if not piece.is_carried])
        slot = next((piece.slot for piece in word if piece.slot), None)
        unit = slot or sources[int(losses[:, own].max(axis=1, initial=-np.inf).argmax())]
        confidence = float(np.exp(whole[own].sum()))
        yield Link(starts[first], starts[end - 1] + len(word[-1].text), confidence, unit)
