"""Text in, text out: one translation for each line, in order."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple, Protocol

import numpy as np

from nmexp.data.processors.editops import KEEP
from nmexp.data.processors.tags import check_tags, tags_among
from nmexp.data.sequences import Field, check_factors, counted
from nmexp.data.vocabulary import Subwords, Vocabulary, split_words
from nmexp.errors import UserError, line_list
from nmexp.runtime.engine import Engine, Sentence, report_cuts
from nmexp.runtime.forcing import MAX_WHOLE_TOKENS, Scored, force
from nmexp.runtime.long_lines import pieces_of
from nmexp.runtime.stepwise import StepwiseEngine
from nmexp.runtime.unknown_words import FillingEngine
from nmexp.text.glossary import Glossary, GlossarySource
from nmexp.text.layer import Result, TextLayer, TextSettings
from nmexp.text.model import Candidate, Found
from nmexp.text.words import Aligned

# Lines are sorted by length within a window, so memory does not grow with the input.
WINDOW_LINES = 2000
LONGEST, LONGEST_SPELT = 200, 1000
NEEDS_LAYER = (
    "needs the text layer, which is off for this runner. It is on for a model that reads and "
    "writes plain text through SentencePiece, unless the runner has text_layer=False."
)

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


def aligned_line(aligned: Aligned) -> str:
    words = [each._asdict() | {"confidence": round(each.confidence, 4)} for each in aligned.words]
    return json.dumps({"text": aligned.text, "words": words}, ensure_ascii=False)


def suits_text_layer(fields: Sequence[Field], target: Vocabulary) -> bool:
    """Return whether the model reads one series of plain text, and writes plain text."""
    vocabularies = [target, *(field.vocabulary for field in fields)]
    is_one_series = len({field.series for field in fields}) == 1
    return is_one_series and all(isinstance(each, Subwords) for each in vocabularies)


@dataclass(frozen=True)
class Translator:
    engine: Engine
    max_input_tokens: int | None = None
    postprocess: Postprocess | None = None
    processing: Processing | None = None
    rank: int = 1  # which hypothesis is the translation
    text: TextSettings | None = None  # Without these, there is no text layer.

    def with_glossary(self, glossary: GlossarySource) -> "Translator":
        """Return a translator that also keeps to these terms. It shares this one's model."""
        if self.text is None:
            raise UserError(f"A glossary {NEEDS_LAYER}")
        return replace(self, text=self.text.with_glossary(Glossary.of(glossary)))

    @cached_property
    def _layer(self) -> TextLayer | None:
        sources = [field.vocabulary for field in self.engine.fields]
        return TextLayer(self.text, sources, self, self.longest) if self.text else None

    @property
    def target(self) -> Vocabulary:
        return self.engine.target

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

    def align(self, sentences: Iterable[Line]) -> list[Aligned]:
        """Translate, and give each output word a confidence and a link to a source word."""
        return list(chain.from_iterable(self.align_windows(_windows(sentences))))

    def sentences(self, line: str) -> list[str]:
        """Return the parts of a line that are translated one by one."""
        return self._layer.sentences(line) if self._layer else [line]

    def translate_windows(self, windows: Iterable[Sequence[Line]]) -> Iterator[list[str]]:
        """Like `translate` for each list of lines, as it arrives."""
        for window, results in self._search(windows, self.rank, scored=False):
            yield self._finished(window, [each.ranked[: self.rank][-1].text for each in results])

    def n_best_windows(
        self, windows: Iterable[Sequence[Line]], n: int
    ) -> Iterator[list[list[Translation]]]:
        if n < 1:
            raise UserError(f"An n-best list needs at least one translation, not {n}.")
        for window, results in self._search(windows, n, scored=True):
            yield list(map(self._ranked, window, results))

    def align_windows(self, windows: Iterable[Sequence[Line]]) -> Iterator[list[Aligned]]:
        if self._layer is None:
            raise UserError(f"Linking words {NEEDS_LAYER}")
        for first_line, window in _numbered(windows):
            results, aligned = self._layer.align(self._lines(window, first_line), self.rank)
            self._report(results, first_line)
            yield aligned

    def candidates(self, sources: Sequence[str], count: int, scored: bool) -> list[list[Candidate]]:
        """Return the model's own translations, with no text layer."""
        return [each.ranked for each in self._raw(self.encode(sources), count, scored)]

    def token_scores(
        self, sources: Sequence[str], translations: Sequence[Sequence[int]]
    ) -> list[np.ndarray]:
        # A source may consist of characters that the vocabulary drops.
        encoded = [
            [
                ids or [field.vocabulary.unknown]
                for field, ids in zip(self.engine.fields, each, strict=True)
            ]
            for each in self.encode(sources)
        ]
        return self.engine.token_scores(encoded, translations)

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
    ) -> Iterator[tuple[Sequence[Line], list[Result]]]:
        self.check_translates()
        for first_line, window in _numbered(windows):
            if self._layer is None:
                results = self._raw(self.encode(window, first_line), n, scored, first_line)
            else:
                results = self._layer.translate(self._lines(window, first_line), n, scored)
            self._report(results, first_line)
            yield window, results

    def _lines(self, window: Sequence[Line], first_line: int) -> list[str]:
        (lines,) = self._given(window).values()
        for known in self._tags.values():
            check_tags(lines, known, first_line)
        return lines

    def _raw(
        self, encoded: Sequence[Sentence], n: int, scored: bool, first_line: int = 1
    ) -> list[Result]:
        pieces = list(map(self._pieces, encoded))
        for number, line in enumerate(pieces if self._writes_edits else (), first_line):
            if len(line) > 1:
                raise UserError(
                    f"Line {number} is longer than max_input_tokens={self.longest}, and a line "
                    "cannot be post-edited in pieces. Split it, or raise that key of the runner."
                )
        sentences = list(chain.from_iterable(pieces))
        found = iter(self.engine.best(sentences, n, scored) if sentences else ())
        return [Result(self._joined(list(islice(found, len(p)))), len(p) > 1) for p in pieces]

    def _report(self, results: Sequence[Result], first_line: int) -> None:
        if long := [at for at, each in enumerate(results, first_line) if each.was_cut]:
            log.warning(
                "Translated in pieces, being longer than max_input_tokens=%d: %s.",
                *(self.longest, line_list(long)),
            )
        report_cuts([each.ranked for each in results], first_line)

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

    def _finished(self, lines: Sequence[Line], texts: list[str]) -> list[str]:
        if self.processing is None:
            return texts
        return self.processing.after(self._given(lines), texts)

    def _joined(self, pieces: Sequence[Sequence[Found]]) -> list[Candidate]:
        """A line's i-th translation is made of each piece's i-th, or of its last."""
        if len(pieces) == 1:
            return [Candidate(self._text([each]), *each) for each in pieces[0]]
        count = max(map(len, pieces), default=1) if all(pieces) else 0
        chosen = ([ranked[:rank][-1] for ranked in pieces] for rank in range(1, count + 1))
        return [Candidate.joined(self._text(each), each) for each in chosen]

    def _text(self, pieces: Sequence[Found]) -> str:
        target = self.engine.target
        space = [] if target.spelt_space is None else [target.spelt_space]
        spaced = [t for piece in pieces if piece.tokens for t in (*space, *piece.tokens)]
        text = target.decode(spaced[len(space) :])
        if self.postprocess is None or not text:
            return text
        (words,) = self.postprocess([split_words(text)])
        return as_line(words)

    def _ranked(self, line: Line, result: Result) -> list[Translation]:
        texts = self._finished([line] * len(result.ranked), [each.text for each in result.ranked])
        names = self.engine.feature_names
        return [
            Translation(text, each.score, dict(zip_longest(names, each.features, fillvalue=0)))  # type: ignore[arg-type]
            for text, each in zip(texts, result.ranked, strict=True)
        ]


def _numbered(windows: Iterable[Sequence[Line]]) -> Iterator[tuple[int, Sequence[Line]]]:
    """Yield each window with the number of its first line."""
    first_line = 1
    for window in windows:
        yield first_line, window
        first_line += len(window)


def as_line(words: Iterable[str]) -> str:
    """Whatever a user's function made of the tokens, the result is one line."""
    return " ".join(split_words(" ".join(words)))


def _windows(sentences: Iterable[Line]) -> Iterator[list[Line]]:
    if isinstance(sentences, str):
        raise UserError("Give a list of sentences, not one string: translate([sentence]).")
    remaining = iter(sentences)
    return iter(lambda: list(islice(remaining, WINDOW_LINES)), [])
