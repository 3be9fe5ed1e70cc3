"""Cutting a line into the sentences that a model translates, and the text that stays as it is."""

import html
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

import regex

from nmexp.data.processors.tags import TAG
from nmexp.text.alphabet import Alphabet, Visible
from nmexp.text.capitals import Acronym, Recaser
from nmexp.text.glossary import MAX_TERM_CHARACTERS, Glossary, Term, matched_form
from nmexp.text.numbers import Number, NumberFormat
from nmexp.text.patterns import BLOCK_TAGS, LEAD, LONGEST_WORD, UNIT
from nmexp.text.sentences import Splitter
from nmexp.text.units import Address, Mark, Role, Sentence, Slot, Unit, occurrences, touch

_POSITIONAL = regex.compile(r"%(?!\d++\$|\()[^%]*[a-zA-Z@]|\{(?::[^{}]*)?\}")
_ARTICLES = frozenset("a an one ein eine einen einem einer eines un une una".split())
_COUNT = regex.compile(r"%.*[diufeg]|.*(?i:count|num|total|amount|\bn\b|\d).*")


@dataclass(eq=False, slots=True)
class Placeholder(Slot):
    @property
    def is_numeric(self) -> bool:
        return bool(_COUNT.fullmatch(self.required[:50]))

    @property
    def is_positional(self) -> bool:
        """A program fills in %s and {} by their order, which must therefore not change."""
        return bool(_POSITIONAL.fullmatch(self.required))


class _Foreign(Slot):
    """A word with a character that the model has never seen."""

    __slots__ = ()


@dataclass
class Parsed:
    """A line is its `parts` in order: text that is kept, and sentences that are translated."""

    visible: Visible
    parts: list[str | Sentence] = field(default_factory=list)
    was_cut: bool = False  # whether a sentence was too long for the model

    @property
    def sentences(self) -> list[Sentence]:
        return [part for part in self.parts if isinstance(part, Sentence)]


