"""Checking a translation against the slots of its sentence, and choosing stand-ins for them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import regex

from nmexp.text.alphabet import Alphabet
from nmexp.text.capitals import Acronym
from nmexp.text.numbers import Number, NumberFormat, numbers_in
from nmexp.text.parsing import Entity, Placeholder
from nmexp.text.units import Address, Range, Sentence, Slot, occurrences

# Names that most languages in the Latin script spell alike, and numbers that none spells out.
NAMES = ("John", "David", "Martin", "Anna", "Peter", "Maria", "Daniel", "Laura", "Tom", "Paul")
NUMBERS = tuple(map(str, dict.fromkeys([25, 14, 23, 16, 13, 24, 17, 21, *range(26, 100)])))
ATTEMPTS = 3

StandIns = Mapping[Slot, str]


@dataclass
class Verdict:
    """Where a translation has each slot, which it lacks, and what it has made up."""

    found: dict[Slot, Sequence[Range]] = field(default_factory=dict)
    missing: list[Slot] = field(default_factory=list)
    strays: list[Range] = field(default_factory=list)
    never_ends: bool = False  # whether a stand-in has sent the model into a loop

    @property
    def faults(self) -> int:
        return len(self.missing) + len(self.strays) + 2 * self.never_ends

    @property
    def needs_retry(self) -> bool:
        """Writing over a short acronym mends it as well as a second search would, and sooner."""
        short = (isinstance(slot, Acronym) and len(slot.text) < 5 for slot in self.missing)
        return self.faults > sum(short)


@dataclass(frozen=True)
class Checker:
    source_alphabet: Alphabet
    target_alphabet: Alphabet
    source_format: NumberFormat

    def stand_ins(self, sentence: Sentence, attempt: int, failed: Collection[Slot]) -> StandIns:
        """Choose a stand-in for each slot that needs one, and for each that the model garbled.

        Later attempts choose others. A slot for which none is left is hidden from the model.
        """
        slots = [
            slot
            for slot in sentence.slots
            if not slot.text or (slot in failed and not isinstance(slot, Entity))
        ]
        source = sentence.source({}) if slots else ""
        names, numbers = (self._usable(each, attempt, source) for each in (NAMES, NUMBERS))
        chosen = {}
        for slot in slots:
            # A number stays a number, since the words around it depend on that.
            is_numeric = isinstance(slot, Number) or slot.is_numeric != (attempt % 3 == 2)
            first, second = (numbers, names) if is_numeric else (names, numbers)
            chosen[slot] = next(first, None) or next(second, "")
        return chosen

    def _usable(self, words: Sequence[str], attempt: int, source: str) -> Iterator[str]:
        for word in (*words[attempt:], *words[:attempt]):
            alphabets = self.source_alphabet, self.target_alphabet
            if word not in source and all(each.reads(word) for each in alphabets):
                yield word

    def verdict(self, sentence: Sentence, stand_ins: StandIns, translation: str) -> Verdict:
        verdict, taken = Verdict(), bytearray(len(translation))

        def is_free(ranges: Sequence[Range]) -> bool:
            return not any(1 in taken[start:end] for start, end in ranges)

        # The longest go first, so that the 10 of "Windows 10" is not taken for another 10.
        for slot in sorted(sentence.slots, key=lambda s: (s not in stand_ins, -len(s.required))):
            if slot in stand_ins:
                ways: Sequence[Sequence[Range]] = _copies(stand_ins[slot], translation)
                if isinstance(slot, Address):  # It takes the place of a name's ending too.
                    ways = [[(a, b + (translation[b : b + 1] == "s"))] for ((a, b),) in ways]
            else:
                ways = slot.candidates(translation)
            if (ranges := next(filter(is_free, ways), None)) is None:
                verdict.missing.append(slot)
                continue
            verdict.found[slot] = ranges
            for start, end in ranges:
                taken[start:end] = b"\1" * (end - start)

        extras = [r for name in stand_ins.values() for (r,) in _copies(name, translation)]
        source = sentence.source(stand_ins)
        if regex.search(r"\d", source):
            extras += (
                (start, end)
                for start, end in numbers_in(translation)
                if is_free([(start, end)])
                and not any(self.source_format.spelt(translation[start:end], source))
            )
        verdict.strays = sorted({each for each in extras if is_free([each])})
        return verdict


def _copies(stand_in: str, translation: str) -> list[list[Range]]:
    if stand_in.isdecimal():
        numbers = set(numbers_in(translation))
        return [[each] for each in occurrences(stand_in, translation) if each in numbers]
    return [[each] for each in occurrences(stand_in, translation, endings="s")] if stand_in else []


def in_source_order(slots: Sequence[Slot], source: Sequence[Slot]) -> dict[Slot, Slot]:
    """Return which placeholder to write for each positional one among a translation's `slots`."""

    def positional(some: Sequence[Slot]) -> list[Slot]:
        return [slot for slot in some if isinstance(slot, Placeholder) and slot.is_positional]

    return dict(zip(positional(slots), positional(source), strict=True))
