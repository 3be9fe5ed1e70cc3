"""Putting slots and marks back into a sentence's translation.

To find the translation of some source words, the model scores its own output twice: once reading
only those words, and once reading all the others. The output words that score better in the first
case belong to them. This needs nothing but scores, so it works for any model.
"""

import html
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nmexp.text.capitals import Acronym
from nmexp.text.checking import StandIns, Verdict, in_source_order
from nmexp.text.glossary import Term
from nmexp.text.model import Candidate
from nmexp.text.numbers import Number
from nmexp.text.output import Piece, TokenPlaces, pieces_of, separate, words_of
from nmexp.text.parsing import Entity
from nmexp.text.units import Mark, Range, Role, Sentence, Slot, Unit, touch

MARGIN = 1.5  # nats by which a word must prefer a span, so that articles stay outside it
LARGEST_GAIN = 8.0  # No single word outweighs several others.
SMALLEST_LOSS = 3.0  # nats that a word must lose without a slot to be overwritten by it
SURE = -0.7  # the mean log-probability of tokens that the model has not guessed
CERTAIN = 1000.0


class Probed(NamedTuple):
    """The scores of a translation's tokens, given three versions of its source."""

    whole: np.ndarray
    only: np.ndarray  # with nothing but some run of units
    without: np.ndarray  # with everything but that run


@dataclass(eq=False)
class Span:
    """Units of the source with the marks around them, or the place of a single mark."""

    first: int  # of `Sentence.read`
    end: int
    opening: Mark | None = None
    closing: Mark | None = None
    children: list["Span"] = field(default_factory=list)
    points: list[tuple[int, Mark]] = field(default_factory=list)  # each before that unit

    def descendants(self) -> Iterator["Span"]:
        waiting = [self]
        while waiting:
            yield (span := waiting.pop())
            waiting += span.children


def tree_of(sentence: Sentence) -> Span:
    """A mark whose partner is missing, or stands in another sentence, is a point."""
    marks = {unit for unit in sentence.units if isinstance(unit, Mark)}
    stack, count = [Span(0, len(sentence.read))], 0
    for unit in sentence.units:
        if not isinstance(unit, Mark):
            count += 1
        elif unit.partner not in marks:
            stack[-1].points.append((count, unit))
        elif unit.role is Role.OPENS:
            stack.append(Span(count, count, unit, unit.partner))
        else:
            span = stack.pop()
            span.end = count
            _widen_to_words(span, sentence.read)
            stack[-1].children.append(span)
    return stack[0]


def _widen_to_words(span: Span, units: Sequence[Unit]) -> None:
    """Marks around part of a word go around the translation of the whole word."""

    def is_inside_word(at: int) -> bool:
        is_glued = 0 < at < len(units) and not units[at].gap and units[at - 1].end < units[at].start
        return is_glued and touch(units[at - 1].text, units[at].text) and units[at].text.islower()

    if span.first < span.end and span.opening and span.closing:
        span.first -= is_inside_word(span.first) and not span.opening.gap
        span.end += is_inside_word(span.end) and units[span.end].start == span.closing.end