@dataclass(frozen=True)
class Parser:
    alphabet: Alphabet
    splitter: Splitter
    recaser: Recaser
    number_formats: tuple[NumberFormat, NumberFormat]  # of the source and of the target
    glossary: Glossary
    reads_language_tags: bool

    def is_plain(self, line: str) -> bool:
        """Return True only for a line that `parse` would hand to the model unchanged."""
        if not self._plain.fullmatch(line) or self.glossary.terms:
            return False
        if not self.splitter.fits(line):
            return False
        if line[1:].islower():
            return True
        return not self._unusual_case.search(line) and not self.splitter.may_run_on(line)

    @cached_property
    def _plain(self) -> regex.Pattern:
        known = [
            each
            for each in self.alphabet.characters()
            if each.isalpha() and Visible(each).text == unicodedata.normalize("NFC", each)
        ]
        letters = "".join(known) or r"\P{Any}"
        inner, last = (regex.escape("".join(filter(self.alphabet.reads, each))) for each in _PLAIN)
        word = rf"[{letters}][{letters}{inner}]{{0,{LONGEST_WORD - 1}}}+"
        return regex.compile(rf"{word}(?: {word})*+" + (f"[{last}]?" if last else ""))

    # Two capitals in a word or in a row, as shouting and title case both have.
    _unusual_case = regex.compile(r"\p{Lu}\p{Lu}|\s\p{Lu}.*\s\p{Lu}")

    def parse(self, line: str) -> Parsed:
        parsed = Parsed(Visible(line))
        text, prefix, kept_from = parsed.visible.text, "", 0
        if self.reads_language_tags and (tag := TAG.match(text)):
            prefix, kept_from = f"{tag[0]} ", len(text) - len(text[tag.end() :].lstrip(" "))
        units = self._merged(list(self._units(text, kept_from)), text)
        has_markup = any(isinstance(u, Mark) and (u.name or _breaks(u)) for u in units)
        for breaks, block in groupby(_paired(units, self.alphabet), _breaks):
            if breaks:
                continue
            pieces, was_cut = self.splitter.split(self._with_terms(list(block), text))
            parsed.was_cut |= was_cut
            for piece in pieces:
                # A dash that opens a speaker's turn stays where it is.
                piece = piece[1:] if piece[0].text in ("-", "–", "—") and piece[1:] else piece
                sentence = self._sentence(piece, prefix)
                if any(unit.is_translated for unit in sentence.read):
                    last = sentence.read[-1]
                    sentence.is_label = last.is_word and (has_markup or not last.text)
                    parsed.parts += text[kept_from : piece[0].start], sentence
                    kept_from = piece[-1].end
        is_blank = not text.strip() and "\t" not in text
        parsed.parts.append(text[kept_from:] if parsed.parts or prefix else line * (not is_blank))
        return parsed

    def _sentence(self, units: list[Unit], prefix: str) -> Sentence:
        shouted = self.recaser.recase([unit for unit in units if not isinstance(unit, Mark)])
        for at, unit in enumerate(units):
            if type(unit) is Unit and self.recaser.is_acronym(unit.text):
                units[at] = Acronym(unit.text, unit.start, unit.end, unit.gap, unit.text)
            elif isinstance(unit, Number) and unit.required == "1":
                unit.articles = sum(each.text.lower() in _ARTICLES for each in units)
        return Sentence(units, prefix, shouted)

    def _units(self, text: str, position: int) -> Iterator[Unit]:
        gap, starts_line, is_table = "", True, text.lstrip().startswith("|")
        while position < len(text):
            lead = starts_line and LEAD.match(text, position)
            if lead and (not lead["ordinal"] or self.splitter.starts_item(lead["word"])):
                yield Mark(lead[0], position, position := lead.end(), "", Role.BREAKS)
                starts_line = False
                continue
            found = UNIT.match(text, position)
            kind, start, position = found.lastgroup, position, found.end()
            if kind == "space":
                gap = found[0] if self.alphabet.reads(found[0]) and not gap else " "
                continue
            if starts_line := kind == "newline" or (is_table and found[0] == "|"):
                yield Mark(found[0], start, position, gap, Role.BREAKS)
            else:
                yield self._unit(kind, found, (start, position, gap))
            gap = ""

    def _unit(self, kind: str, found: regex.Match, place: tuple[int, int, str]) -> Unit:
        text, (start, end, _) = found[0], place
        match kind:
            case "code" | "address":
                return Address("", *place, text)
            case "placeholder":
                return Placeholder("", *place, text)
            case "number":
                is_read = len(text) <= LONGEST_WORD and self.alphabet.reads("".join(text.split()))
                return Number(
                    text * is_read,
                    *(*place, text),
                    after=found.string[end : end + 6],
                    may_follow_letter=touch(found.string[start - 1 : start], "0"),
                    formats=self.number_formats,
                )
            case "tag":
                name = found["name"].lower()
                role = Role.CLOSES if found["slash"] or text.endswith("/>") else Role.OPENS
                name = "/" if text.endswith("/>") and name not in BLOCK_TAGS else name
                return Mark(text, *place, Role.BREAKS if name in BLOCK_TAGS else role, name)
            case "hidden" | "cue":
                return Mark(text, *place, Role.BREAKS if text[0] == "\\" else Role.CLOSES, "/")
            case "link_start" | "link_end":
                return Mark(text, *place, Role.CLOSES if text[0] == "]" else Role.OPENS, "[")
            case "emphasis":
                before, after = found.string[start - 1 : start], found.string[end : end + 1]
                opens = after.strip() and not before.isalnum() and after not in ".,;:!?)"
                if opens or (before.strip() and not after.isalnum()):
                    return Mark(text, *place, Role.OPENS if opens else Role.CLOSES, text)
            case "emoji" | "escape":
                return _symbol(text, place)
            case "entity":
                return self._entity(text, place)
        composed = unicodedata.normalize("NFC", text)
        if readable := len(text) <= LONGEST_WORD and self._readable(composed):
            return Unit(readable, *place)
        is_word = kind == "word" or text.isalnum()
        return _Foreign("", *place, text) if is_word else _symbol(text, place)

    def _readable(self, text: str) -> str | None:
        # A vocabulary that does not keep joiners reads them as spaces.
        return self.alphabet.readable_form(text) or self.alphabet.readable_form(
            text.replace("\u200c", " ").replace("\u200d", "").strip() or text
        )

    def _entity(self, text: str, place: tuple[int, int, str]) -> Unit:
        """The model reads the character. Those that HTML needs escaped come back as they were."""
        meant = html.unescape(text)
        readable = self.alphabet.readable_form(meant)
        if readable and (meant.isalpha() or readable in "'\""):
            return Unit(readable, *place)
        if meant == "&" and readable:
            return Entity(readable, *place, text)
        return _Foreign("", *place, text) if meant.isalpha() else _symbol(text, place)

    def _merged(self, units: list[Unit], text: str) -> list[Unit]:
        """Join what is carried over with the rest of its word, and foreign words together."""
        merged: list[Unit] = []
        for unit in units:
            merged.append(unit)
            while count := _joined_count(merged):
                first, parts = merged[-count], merged[-count:]
                is_code = all(part.text for part in parts)
                kind = Slot if is_code or not any(type(p) is _Foreign for p in parts) else _Foreign
                shown = "".join(part.text for part in parts) * is_code
                merged[-count:] = [kind(shown[:LONGEST_WORD], first.start, unit.end, first.gap)]
        for unit in merged:
            if isinstance(unit, Slot):
                unit.required = text[unit.start : unit.end]
        return merged

    def _with_terms(self, units: list[Unit], text: str) -> list[Unit]:
        if not self.glossary.terms:
            return units
        result, at, is_shouted = [], 0, "".join(unit.text for unit in units).isupper()
        while at < len(units):
            count, term = self._term_at(units, at, text, is_shouted)
            # Marks within a term move to its edge.
            marks = [unit for unit in units[at + 1 : at + count] if isinstance(unit, Mark)]
            only_open = all(mark.role is Role.OPENS for mark in marks)
            for mark in marks:
                mark.start = mark.end = term.start if only_open else term.end
                mark.gap = ""
            result += [*marks, term] if only_open else [term, *marks]
            at += count
        return result

    def _term_at(
        self, units: Sequence[Unit], first: int, text: str, is_shouted: bool
    ) -> tuple[int, Unit]:
        """Return the longest term that starts at this unit with its length, or else the unit."""
        start, written, best = units[first], "", (1, units[first])
        parts, gap = [], ""
        for last in range(first, min(len(units), first + MAX_TERM_CHARACTERS)):
            unit, gap = units[last], gap or units[last].gap
            if isinstance(unit, Mark) and unit.name and written:
                continue
            parts.append(unit)
            written += " " * bool(written and gap) + matched_form(text[unit.start : unit.end])
            gap = ""
            if written.casefold() not in self.glossary.beginnings:
                break
            if (entry := self.glossary.entry(written, any_case=is_shouted)) is None:
                continue
            target, count = self.glossary.terms[entry], last + 1 - first
            is_readable = all(part.text and not isinstance(part, Mark) for part in parts)
            shown = Sentence(list(units[first : last + 1])).source({}) * is_readable
            place = start.start, unit.end, start.gap
            if target == entry:
                best = count, Slot(shown, *place, written if entry.islower() else target)
            elif not _is_hyphenated(text, start.start, unit.end):
                best = count, Term(shown, *place, target)
        return best


