"""Telling whether a translation has kept the numbers of its source."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import regex

from nmexp.text.units import SPACED_LETTER, Range, Slot, occurrences, touch

LONGEST_SPELT = 7  # digits
_GROUPING = "'’\u00a0\u202f\u2009 "
_DIGITS = (
    r"(?:(?<![^\s(\[])[-−+])?"
    rf"(?:\d{{1,3}}(?:[{_GROUPING}]\d{{3}}(?!\d))++|\d++)"
)
NUMBER = rf"{_DIGITS}(?:[-–/.,:]\d++)*+"
"""A number, a time, a date or a range, with its sign."""
_NUMBER = regex.compile(NUMBER)
_RANGE = regex.compile(r"(\d[^-–]*+)[-–](\d[^-–]*+)")
_AFTERNOON = regex.compile(r"\s?(?i:p\.?m)\b")
_MYRIADS = regex.compile(r"\s?[千万萬亿億兆만억]")
_CURRENCY_NAMES = {
    "$": "doll?[aá]r|dólar|USD|долл|美元|ドル",
    "€": "euro|EUR|евро|欧元|ユーロ",
    "£": "pound|pfund|livre|libr|lir[ae]|sterl|GBP|фунт|英镑|ポンド",
    "¥": "yen|yuan|JPY|CNY|元|円",
}

Reading = tuple[str, ...]


def readings(written: str, after: str = "") -> set[Reading]:
    """Return what a number may mean, as groups of digits. `after` is the text that follows it.

    For example, 1,000.5 and 1.000,5 both have the reading ("1000", "5").
    """
    sign = ("-",) if written[0] in "-−" else ()
    plain = "".join(str(unicodedata.decimal(each, each)) for each in written.lstrip("-−+"))
    groups, separators = regex.split(r"\D", plain), regex.findall(r"\D", plain)
    found = {tuple(groups)}
    thousands = 0
    while thousands < len(separators) and separators[thousands] == separators[0]:
        if len(groups[thousands + 1]) != 3 or separators[0] not in f".,{_GROUPING}":
            break
        thousands += 1
    # 3.141 must not pass for 3141, but nobody writes a decimal as 1.500 or 1.234.567.
    is_surely_grouped = thousands and (
        len(separators) > 1 or separators[0] in _GROUPING or groups[1].endswith("0")
    )
    if is_surely_grouped and len(groups[0]) <= 3 and not groups[0].startswith("0"):
        found.add(("".join(groups[: thousands + 1]), *groups[thousands + 1 :]))
    found |= {each[:-1] for each in found if len(each) > 1 and each[-1] == "00"}
    if _AFTERNOON.match(after) and len(groups[0]) <= 2:
        found |= {(str(int(each[0]) % 12 + 12), *each[1:]) for each in found}
    return {sign + each for each in found}


def numbers_in(text: str) -> list[Range]:
    return [found.span() for found in _NUMBER.finditer(text)]


class NumberWords:
    """Numbers as words, by the rules of the Unicode CLDR."""

    def __init__(self, language: str | None) -> None:
        """Without a language, the words of any language count."""
        self._language = language
        self._forms = lru_cache(10_000)(self._spell)

    def _spell(self, value: int) -> list[str]:
        from unicode_rbnf import FormatPurpose

        forms: set[str] = set()
        for rules in _rules_of(self._language):
            for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL):
                with suppress(Exception):  # Many languages lack some rules, and say so variously.
                    forms.update(rules.format_number(value, purpose).text_by_ruleset.values())
        # Among so many languages, a short form such as "to" is more often some other word.
        kept = (f for f in forms if self._language or len(f) > 2 or not SPACED_LETTER.match(f))
        return sorted((each.lower() for each in kept if each), key=lambda each: (-len(each), each))

    def find(self, written: str, text: str) -> Iterator[Range]:
        """Yield where the text spells the number out, as "drei" does for 3."""
        lowered = text.lower()
        for digits, *rest in sorted(readings(written)):
            if not rest and len(digits) <= LONGEST_SPELT and len(lowered) == len(text):
                for form in self._forms(int(digits)):
                    yield from occurrences(form, lowered)


@cache
def _rules_of(language: str | None) -> list[Any]:
    from unicode_rbnf import RbnfEngine

    known = RbnfEngine.get_supported_languages()
    return list(map(RbnfEngine.for_language, [language] if language in known else known))


@dataclass(eq=False, slots=True, kw_only=True)
class Number(Slot):
    """The model may write it in another format, or as a word, but must keep its value."""

    after: str  # the text that follows it in the source
    may_follow_letter: bool
    words: NumberWords  # of the target language

    @property
    def is_numeric(self) -> bool:
        return True

    def candidates(self, translation: str) -> Sequence[Sequence[Range]]:
        found = _NUMBER.search(self.required)
        written, symbol = found[0], (self.required[: found.start()] + self.required[found.end() :])
        ways: list[list[Range]] = [[each] for each in self._equal_to(written, translation)]
        if not ways and (ends := _RANGE.fullmatch(written)):
            lows, highs = (self._equal_to(each, translation) for each in ends.groups())
            ways = [[low, high] for low in lows for high in highs if low < high]
        if not (symbol := symbol.strip()):
            return ways
        name = _CURRENCY_NAMES.get(symbol[-1], "(?!)")
        signs = regex.finditer(rf"{regex.escape(symbol)}|(?i:{name})", translation)
        return [[*way, sign.span()] for sign in signs for way in ways]

    def _equal_to(self, written: str, translation: str) -> list[Range]:
        wanted, ranges = readings(written, self.after), []
        for start, end in numbers_in(translation):
            if touch(translation[start - 1 : start], "0") and not self.may_follow_letter:
                continue
            if touch("0", translation[end : end + 1]) and not regex.match(r"-?\w", self.after):
                continue
            found, after = translation[start:end], translation[end : end + 5]
            # Chinese writes 5 million as 500万, so only the digits that are not zero can agree.
            is_scaled = _MYRIADS.match(after) or _MYRIADS.match(self.after)
            if wanted & readings(found, after) or (
                is_scaled and _significant(found) == _significant(written)
            ):
                ranges.append((start, end))
        return ranges or list(self.words.find(written, translation))


def _significant(written: str) -> str:
    return "".join(min(readings(written))).strip("0")
