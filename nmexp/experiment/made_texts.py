"""Texts that a trained run writes when they are first read: translations and word alignments."""

import logging
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from nmexp.data.alignments import format_links, word_of_each_token
from nmexp.data.derived import DerivedFiles
from nmexp.data.parallel import ParallelTexts
from nmexp.data.text import Text, TextSetting, as_text
from nmexp.errors import UserError
from nmexp.experiment.experiment import CACHE
from nmexp.experiment.other_run import OtherRun
from nmexp.files import user_path, write_lines
from nmexp.runtime.stepwise import StepwiseEngine
from nmexp.runtime.translator import WINDOW_LINES, Translator

Windows = Iterator[list[list[str]]]
"""Lines of each text, some at a time."""
Make = Callable[[Translator, Windows], Iterator[str]]

log = logging.getLogger("nmexp")


@dataclass(frozen=True, kw_only=True)
class MadeText(Text):
    kind: str
    make: Make
    run: OtherRun
    runner: str | None
    sources: tuple[Text, ...]
    cache: str | None

    def __str__(self) -> str:
        return f"the {self.kind} of {self.sources[0]} by {self.run}"

    def input_texts(self) -> Iterator[tuple[str, Text]]:
        yield "run", self.run
        yield from (("data", text) for text in self.sources)

    def problems(self) -> list[str]:
        return [problem for _, text in self.input_texts() for problem in text.problems()]

    def existing(self) -> list[Path]:
        return []

    def paths(self) -> list[Path]:
        return [self._path]

    @cached_property
    def _path(self) -> Path:
        folder = user_path(self.cache) if self.cache else self.run.path.resolve().parent / CACHE
        texts = [text for _, text in self.input_texts()]
        return DerivedFiles(folder).get(f"{self.kind}.txt", self.runner, texts, self._write_apart)

    def _write_apart(self, path: Path) -> None:
        """The other model's memory and thread settings must not stay with the training."""
        log.info("Making %s.", self)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            try:
                pool.submit(self._write, path).result()
            except BrokenProcessPool:
                raise UserError(
                    f"The process making {self} died. Is there enough memory?"
                ) from None
            except KeyboardInterrupt:
                for child in multiprocessing.active_children():
                    child.terminate()
                raise

    def _write(self, path: Path) -> None:
        write_lines(path, self.make(self.run.open(self.runner), self._windows()))

    def _windows(self) -> Windows:
        return ParallelTexts(self.sources).blocks(WINDOW_LINES)


def translations(
    run: str, data: TextSetting, runner: str | None = None, cache: str | None = None
) -> MadeText:
    """For distillation and back-translation. `run` may be an export too."""
    return _made("translations", _translated, run, runner, [data], cache)


def alignments(
    run: str, data: tuple[TextSetting, TextSetting], cache: str | None = None
) -> MadeText:
    """Each target word is linked to the source word that an autoregressive run attends to most."""
    return _made("alignments", _aligned, run, None, list(data), cache)


def _made(
    kind: str, make: Make, run: str, runner: str | None, data: list[TextSetting], cache: str | None
) -> MadeText:
    sources = tuple(map(as_text, data))
    names = (kind, run, runner or "", *(name for text in sources for name in text.patterns))
    keys = {"run": OtherRun((run,)), "runner": runner, "sources": sources, "cache": cache}
    return MadeText(names, kind=kind, make=make, **keys)  # type: ignore[arg-type]


def _translated(translator: Translator, windows: Windows) -> Iterator[str]:
    return chain.from_iterable(translator.translate_windows(lines for (lines,) in windows))


def _aligned(translator: Translator, windows: Windows) -> Iterator[str]:
    first_line = 1
    for sources, targets in windows:
        yield from _links(translator, sources, targets, first_line)
        first_line += len(sources)


def _links(
    translator: Translator, sources: list[str], targets: list[str], first_line: int
) -> Iterator[str]:
    scored = translator.score(sources, targets, attention=True, first_line=first_line)
    engine = translator.engine
    assert isinstance(engine, StepwiseEngine)
    field = engine.fields[0]
    for source, target, each in zip(sources, targets, scored, strict=True):
        if not each.attention or len(each.attention) < 2:
            yield ""
            continue
        # Neither </s> nor <s> stands for a word.
        attention = np.array(each.attention)[:-1, field.add_start : -field.add_end or None]
        rows = word_of_each_token(engine.target, target, len(attention))
        columns = word_of_each_token(field.vocabulary, source, attention.shape[1])
        by_word = np.zeros((rows[-1] + 1, columns[-1] + 1))
        np.add.at(by_word, np.ix_(rows, columns), attention)
        yield format_links(zip(by_word.argmax(axis=1).tolist(), range(len(by_word)), strict=True))