class Draft:
    """One translation of one sentence, on its way from the model's text to the user's."""

    def __init__(
        self, sentence: Sentence, stand_ins: StandIns, candidate: Candidate, verdict: Verdict
    ) -> None:
        self.sentence, self.stand_ins, self.candidate = sentence, stand_ins, candidate
        self._verdict, self._tree = verdict, tree_of(sentence)
        self._read = sentence.read
        self._words = [at for at, unit in enumerate(self._read) if unit.is_word]
        self._scores: Mapping[Range, Probed] = {}
        self.places = TokenPlaces([])
        self.pieces: list[Piece] = []
        self.unplaced: list[Slot] = []  # those for which no word of the model was found

    def probes(self) -> dict[Range, tuple[str, str]]:
        """For each run of units that must be found: the source with only it, and without it."""
        wanted: list[Range | None] = [*self.sentence.shouted]
        for slot in self._verdict.missing:
            at = self._read.index(slot)
            wanted += (at, at + 1), self._neighbour(at, Role.CLOSES)
        for span in self._tree.descendants():
            wanted.append((span.first, span.end))
            if not self._words_in((span.first, span.end)):
                wanted.append(self._neighbour(span.first, Role.CLOSES))
            wanted += (self._neighbour(at, mark.role) for at, mark in span.points)
        probes = {}
        for run in filter(None, dict.fromkeys(wanted)):
            words = self._words_in(run)
            if len(words) < len(self._words) and any(w not in self._verdict.found for w in words):
                inside = set(self._read[run[0] : run[1]])
                sides = inside, set(self._read) - inside
                only, without = (self.sentence.source(self.stand_ins, each) for each in sides)
                if only and without:
                    probes[run] = only, without
        return probes

    def finish(self, places: TokenPlaces, scores: Mapping[Range, Probed]) -> None:
        self.places, self._scores = places, scores
        self._restore_slots()
        if self.sentence.is_label and self.pieces[1:] and self.pieces[-1].text in ".。":
            self.pieces.pop()
        for run in self.sentence.shouted:
            words = list(words_of(self.pieces))
            is_whole = len(self._words_in(run)) == len(self._words)
            if is_whole or max(self._word_gains(run, words, is_alone=False), default=0) > 0:
                start, end = self._interval(run, (0, len(self.pieces)))
                for piece in self.pieces[start:end]:
                    is_spelt = isinstance(piece.slot, Number) and piece.text.islower()
                    if piece.slot is None or isinstance(piece.slot, Term) or is_spelt:
                        piece.text = piece.text.upper()
        if not self.pieces:
            self.pieces = [Piece("", "")]
        self._place_marks()

    @property
    def missing(self) -> list[Slot]:
        return self._verdict.missing

    @property
    def source(self) -> str:
        return self.sentence.source(self.stand_ins)

    @property
    def text(self) -> str:
        return "".join(f"{p.gap}{p.before}{p.text}{p.after}" for p in self.pieces)

    def _words_in(self, run: Range) -> list[Unit]:
        return [unit for unit in self._read[run[0] : run[1]] if unit.is_word]

    def _neighbour(self, at: int, role: Role) -> Range | None:
        """Return the word that a point before unit `at` clings to, unless it is at an edge."""
        before = [place for place in self._words if place < at]
        if not 0 < len(before) < len(self._words):
            return None
        place = self._words[len(before)] if role is Role.OPENS else before[-1]
        return place, place + 1

    # Slots

    def _restore_slots(self) -> None:
        found, strays = self._verdict.found, self._verdict.strays
        whole = [(each, slot) for slot, ranges in found.items() for each in ranges]
        self.pieces = pieces_of(self.candidate.text, [*whole, *((each, None) for each in strays)])
        for piece in self.pieces:
            if piece.slot in self.stand_ins or isinstance(piece.slot, Entity):
                piece.text, piece.is_carried = piece.slot.required, True  # type: ignore[union-attr]
        for at, slot in enumerate(self._read):
            if isinstance(slot, Slot) and slot not in found:
                self._put_back(slot, at)
        for start, end in reversed(list(words_of(self.pieces))):
            word = self.pieces[start:end]
            if made_up := [p for p in word if p.range in strays and not p.is_carried]:
                kept = [p for p in word if p not in made_up] if any(p.slot for p in word) else []
                self._replace(start, end, kept)
        self.pieces = [p for p in self.pieces if p.is_carried or p.range not in strays]
        carried = [piece for piece in self.pieces if piece.is_carried and piece.slot]
        order = in_source_order([p.slot for p in carried], self.sentence.slots)  # type: ignore[misc]
        for piece in (each for each in carried if each.slot in order):
            piece.slot = order[piece.slot]  # type: ignore[index]
            piece.text = piece.slot.required
        separate(self.pieces)
        self._spell_terms()

    def _put_back(self, slot: Slot, at: int) -> None:
        """Write the slot over what the model made of it, or else after the word before it."""
        new = Piece(slot.required, " ", slot=slot, is_carried=True)
        words = list(words_of(self.pieces))
        start, end, total = _best_run(self._word_gains((at, at + 1), words, is_alone=True))
        if total <= 0 and (at, at + 1) in self._scores:
            start, end, total = self._most_dependent(self._scores[at, at + 1], words)
        if len(self._words) == 1:
            start, end, total = 0, len(words), len(words)
        if total > 0:
            start, end = words[start][0], words[end - 1][1]
            if isinstance(slot, Acronym) and self._is_translation(self.pieces[start:end], at):
                return
            new.range = self.pieces[start].range[0], self.pieces[end - 1].range[1]
        else:
            self.unplaced.append(slot)
            is_last = words and at == self._words[-1]
            start = end = (
                words[-1][1] if is_last else self._point(at, Role.CLOSES, (0, len(self.pieces)))
            )
        if start < end:
            self._replace(start, end, [new])
        else:
            new.gap = " " * (start > 0 and _has_spaces(self.pieces[start - 1].text))
            self.pieces.insert(start, new)

    def _is_translation(self, pieces: Sequence[Piece], at: int) -> bool:
        """Return whether the model is sure of a real word, as of "Geldautomat" for ATM."""
        scores, text = self._scores.get((at, at + 1)), "".join(piece.text for piece in pieces)
        is_word = len(text) > len(self._read[at].text) + 2 and text[1:].islower()
        return is_word and scores is not None and scores.whole[self.places.of(pieces)].mean() > SURE

    def _most_dependent(self, scores: Probed, words: Sequence[Range]) -> tuple[int, int, float]:
        """Return the word that loses most without the slot, though it may need other words too."""
        losses = [
            (scores.whole - scores.without)[self.places.of(word)].max(initial=0)
            * (not any(piece.slot for piece in word))
            for word in (self.pieces[start:end] for start, end in words)
        ]
        at = int(np.argmax([*losses, 0]))
        return at, at + 1, max(losses, default=0) - SMALLEST_LOSS

    def _spell_terms(self) -> None:
        """Give each term the glossary's case, unless it begins the sentence or is in a compound."""
        for at, piece in enumerate(self.pieces):
            after = "".join(each.text for each in self.pieces[at + 1 : at + 2] if not each.gap)
            is_tail = at > 0 and not piece.gap and touch(self.pieces[at - 1].text, piece.text)
            is_inside = is_tail or (len(after) > 2 and touch(piece.text, after))
            if isinstance(term := piece.slot, Term) and not is_inside:
                piece.text = term.required
                if at == 0 and piece.text.islower() and not term.text.islower():
                    piece.text = piece.text[0].upper() + piece.text[1:]

    def _replace(self, start: int, end: int, new: list[Piece]) -> None:
        if new:
            new[0].gap = self.pieces[start].gap
        elif end < len(self.pieces) and self.pieces[end].is_word:
            self.pieces[end].gap = self.pieces[start].gap
        self.pieces[start:end] = new

    # Finding the translation of a run of units

    def _word_gains(self, run: Range, words: Sequence[Range], *, is_alone: bool) -> list[float]:
        """If `is_alone`, the run is to be overwritten, so it must not take another slot along."""
        inside, scores = self._words_in(run), self._scores.get(run)
        gains = []
        for start, end in words:
            word = self.pieces[start:end]
            if slots := [piece.slot for piece in word if piece.slot]:
                is_inside = any(slot in inside for slot in slots)
                gains.append(CERTAIN if is_inside else -CERTAIN if is_alone else -LARGEST_GAIN)
            elif scores is None:
                gains.append(-MARGIN)
            else:
                gain = float((scores.only - scores.without)[self.places.of(word)].sum()) - MARGIN
                gains.append(min(max(gain, -LARGEST_GAIN), LARGEST_GAIN) + gain / CERTAIN)
        return gains

    def _interval(self, run: Range, within: Range) -> Range:
        """Return the pieces that translate a run of units, among those `within` a range."""
        low, high = within
        words = [(low + a, low + b) for a, b in words_of(self.pieces[low:high])]
        inside = self._words_in(run)
        if not (words and inside):
            return high, high
        if len(inside) == len(self._words):
            start, end = words[0][0], words[-1][1]
        else:
            first, after, total = _best_run(gains := self._word_gains(run, words, is_alone=False))
            if total <= 0:  # It has no translation of its own, so its place in the sentence counts.
                place = (run[0] + run[1]) / 2 / len(self._read) * len(self.pieces)
                first = int(
                    np.argmax(
                        [g - abs(w[0] + 0.5 - place) for g, w in zip(gains, words, strict=True)]
                    )
                )
                after = first + 1
            start, end = words[first][0], words[after - 1][1]
        # Punctuation is inside the marks where it was so in the source.
        while not self._read[run[0]].is_word and start > low and self._clings(start, start - 1):
            start -= 1
        while not self._read[run[1] - 1].is_word and end < high and self._clings(end, end):
            end += 1
        return (low if run[0] == 0 and len(inside) == len(self._words) else start), end

    def _clings(self, joint: int, at: int) -> bool:
        return not (self.pieces[joint].gap or self.pieces[at].is_word)

    def _point(self, at: int, role: Role, within: Range) -> int:
        """Return the piece before which to put what stood before unit `at`."""
        low, high = within
        words = [(low + a, low + b) for a, b in words_of(self.pieces[low:high])]
        if at == len(self._read) or not words:
            return high
        if at <= self._words[0]:
            return low if at == 0 else words[0][0]
        if (word := self._neighbour(at, role)) is None:
            return words[-1][1]
        start, end = self._interval(word, within)
        if role is Role.OPENS:
            return start
        while at > word[1] and end < high and self._clings(end, end):
            end += 1
        return end

    # Marks

    def _place_marks(self) -> None:
        """Children go within their parent and beside each other, so the pairs stay nested."""
        inserted: list[tuple[int, Mark]] = []
        waiting: list[tuple[Span, Range] | tuple[int, Mark]] = [(self._tree, (0, len(self.pieces)))]
        while waiting:
            what, where = waiting.pop()
            if isinstance(what, Span):
                assert isinstance(where, tuple)
                waiting += reversed(self._contents(what, where))
            else:
                assert isinstance(where, Mark)
                inserted.append((what, where))
        self._write(inserted)

    def _contents(self, span: Span, within: Range) -> list[tuple[Span, Range] | tuple[int, Mark]]:
        """Return the span's marks and children with their places, in the order of the output."""
        free, placed = [within], list[tuple[Range, int, Span | Mark]]()
        for child in sorted(
            span.children, key=lambda each: not self._words_in((each.first, each.end))
        ):
            run = child.first, child.end
            if not self._words_in(run):
                start = end = self._outside(self._point(child.first, Role.CLOSES, within), free)
            else:
                is_all = run == (span.first, span.end) and free == [within]
                start, end = within if is_all else self._among(run, within, free)
                home = next(each for each in free if each[0] <= start and end <= each[1])
                free[(at := free.index(home)) : at + 1] = (home[0], start), (end, home[1])
            placed.append(((start, end), child.opening.start, child))  # type: ignore[union-attr]
        points = (
            within[0]
            if at == span.first
            else within[1]
            if at == span.end
            else self._outside(self._point(at, mark.role, within), free)
            for at, mark in span.points
        )
        # Points keep their order, since their partners may stand in other sentences.
        for place, (_, mark) in zip(sorted(points), span.points, strict=True):
            placed.append(((place, place), mark.start, mark))
        contents: list[tuple[Span, Range] | tuple[int, Mark]] = [
            (item, where) if isinstance(item, Span) else (where[0], item)
            for where, _, item in sorted(placed, key=lambda each: each[:2])
        ]
        if span.opening and span.closing:
            return [(within[0], span.opening), *contents, (within[1], span.closing)]
        return contents

    def _among(self, run: Range, within: Range, free: Sequence[Range]) -> Range:
        """Return the run's interval, or as much of it as no sibling has taken."""
        start, end = self._interval(run, within)
        shared = [(max(start, low), min(end, high)) for low, high in free]
        start, end = max(shared, key=lambda each: each[1] - each[0])
        return (start, end) if start < end else (self._outside(end, free),) * 2

    def _outside(self, place: int, free: Sequence[Range]) -> int:
        nearest = (min(max(place, low), high) for low, high in free)
        return min(nearest, key=lambda each: (abs(each - place), -each))

    def _write(self, inserted: Sequence[tuple[int, Mark]]) -> None:
        """Marks that meet between two words stand before the space until one of them opens."""
        units = self.sentence.units
        gap_after = {unit: following.gap for unit, following in zip(units, units[1:], strict=False)}
        for place, mark in inserted:
            before, after = mark.gap * (mark is not units[0]), gap_after.get(mark, "")
            if mark.name and mark.name != "/":
                before = after = ""
            piece = self.pieces[place] if place < len(self.pieces) else None
            if piece and (place == 0 or piece.before or mark.role is Role.OPENS):
                piece.before += mark.text + after
            else:
                self.pieces[place - 1].after += before + mark.text
                if piece and not after and html.unescape(mark.text).isspace():
                    piece.gap = ""


def _has_spaces(text: str) -> bool:
    return touch(text, "a") or text[-1:].isascii()


def _best_run(gains: Sequence[float]) -> tuple[int, int, float]:
    """Return the start, the end and the sum of the run with the highest sum."""
    best, start, total = (0, 0, -np.inf), 0, 0.0
    for at, gain in enumerate(gains):
        if total <= 0:
            start, total = at, 0.0
        total += gain
        if total > best[2]:
            best = start, at + 1, total
    return best
