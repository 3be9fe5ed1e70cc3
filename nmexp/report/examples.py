"""Sentences side by side, with the words marked in which systems differ."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from rapidfuzz.distance import Indel

from nmexp.report.rows import Lines, Row, Scoreboard, Trial
from nmexp.report.study import differing, name_of
from nmexp.report.table import Entry, Span, Table

# The scripts without spaces, as ranges that the page's JavaScript reads as Python does.
UNSPACED = "\u3400-\u4dbf\u4e00-\u9fff\u3040-\u30ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_ALONE = f'{UNSPACED}.,;:!?()"„“”«»、。，；：！？（）'
# The page uses these two as well.
WORD = f"[{_ALONE}]|[^\\s{_ALONE}]+"
DAMPING = 10  # words added to a sentence's length, or the shortest would always differ most


@dataclass
class Translated:
    """Systems that have one source and one reference."""

    title: str
    source: Lines
    reference: Lines
    systems: list[tuple[Row, Trial]]

    def __len__(self) -> int:
        return len(self.systems[0][1].translations)


def translated_sets(board: Scoreboard) -> list[Translated]:
    groups: dict[tuple[Lines, Lines, int], list[tuple[Row, Trial]]] = {}
    for row in board.rows:
        for trial in row.trials:
            if trial.translations:
                key = trial.source, trial.reference, len(trial.translations)
                groups.setdefault(key, []).append((row, trial))
    return [
        Translated(_title(board, systems, len(groups)), source, reference, systems)
        for (source, reference, _), systems in groups.items()
    ]


def _title(board: Scoreboard, systems: list[tuple[Row, Trial]], sets: int) -> str:
    labels = [row.labels for row, _ in systems]
    shared = (axis for axis in board.axes if axis not in differing(labels))
    name = name_of(labels[0], shared) if sets > 1 else ""
    return f"{board.dataset} ({name})" if name else board.dataset


def example_tables(texts: Translated, count: int, lines: Sequence[int]) -> Iterator[Table]:
    """The given lines, counted from 1, and then `count` in which the systems differ most."""
    systems = {row: trial.translations for row, trial in texts.systems if trial is row.trials[0]}
    if not systems:
        return
    anchor = next((row for row in systems if row.baseline is row), next(iter(systems)))
    compared = [systems[anchor], *systems.values()]
    notes = [f"Bold marks the words that differ from: {anchor.name}."]
    if len(systems) == 1:
        compared[0] = texts.reference or compared[0]
        notes = ["Bold marks the words that differ from the reference."] * bool(texts.reference)
    chosen = [line - 1 for line in lines if line <= len(texts)]
    if count:
        gaps = [disagreement(sentence) for sentence in zip(*compared, strict=True)]
        ranked = sorted(range(len(texts)), key=lambda at: -gaps[at])
        chosen += [at for at in ranked if at not in chosen][:count]
    for at in chosen:
        rows: list[list[Entry]] = [["source", texts.source[at]]] if texts.source else []
        rows += [[row.name, marked(each[at], compared[0][at])] for row, each in systems.items()]
        if texts.reference:
            rows.append(["reference", texts.reference[at]])
        title = f"Line {at + 1} of {texts.title}"
        yield Table(title=title, header=[], rows=rows, text_columns=2, notes=notes, has_prose=True)


def disagreement(translations: Sequence[str]) -> float:
    """The words that the others do not share with the first, over its length."""
    first, *others = (re.findall(WORD, text) for text in translations)
    return sum(Indel.distance(first, words) for words in others) / (len(first) + DAMPING)


def marked(text: str, other: str) -> list[Span]:
    """Words outside the longest sequence that the two share are strong."""
    words = list(re.finditer(WORD, text))
    is_new = [False] * len(text)
    for change in Indel.opcodes(re.findall(WORD, other), [word[0] for word in words]):
        if change.tag == "insert":
            start, end = words[change.dest_start].start(), words[change.dest_end - 1].end()
            is_new[start:end] = [True] * (end - start)
    runs = groupby(zip(text, is_new, strict=True), lambda pair: pair[1])
    return [Span("".join(character for character, _ in run), strong) for strong, run in runs]
