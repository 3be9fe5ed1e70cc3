"""Reading the systems' outputs."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from nmexp.combination.words import Sentence
from nmexp.errors import UserError
from nmexp.metrics.comparison import read_parallel

MAX_WORDS = 10_000


class Outputs:
    """Files of one test set. With `ranks`, each line is an n-best list, and each rank a system."""

    def __init__(
        self, paths: Sequence[Path], ranks: int | None = None, references: int = 0
    ) -> None:
        self.columns: list[Sequence[str]] = []
        for path, lines in zip(paths, read_parallel(paths, references), strict=True):
            places = [f"{path}:{number}" for number in range(1, len(lines) + 1)]
            lists = [_ranked(*each, ranks) for each in zip(lines, places, strict=True)]
            self.columns += zip(*lists, strict=True)

    def rows(self) -> Iterator[list[Sentence]]:
        for texts in zip(*self.columns, strict=True):
            distinct = {text: Sentence.of(text) for text in set(texts)}
            yield [distinct[text] for text in texts]


def _ranked(line: str, place: str, ranks: int | None) -> list[str]:
    if ranks is None and line.startswith('[{"text": '):
        raise UserError(f"{place}: this is an n-best list. Add --n-best N.")
    texts = [line] if ranks is None else _n_best(line, place, ranks)
    for text in texts:
        if len(text) > MAX_WORDS and len(Sentence.of(text).words) > MAX_WORDS:
            raise UserError(
                f"{place}: more than {MAX_WORDS:,} words. Give a sentence on each line."
            )
    return texts


def _n_best(line: str, place: str, ranks: int) -> list[str]:
    """A short list repeats its last."""
    try:
        texts = [" ".join(each["text"].splitlines()) for each in json.loads(line)] or [""]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise UserError(
            f"{place}: expected a line of `nmexp translate --n-best`. For plain translations, "
            "leave out --n-best."
        ) from None
    return [texts[:rank][-1] for rank in range(1, ranks + 1)]
