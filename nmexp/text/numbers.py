"""Telling whether a translation has kept the numbers of its source."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from typing import Any

import regex

from nmexp.text.units import SPACED_LETTER, Range, Slot, occurrences, touch

LONGEST_SPELT = 7  # digits
_GROUPING = "'’\u00a0\u202f\u2009 "
_DIGITS = (
    r"(?:(?<![^\s(\[])[-−+]?\.?)?"
    rf"(?:\d{{1,3}}(?:[{_GROUPING}]\d{{3}}(?!\d))++|\d++)"
)
NUMBER = rf"{_DIGITS}(?:[-–/.,:]\d++)*+"
"""A number, a time, a date or a range, with its sign."""
SCALES = r"(?:[mb]illion|trillion|thousand|Million(?:en)?|Milliarden?|Mio|Mrd)\b"
_NUMBER = regex.compile(NUMBER)
_QUALIFIER = regex.compile(r"\p{L}++\$?|\S")
_RANGE = regex.compile(r"(\d[^-–]*+)[-–](\d[^-–]*+)")
_AFTERNOON = regex.compile(r"\s?(?i:p\.?m)\b")
_MYRIADS = regex.compile(r"\s?[千万萬亿億兆만억]")
_SCALE_NAMES = (
    "[mbt]r?ill?i|mio|mrd|tausend|thousand|tisíc|mii\\b|mil\\b|мл[нр]|милл|тыс|[千万萬亿億兆만억]"
)
_NAMES = {
    "$": "doll?[aá]r|dólar|USD|долл|美元|ドル",
    "€": "euro|EUR|евро|欧元|ユーロ",
    "£": "pound|pfund|livre|libr|lir[ae]|sterl|GBP|фунт|英镑|ポンド",
    "¥": "yen|yuan|JPY|CNY|元|円",
    "%": "pro[zc]ent|p(?:er|our|or) ?ci?ent|la sută|процент|百分|％",
    "°": "grad|degr|stup|градус|度",
}
"""How a translation may name what stands beside a number."""
_WRITE_A_POINT = frozenset("en zh ja ko he hi th ga mt ms tl sw ur bn ta te".split())
_KINDS = {".": "decimal time", ",": "decimal", ":": "time score", "-": "score", "–": "score"}
"""What two groups of digits may mean, by the character between them."""

Reading = tuple[str, ...]


class NumberFormat:
    """How a language writes numbers. Its words for them come from the Unicode CLDR."""

    def __init__(self, language: str | None) -> None:
        """Without a language, the forms of any language count."""
        self._language = language
        self._decimal_mark = language and ("." if language in _WRITE_A_POINT else ",")
        self._forms = lru_cache(10_000)(self._spell)

    def readings(self, written: str, after: str = "") -> set[Reading]:
        """Return what a number may mean. `after` is the text that follows it.

        For example, 1,000.5 and 1.000,5 both have the reading ("decimal", "1000", "5").
        """
        sign = ("-",) if written[0] in "-−" else ()
        plain = "".join(str(unicodedata.decimal(each, each)) for each in written.lstrip("-−+"))
        groups, marks = regex.split(r"\D", plain), regex.findall(r"\D", plain)
        groups[0] = groups[0] or "0"
        found = set(_meanings(groups, marks))
        if count := self._thousands(groups, marks):
            found |= {
                *_meanings(["".join(groups[: count + 1]), *groups[count + 1 :]], marks[count:])
            }
        if _AFTERNOON.match(after) and len(groups[0]) <= 2:
            found |= {(kind, str(int(hour) % 12 + 12), *rest) for kind, hour, *rest in found}
        return {each + sign for each in found}

    def _thousands(self, groups: Sequence[str], marks: Sequence[str]) -> int:
        """Return how many of the first marks separate thousands."""
        count = 0
        while count < len(marks) and marks[count] == marks[0] and len(groups[count + 1]) == 3:
            count += 1
        if (
            not count
            or marks[0] not in f".,{_GROUPING}"
            or len(groups[0]) > 3
            or groups[0][0] == "0"
        ):
            return 0
        if len(marks) > 1 or marks[0] in _GROUPING:
            return count
        # In an unknown language, 3.141 must not pass for 3141, but 1.500 is hardly a decimal.
        return marks[0] != self._decimal_mark if self._decimal_mark else groups[1].endswith("0")

    def spelt(self, written: str, text: str, *, in_compounds: bool = False) -> list[Range]:
        """Return where the text spells the number out, as "drei" does for 3."""
        lowered, found = text.lower(), []
        for kind, digits, *rest in sorted(self.readings(written)):
            if kind or rest or len(digits) > LONGEST_SPELT or len(lowered) != len(text):
                continue
            for form in self._forms(value := int(digits)):
                found += occurrences(form, lowered)
                if in_compounds and len(form) > 3 and value > 1:
                    found += self._opening_a_word(form, value, lowered)
        return found

    def _opening_a_word(self, form: str, value: int, text: str) -> Iterator[Range]:
        """ "Dreirad" has a 3, but "dreizehn" and "dreißig" do not."""
        larger = (*range(value + 10, 100, 10), 10 * value, 100 * value, 1000 * value)
        others = tuple(each for number in larger for each in self._forms(number))
        for found in regex.finditer(rf"\b{regex.escape(form)}(?=\p{{L}}{{3}})", text):
            if not text.startswith(others, found.start()):
                yield found.span()

    def _spell(self, value: int) -> list[str]:
        from unicode_rbnf import FormatPurpose

        forms: set[str] = set()
        for rules in _rules_of(self._language):
            for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL):
                with suppress(Exception):  # Many languages lack some rules, and say so variously.
                    forms.update(rules.format_number(value, purpose).text_by_ruleset.values())
        # Among so many languages, a short form such as "to" is more often some other word.
        kept = (f for f in forms if self._language or len(f) > 2 or not SPACED_LETTER.match(f))
        return sorted({each.lower() for each in kept if each}, key=lambda each: (-len(each), each))


def _meanings(groups: Sequence[str], marks: Sequence[str]) -> Iterator[Reading]:
    if len(groups) == 1 or (groups[1:] == ["00"] and marks[0] in ".,:"):
        yield "", groups[0]
    if len(groups) == 2:
        for kind in _KINDS.get(marks[0], marks[0]).split() or [" "]:
            yield kind, groups[0], groups[1].rstrip("0") if kind == "decimal" else groups[1]
    elif len(groups) > 2:
        yield "groups", *groups
        # The day and the month may change places if only one of them can be the month.
        if len(groups) == 3 and max(map(len, groups[:2])) == 2 and max(map(int, groups[:2])) > 12:
            yield "groups", groups[1], groups[0], groups[2]


def numbers_in(text: str) -> list[Range]:
    return [found.span() for found in _NUMBER.finditer(text)]


@cache
def _rules_of(language: str | None) -> list[Any]:
    from unicode_rbnf import RbnfEngine

    known = RbnfEngine.get_supported_languages()
    return list(map(RbnfEngine.for_language, [language] if language in known else known))


@dataclass(eq=False, slots=True, kw_only=True)
class Number(Slot):
    """The model may write it in another format, or as a word, but must keep its value.

    A currency, a per cent sign, a unit that touches it or a word such as "million" is part of it.
    """

    after: str  # the text that follows it in the source
    may_follow_letter: bool
    formats: tuple[NumberFormat, NumberFormat]  # of the source and of the target
    articles: int = 0  # how many other words of its sentence may be translated as "one"

    @property
    def is_numeric(self) -> bool:
        return True

    def candidates(self, translation: str) -> Sequence[Sequence[Range]]:
        if (found := _NUMBER.search(self.required)) is None:
            return []
        written = found[0]
        ways: list[list[Range]] = [[each] for each in self._equal_to(written, translation)]
        if not ways and (ends := _RANGE.fullmatch(written)):
            lows, highs = (self._equal_to(each, translation) for each in ends.groups())
            ways = [[low, high] for low in lows for high in highs if low < high]
        rest = f"{self.required[: found.start()]} {self.required[found.end() :]}"
        qualifiers = [list(_places_of(each, translation)) for each in _QUALIFIER.findall(rest)]
        return [[*way, *others] for way in ways for others in product(*qualifiers)]

    def _equal_to(self, written: str, translation: str) -> list[Range]:
        source, target = self.formats
        wanted, ranges = source.readings(written, self.after), []
        may_touch = regex.match(r"-?\w", self.after) or self.required[-1].isalpha()
        for start, end in numbers_in(translation):
            found, after = translation[start:end], translation[end : end + 5]
            if (touch(translation[start - 1 : start], "0") and not self.may_follow_letter) or (
                touch("0", after) and not may_touch
            ):
                continue
            # Chinese writes 5 million as 500万, so only the digits that are not zero can agree.
            is_scaled = _MYRIADS.match(after) or _MYRIADS.match(self.after)
            if wanted & target.readings(found, after) or (
                is_scaled and _significant(found) == _significant(written)
            ):
                ranges.append((start, end))
        if ranges or not (written.isdecimal() or ("", written.replace(",", "")) in wanted):
            return ranges
        is_counting = bool(regex.match(r"[- ]\p{L}", self.after))
        spelt = target.spelt(written.replace(",", ""), translation, in_compounds=is_counting)
        return sorted(spelt)[self.articles :] if written == "1" else spelt


def _places_of(qualifier: str, translation: str) -> Iterator[Range]:
    if regex.fullmatch(SCALES, qualifier):
        names = _SCALE_NAMES
    else:
        names = _NAMES.get(qualifier[-1], "(?!)")
    own = regex.escape(qualifier)
    own = rf"(?<=\d\s?){own}\b" if qualifier.isalpha() else own
    return (found.span() for found in regex.finditer(f"{own}|(?i:{names})", translation))


def _significant(written: str) -> str:
    return regex.sub(r"\D", "", written).strip("0")
