"""Text in, text out: one translation for each line, in order."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from nmexp.data.vocabulary import split_words
from nmexp.errors import UserError, line_list
from nmexp.runtime.frame_reader import FrameReader, Sentence
from nmexp.runtime.long_lines import cut_points
from nmexp.runtime.searches import Search
from nmexp.search.beam import Hypothesis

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
        return [best.text for best, *_ in self.n_best(sentences, 1)]

    def n_best(self, sentences: Iterable[Line], n: int) -> list[list[Translation]]:
        """For each sentence its `n` best translations, or as many as the search holds."""
        if isinstance(sentences, str):
            raise UserError("Give a list of sentences, not one string: translate([sentence]).")
        remaining = iter(sentences)
        windows = iter(lambda: list(islice(remaining, WINDOW_LINES)), [])
        return [translations for window in self.stream(windows, n) for translations in window]

    def stream(
        self, windows: Iterable[Sequence[Line]], n: int = 1
    ) -> Iterator[list[list[Translation]]]:
        """Like `n_best` for each list of lines, as it arrives."""
        if n < 1:
            raise UserError(f"An n-best list needs at least one translation, not {n}.")
        lines_before = 0
        for window in windows:
            pieces = [self._pieces(sources) for sources in self.encode(window)]
            if long := [at for at, line in enumerate(pieces, lines_before + 1) if len(line) > 1]:
                log.warning(
                    "Translated in pieces, being longer than max_input_tokens=%d: %s.",
                    *(self.max_input_tokens, line_list(long)),
                )
            found = self.reader.read(
                [piece for line in pieces for piece in line],
                self.search.width,
                lambda frames, _: self.search.best(frames, n),
            )
            in_order = iter(found)
            yield [self._joined(list(islice(in_order, len(line)))) for line in pieces]
            lines_before += len(window)

    def encode(self, lines: Sequence[Line]) -> list[tuple[list[int], ...]]:
        """For each line, the token ids of each of the network's inputs."""
        series = self.series
        rows = [(line,) if isinstance(line, str) else line for line in lines]
        if any(len(row) != len(series) for row in rows):
            raise UserError(f"The model reads {' and '.join(series)}: give a sentence of each.")
        columns = [
            field.vocabulary.encode([row[series.index(field.series)] for row in rows])
            for field in self.reader.fields
        ]
        return list(zip(*columns, strict=True))

    def _pieces(self, sources: Sequence[list[int]]) -> list[Sentence]:
        """Nothing for a blank line, which never reaches the model."""
        first = sources[0]
        if len(first) <= self.max_input_tokens:
            return [Sentence(sources)] if first else []
        tokens = self.reader.fields[0].vocabulary.tokens
        points = cut_points([tokens[index] for index in first], self.max_input_tokens)
        return [
            Sentence(
                [s[start * len(s) // len(first) : end * len(s) // len(first)] for s in sources]
            )
            for start, end in pairwise(points)
        ]

    def _joined(self, pieces: Sequence[Sequence[Hypothesis]]) -> list[Translation]:
        """A line's translations: the i-th is made of each piece's i-th."""
        names = ["ctc", *self.search.feature_names]
        translations = []
        for rank in range(max(map(len, pieces), default=1)):
            chosen = [piece[min(rank, len(piece) - 1)] for piece in pieces]
            text = self.reader.target.decode([token for each in chosen for token in each.tokens])
            if self.postprocess is not None and text:
                (words,) = self.postprocess([split_words(text)])
                text = " ".join(split_words(" ".join(words)))
            values = [(each.ctc, *each.features) for each in chosen]
            features = {name: sum(row[at] for row in values) for at, name in enumerate(names)}
            translations.append(Translation(text, sum(each.score for each in chosen), features))
        return translations
