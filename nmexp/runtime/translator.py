"""Text in, text out: one translation for each line, in order."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple, Protocol

from nmexp.data.processors.editops import KEEP
from nmexp.data.processors.tags import check_tags, tags_among
from nmexp.data.sequences import check_factors, counted
from nmexp.data.vocabulary import split_words
from nmexp.errors import UserError, line_list
from nmexp.runtime.engine import Engine, Found, Sentence, report_cuts
from nmexp.runtime.forcing import MAX_WHOLE_TOKENS, Scored, force
from nmexp.runtime.long_lines import pieces_of
from nmexp.runtime.stepwise import StepwiseEngine
from nmexp.runtime.unknown_words import FillingEngine

# Lines are sorted by length within a window, so memory does not grow with the input.
WINDOW_LINES = 2000
LONGEST, LONGEST_SPELT = 200, 1000

Line = str | Sequence[str]
"""A sentence, or one for each series of a model that reads several."""
Series = dict[str, list[str]]
Postprocess = Callable[[list[list[str]]], Iterable[list[str]]]

log = logging.getLogger("nmexp")


class Translation(NamedTuple):
    text: str
    score: float
    features: dict[str, float]  # unweighted


class Processing(Protocol):
    """An experiment's own steps between the user's text and the model's series."""

    @property
    def series(self) -> list[str]: ...

    def before(self, given: Series) -> Series: ...

    def after(self, given: Series, lines: list[str]) -> list[str]: ...

    def labels(self, given: Series, targets: list[str]) -> list[str]: ...


def n_best_line(translations: Sequence[Translation]) -> str:
    return json.dumps([each._asdict() for each in translations], ensure_ascii=False)