_PLAIN = ",'\"-", ".!?"  # the punctuation of a plain line: within it, and at its end


@dataclass(eq=False, slots=True)
class Entity(Slot):
    """The model reads the character that it stands for."""

    def candidates(self, translation: str) -> Sequence[Sequence[tuple[int, int]]]:
        return [[each] for each in occurrences(self.text, translation)]


def _symbol(text: str, place: tuple[int, int, str]) -> Mark:
    opens = unicodedata.category(text[0]) in ("Ps", "Pi") or text in "¿¡"
    name = next((pair for pair in ("()", "[]") if text in pair), "")
    return Mark(text, *place, Role.OPENS if opens else Role.CLOSES, name)


def _breaks(unit: Unit) -> bool:
    return isinstance(unit, Mark) and unit.role is Role.BREAKS


def _is_hyphenated(text: str, start: int, end: int) -> bool:
    """In "t-shirt", "shirt" is not the term of that name."""
    before, after = text[max(start - 2, 0) : start], text[end : end + 2]
    return bool(regex.fullmatch(r"\p{L}-", before) or regex.fullmatch(r"-\p{L}", after))


def _joined_count(units: Sequence[Unit]) -> int:
    """Return how many of the last units form one slot, or 0."""

    def is_carried(unit: Unit) -> bool:
        return isinstance(unit, Slot) and not unit.text

    if len(units) < 2 or not (last := units[-1]).is_word:
        return 0
    before = units[-2]
    if before.is_word:
        if type(before) is type(last) is _Foreign:
            return 2
        if last.gap or Entity in (type(before), type(last)):
            return 0
        if is_carried(before) and is_carried(last):
            return 2
        # A380 is a name, but the number of 10km is only a number.
        has_code = isinstance(last, Number) or type(before) is Slot
        is_foreign = _Foreign in (type(before), type(last))
        return 2 * ((has_code or is_foreign) and touch(before.text or "a", last.text or "a"))
    if len(units) > 2 and (first := units[-3]).is_word and not getattr(before, "name", ""):
        kinds = type(first), type(last)
        is_hyphenated = before.text == "-" and not (before.gap or last.gap)
        is_phrase = kinds == (_Foreign, _Foreign) and not _breaks(before)
        return 3 * (is_phrase or (is_hyphenated and _Foreign in kinds))
    return 0


def _paired(units: list[Unit], alphabet: Alphabet) -> list[Unit]:
    """Give each closing mark its opening one. An asterisk without a partner is ordinary text."""
    stack: list[Mark] = []
    waiting: Counter[str] = Counter()
    for unit in units:
        if not (isinstance(unit, Mark) and unit.name):
            continue
        if unit.role is Role.OPENS:
            stack.append(unit)
            waiting[unit.name] += 1
        elif unit.role is Role.CLOSES and waiting[unit.name]:
            while (opening := stack.pop()).name != unit.name:
                waiting[opening.name] -= 1
            waiting[unit.name] -= 1
            opening.partner, unit.partner = unit, opening

    def is_text(unit: Unit) -> bool:
        is_lone = isinstance(unit, Mark) and unit.name == unit.text and not unit.partner
        return is_lone and alphabet.reads(unit.text)

    return [Unit(u.text, u.start, u.end, u.gap) if is_text(u) else u for u in units]
