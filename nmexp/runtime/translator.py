"""Text in, text out: one translation for each line, in order."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import NamedTuple

from nmexp.data.vocabulary import split_words
from nmexp.errors import UserError, line_list
from nmexp.runtime.frame_reader import FrameReader, Sentence
from nmexp.runtime.long_lines import cut_points
from nmexp.runtime.searches import Search
from nmexp.search.beam import Hypothesis
from nmexp.search.frames import Floats, log_softmax

# Lines are sorted by length within a window, so memory does not grow with the input.
WINDOW_LINES = 2000

Line = str | Sequence[str]
"""A sentence, or one for each series of a model that reads several."""
Postprocess = Callable[[list[list[str]]], Iterable[list[str]]]

log = logging.getLogger("nmexp")


class Translation(NamedTuple):
    text: str
    score: float
    features: dict[str, float]  # unweighted; "ctc" is the natural-log probability


def n_best_line(translations: Sequence[Translation]) -> str:
    return json.dumps([each._asdict() for each in translations], ensure_ascii=False)


@dataclass(frozen=True)
class Translator:
    reader: FrameReader
    search: Search
    max_input_tokens: int
    postprocess: Postprocess | None = None

    @property
    def series(self) -> list[str]:
        """The series that the model reads."""
        return list(dict.fromkeys(field.series for field in self.reader.fields))

    def translate(self, sentences: Iterable[Line]) -> list[str]:
        return list(chain.from_iterable(self.translate_windows(_windows(sentences))))

    def n_best(self, sentences: Iterable[Line], n: int) -> list[list[Translation]]:
        """For each sentence its `n` best translations, or as many as the search holds."""
        return list(chain.from_iterable(self.n_best_windows(_windows(sentences), n)))

    def translate_windows(self, windows: Iterable[Sequence[Line]]) -> Iterator[list[str]]:
        """Like `translate` for each list of lines, as it arrives."""
        for lines in self._search(windows, 1, lambda logits: logits):
            yield [self._text([best for best, *_ in pieces]) for pieces in lines]

    def n_best_windows(
        self, windows: Iterable[Sequence[Line]], n: int
    ) -> Iterator[list[list[Translation]]]:
        if n < 1:
            raise UserError(f"An n-best list needs at least one translation, not {n}.")
        for lines in self._search(windows, n, log_softmax):
            yield list(map(self._ranked, lines))

    def _search(
        self, windows: Iterable[Sequence[Line]], n: int, scores: Callable[[Floats], Floats]
    ) -> Iterator[list[list[list[Hypothesis]]]]:
        """Hypotheses by window, line, piece and rank."""

        def best(_: int, logits: Floats) -> list[Hypothesis]:
            return self.search.best(self.reader.frames(scores(logits), self.search.reach), n)

        lines_before = 0
        for window in windows:
            pieces = [self._pieces(sources) for sources in self.encode(window)]
            if long := [at for at, line in enumerate(pieces, lines_before + 1) if len(line) > 1]:
                log.warning(
                    "Translated in pieces, being longer than max_input_tokens=%d: %s.",
                    *(self.max_input_tokens, line_list(long)),
                )
            found = iter(self.reader.read(list(chain.from_iterable(pieces)), best))
            yield [list(islice(found, len(line))) for line in pieces]
            lines_before += len(window)

    def encode(self, lines: Sequence[Line]) -> list[tuple[list[int], ...]]:
        """For each line, the token ids of each of the network's inputs."""
        series = self.series
        rows = [(line,) if isinstance(line, str) else line for line in lines]
        for line, row in zip(lines, rows, strict=True):
            if not isinstance(row, Sequence) or not all(isinstance(each, str) for each in row):
                raise UserError(f"Sentences must be strings, but one is {line!r}.")
            if len(row) != len(series):
                raise UserError(f"The model reads {' and '.join(series)}: give a sentence of each.")
        columns = [
            field.vocabulary.encode([row[series.index(field.series)] for row in rows])
            for field in self.reader.fields
        ]
        return list(zip(*columns, strict=True))

    def _pieces(self, sources: Sentence) -> list[Sentence]:
        """Nothing for a blank line, which never reaches the model."""
        first = sources[0]
        if len(first) <= self.max_input_tokens:
            return [sources] if first else []
        tokens = self.reader.fields[0].vocabulary.tokens
        points = cut_points([tokens[index] for index in first], self.max_input_tokens)
        return [
            [ids[start * len(ids) // len(first) : end * len(ids) // len(first)] for ids in sources]
            for start, end in pairwise(points)
        ]

    def _text(self, pieces: Sequence[Hypothesis]) -> str:
        text = self.reader.target.decode([token for piece in pieces for token in piece.tokens])
        if self.postprocess is None or not text:
            return text
        (words,) = self.postprocess([split_words(text)])
        return " ".join(split_words(" ".join(words)))

    def _ranked(self, pieces: Sequence[Sequence[Hypothesis]]) -> list[Translation]:
        """A line's translations: the i-th is made of each piece's i-th."""
        names = ["ctc", *self.search.feature_names]
        ranked = []
        for rank in range(max(map(len, pieces), default=1)):
            chosen = [piece[min(rank, len(piece) - 1)] for piece in pieces]
            values = [(each.ctc, *each.features) for each in chosen]
            features = {name: sum(row[at] for row in values) for at, name in enumerate(names)}
            ranked.append(Translation(self._text(chosen), sum(c.score for c in chosen), features))
        return ranked


def _windows(sentences: Iterable[Line]) -> Iterator[list[Line]]:
    if isinstance(sentences, str):
        raise UserError("Give a list of sentences, not one string: translate([sentence]).")
    remaining = iter(sentences)
    return iter(lambda: list(islice(remaining, WINDOW_LINES)), [])