@dataclass(frozen=True)
class Translator:
    engine: Engine
    max_input_tokens: int | None = None
    postprocess: Postprocess | None = None
    processing: Processing | None = None
    rank: int = 1  # which hypothesis is the translation

    @property
    def series(self) -> list[str]:
        """The series that a line must have."""
        if self.processing is not None:
            return self.processing.series
        return list(dict.fromkeys(field.series for field in self.engine.fields))

    @cached_property
    def _writes_edits(self) -> bool:
        """Then a line cannot be cut: a piece's script that is a word short shifts all the rest."""
        return KEEP in self.engine.target.tokens

    @property
    def longest(self) -> int:
        """How many tokens are translated at once."""
        if self._writes_edits:
            return self.max_input_tokens or MAX_WHOLE_TOKENS
        spells = any(field.vocabulary.spelt_space is not None for field in self.engine.fields)
        return self.max_input_tokens or (LONGEST_SPELT if spells else LONGEST)

    @cached_property
    def _counted(self) -> list[int]:
        return counted(self.engine.fields, range(len(self.engine.fields)))

    @cached_property
    def _tags(self) -> dict[str, set[str]]:
        known = {field.series: tags_among(field.vocabulary.tokens) for field in self.engine.fields}
        return {series: tags for series, tags in known.items() if tags}

    def _longest_of(self, sources: Sentence) -> int:
        return max(self._counted, key=lambda at: len(sources[at]))

    def takes_whole(self, sources: Sentence) -> bool:
        """Whether these ids are neither blank nor so many that they are cut."""
        return bool(sources[0]) and len(sources[self._longest_of(sources)]) <= self.longest

    def check_translates(self) -> None:
        if not self.engine.fields:
            raise UserError("A language model reads no source, so it can only --score text.")

    def translate(self, sentences: Iterable[Line]) -> list[str]:
        return list(chain.from_iterable(self.translate_windows(_windows(sentences))))

    def n_best(self, sentences: Iterable[Line], n: int) -> list[list[Translation]]:
        """For each sentence its `n` best translations, or as many as the search holds."""
        return list(chain.from_iterable(self.n_best_windows(_windows(sentences), n)))

    def translate_windows(self, windows: Iterable[Sequence[Line]]) -> Iterator[list[str]]:
        """Like `translate` for each list of lines, as it arrives."""
        for window, lines in self._search(windows, self.rank, scored=False):
            yield self._texts(window, [_at_rank(pieces, self.rank) for pieces in lines])

    def n_best_windows(
        self, windows: Iterable[Sequence[Line]], n: int
    ) -> Iterator[list[list[Translation]]]:
        if n < 1:
            raise UserError(f"An n-best list needs at least one translation, not {n}.")
        for window, lines in self._search(windows, n, scored=True):
            yield list(map(self._ranked, window, lines))

    def score(
        self,
        sentences: Sequence[Line],
        translations: Sequence[str] | None = None,
        *,
        attention: bool = False,
        first_line: int = 1,
    ) -> list[Scored]:
        """Force an autoregressive model through `translations`, or else through its own."""
        engine = self.engine.engine if isinstance(self.engine, FillingEngine) else self.engine
        if translations is None:
            self.check_translates()
        if not isinstance(engine, StepwiseEngine):
            raise UserError("Scores and attention need the run of an autoregressive model.")
        sources = [each[: len(engine.fields)] for each in self.encode(sentences, first_line)]
        targets = None if translations is None else self._labels(sentences, translations)
        return force(
            engine, sources, targets, self.rank, attention=attention, first_line=first_line
        )

    def _labels(self, sentences: Sequence[Line], translations: Sequence[str]) -> list[list[int]]:
        if len(translations) != len(sentences):
            raise UserError(
                f"{len(sentences)} sentences came with {len(translations)} translations."
            )
        if self.processing is not None:
            translations = self.processing.labels(self._given(sentences), list(translations))
        return self.engine.target.encode(translations)

    def _search(
        self, windows: Iterable[Sequence[Line]], n: int, scored: bool
    ) -> Iterator[tuple[Sequence[Line], list[list[list[Found]]]]]:
        """Each window with its hypotheses by line, piece and rank."""
        self.check_translates()
        first_line = 1
        for window in windows:
            pieces = [self._pieces(sources) for sources in self.encode(window, first_line)]
            if long := [at for at, line in enumerate(pieces, first_line) if len(line) > 1]:
                if self._writes_edits:
                    raise UserError(
                        f"Line {long[0]} is longer than max_input_tokens={self.longest}, and a "
                        "line cannot be post-edited in pieces. Split it, or raise that key of "
                        "the runner."
                    )
                log.warning(
                    "Translated in pieces, being longer than max_input_tokens=%d: %s.",
                    *(self.longest, line_list(long)),
                )
            found = iter(self.engine.best(list(chain.from_iterable(pieces)), n, scored))
            lines = [list(islice(found, len(line))) for line in pieces]
            report_cuts(lines, first_line)
            yield window, lines
            first_line += len(window)

    def encode(self, lines: Sequence[Line], first_line: int = 1) -> list[tuple[list[int], ...]]:
        """For each line, the token ids of each of the network's inputs."""
        given, fields = self._given(lines), self.engine.fields
        if self.processing is not None:
            given = self.processing.before(given)
        for series, known in self._tags.items():
            check_tags(given[series], known, first_line)
        columns = [field.vocabulary.encode(given[field.series]) for field in fields]
        check_factors(fields, [list(map(len, column)) for column in columns], first_line)
        return list(zip(*columns, strict=True)) if columns else [()] * len(lines)

    def _given(self, lines: Sequence[Line]) -> Series:
        series = self.series
        rows: list[Any] = [(line,) if isinstance(line, str) else line for line in lines]
        for line, row in zip(lines, rows, strict=True):
            if not isinstance(row, Sequence) or not all(isinstance(each, str) for each in row):
                raise UserError(f"Sentences must be strings, but one is {line!r}.")
            if len(row) != len(series):
                wanted = f"{' and '.join(series)}: give a sentence of each"
                raise UserError(f"The model reads {wanted if series else 'no source: give ()'}.")
        return {name: [row[at] for row in rows] for at, name in enumerate(series)}

    def _pieces(self, sources: Sentence) -> list[Sentence]:
        """Nothing for a blank line, which never reaches the model."""
        longest = self._longest_of(sources)
        if (length := len(sources[longest])) <= self.longest:
            return [sources] if length else []
        return pieces_of(sources, self.engine.fields, longest, self.longest)

    def _texts(self, lines: Sequence[Line], chosen: Sequence[Sequence[Found]]) -> list[str]:
        texts = list(map(self._text, chosen))
        return (
            texts if self.processing is None else self.processing.after(self._given(lines), texts)
        )

    def _text(self, pieces: Sequence[Found]) -> str:
        target = self.engine.target
        space = [] if target.spelt_space is None else [target.spelt_space]
        spaced = [t for piece in pieces if piece.tokens for t in (*space, *piece.tokens)]
        text = target.decode(spaced[len(space) :])
        if self.postprocess is None or not text:
            return text
        (words,) = self.postprocess([split_words(text)])
        return as_line(words)

    def _ranked(self, line: Line, pieces: Sequence[Sequence[Found]]) -> list[Translation]:
        count = max(map(len, pieces), default=1)
        chosen = [_at_rank(pieces, rank) for rank in range(1, count + 1)]
        names = list(enumerate(self.engine.feature_names))
        return [
            Translation(
                text,
                sum(piece.score for piece in each),
                {name: sum(piece.features[at] for piece in each) for at, name in names},
            )
            for text, each in zip(self._texts([line] * len(chosen), chosen), chosen, strict=True)
        ]


def _at_rank(pieces: Sequence[Sequence[Found]], rank: int) -> list[Found]:
    """A line's i-th translation is made of each piece's i-th, or its last."""
    return [ranked[:rank][-1] for ranked in pieces]


def as_line(words: Iterable[str]) -> str:
    """Whatever a user's function made of the tokens, the result is one line."""
    return " ".join(split_words(" ".join(words)))


def _windows(sentences: Iterable[Line]) -> Iterator[list[Line]]:
    if isinstance(sentences, str):
        raise UserError("Give a list of sentences, not one string: translate([sentence]).")
    remaining = iter(sentences)
    return iter(lambda: list(islice(remaining, WINDOW_LINES)), [])
