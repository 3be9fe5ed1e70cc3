"""The pieces that a line is parsed into, and a sentence made of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import regex

from nmexp.scripts import LETTER

SPACED_LETTER = regex.compile(rf"[{LETTER}\d]", regex.V1)
"""Two words need a space between them if the characters that meet are both of this kind."""

Range = tuple[int, int]


@dataclass(eq=False, slots=True)
class Unit:
    """A word or a punctuation mark."""

    text: str  # as the model reads it
    start: int  # where it stands in the line
    end: int
    gap: str  # the white space before it

    @property
    def is_word(self) -> bool:
        """Whether it is more than punctuation."""
        return self.text[:1].isalnum()

    @property
    def is_translated(self) -> bool:
        """Whether it gives a model anything to do."""
        return self.is_word


class Role(Enum):
    OPENS = auto()  # It belongs before a word, as <b> does.
    CLOSES = auto()  # It belongs after a word, as </b> and an emoji do.
    BREAKS = auto()  # No sentence runs across it, as with <p> or a tab.


@dataclass(eq=False, slots=True)
class Mark(Unit):
    """Markup or a symbol that the model never sees. Its text is written as it is."""

    role: Role = Role.CLOSES
    name: str = ""  # equal for two marks that can form a pair
    partner: "Mark | None" = None

    @property
    def is_word(self) -> bool:
        return False


@dataclass(eq=False, slots=True)
class Slot(Unit):
    """A stretch of the source that must appear in the translation as `required`.

    The model reads `text` in its place. If that is empty, the model reads a stand-in: a common
    name or number, which is then exchanged for `required`.
    """

    required: str = ""

    @property
    def is_word(self) -> bool:
        return True

    @property
    def is_translated(self) -> bool:
        return False

    @property
    def is_numeric(self) -> bool:
        """Whether a number makes a better stand-in than a name."""
        return False

    def candidates(self, translation: str) -> Sequence[Sequence[Range]]:
        """Return each way in which the translation already satisfies this slot."""
        return [[found] for found in occurrences(self.required, translation)]


class Address(Slot):
    """A URL, a path or code, which a letter or a hyphen beside it would change."""

    __slots__ = ()


def occurrences(text: str, within: str, endings: Collection[str] = ()) -> list[Range]:
    """Return where `text` stands as a word of its own, or with one of the `endings`."""
    found, start = [], within.find(text)
    while start >= 0:
        end = start + len(text)
        after = end + (within[end : end + 1] in endings)
        if not (touch(within[start - 1 : start], text) or touch(text, within[after : after + 1])):
            found.append((start, end))
        start = within.find(text, end)
    return found


def touch(left: str, right: str) -> bool:
    """Return whether two texts would run into one word if nothing stood between them."""
    return bool(SPACED_LETTER.match(left[-1:]) and SPACED_LETTER.match(right[:1]))


@dataclass(eq=False, slots=True)
class Sentence:
    units: list[Unit]
    prefix: str = ""  # a language tag, which every sentence of its line repeats
    shouted: list[Range] = field(default_factory=list)  # runs of `read` that were in capitals
    is_label: bool = False  # such as a heading, to which no full stop may be added
    read: list[Unit] = field(init=False)  # the units that are not marks
    slots: list[Slot] = field(init=False)

    def __post_init__(self) -> None:
        self.read = [unit for unit in self.units if not isinstance(unit, Mark)]
        self.slots = [unit for unit in self.read if isinstance(unit, Slot)]

    def source(self, stand_ins: Mapping[Slot, str], kept: Collection[Unit] | None = None) -> str:
        """Return what the model reads, or only the `kept` units of that."""
        parts: list[str] = []
        gap, last, follows_mark, is_open = "", None, False, False
        for unit in self.units:
            text = stand_ins.get(unit, unit.text)  # type: ignore[call-overload]
            if isinstance(unit, Mark) or not text or (kept is not None and unit not in kept):
                is_symbol = not (isinstance(unit, Mark) and unit.name)
                opens = isinstance(unit, Mark) and unit.role is Role.OPENS
                gap = (
                    gap or unit.gap or " " * (is_symbol or (follows_mark and opens and not is_open))
                )
                follows_mark, is_open = True, opens
                continue
            if follows_mark and not unit.is_word and not unit.gap and text in ".,;:!?)":
                gap = ""
            gap = gap or unit.gap
            if parts and not gap and (unit in stand_ins or last in stand_ins):
                gap = " " * touch(parts[-1], text)
            parts += [gap, text] if parts else [text]
            gap, last, follows_mark = "", unit, False
        return self.prefix + "".join(parts) if parts else ""
