"""The INI sections that say where a language model comes from. The run keeps its own copy."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from nmexp.data.derived import DerivedFiles
from nmexp.data.text import Text, TextSetting, as_text, as_texts
from nmexp.data.vocabulary import Vocabulary
from nmexp.errors import UserError
from nmexp.files import user_path
from nmexp.keys import Incidental
from nmexp.lm.budget import DEFAULT_MEMORY
from nmexp.lm.contents import is_arpa
from nmexp.lm.estimate import check_settings, estimate
from nmexp.lm.model import NgramModel, cache_binary, can_build_binary
from nmexp.lm.words import listing_of
from nmexp.ranges import NonNegativeInt


class LanguageModel(ABC):
    @abstractmethod
    def input_texts(self) -> Iterator[tuple[str, Text]]:
        """The files that this section reads, each with its key."""

    @abstractmethod
    def file(self, derived: DerivedFiles, vocabulary: Vocabulary) -> Path:
        """The run's copy, whose name identifies its content."""


@dataclass(kw_only=True, frozen=True)
class LanguageModelFile(LanguageModel):
    """An ARPA file or a KenLM binary, over the tokens of the decoder's vocabulary."""

    path: str

    def input_texts(self) -> Iterator[tuple[str, Text]]:
        yield "path", as_text(self.path)

    def file(self, derived: DerivedFiles, vocabulary: Vocabulary) -> Path:
        text = as_text(self.path)
        name = f"lm{Path(self.path).suffix or '.bin'}"
        return derived.get(name, "copy", [text], lambda to: shutil.copyfile(text.paths()[0], to))


@dataclass(kw_only=True, eq=False)
class EstimatedLanguageModel(LanguageModel):
    """A Kneser-Ney model of `data`, segmented with the decoder's vocabulary."""

    data: TextSetting | Sequence[TextSetting]
    order: int = 5
    prune: Sequence[NonNegativeInt] = ()
    memory: Incidental[str] = DEFAULT_MEMORY
    temp_dir: Incidental[str | None] = None

    def __post_init__(self) -> None:
        check_settings(self.order, self.prune, self.memory)

    def input_texts(self) -> Iterator[tuple[str, Text]]:
        return (("data", text) for text in as_texts(self.data))

    def file(self, derived: DerivedFiles, vocabulary: Vocabulary) -> Path:
        texts = as_texts(self.data)

        def make(output: Path) -> None:
            lines = (line for text in texts for line in text.lines())
            estimate(
                vocabulary.segment(lines),
                output,
                order=self.order,
                prune=self.prune,
                memory=self.memory,
                temp_dir=user_path(self.temp_dir) if self.temp_dir else None,
            )

        return derived.get("lm.arpa", [vocabulary.digest, self.order, self.prune], texts, make)

    def words(self, derived: DerivedFiles) -> Path:
        """Return the run's sorted list of the words of the text."""
        texts = as_texts(self.data)

        def make(output: Path) -> None:
            output.write_bytes(listing_of(line for text in texts for line in text.lines()))

        return derived.get("lexicon.txt", None, texts, make)


def load_quickly(path: Path, derived: DerivedFiles) -> NgramModel:
    """Load the run's model, through a cached binary where KenLM's programs are installed."""
    if can_build_binary() and is_arpa(path):
        with suppress(UserError):  # A read-only run, say. The ARPA file serves as well.
            path = derived.get("lm.binary", path.name, [], partial(cache_binary, path))
    return NgramModel(path)
