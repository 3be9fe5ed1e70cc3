"""The synthetic corpus as an INI section, whose texts write themselves when first read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nmexp.data.synthetic import sentence_pairs
from nmexp.data.text import Text
from nmexp.files import user_path, write_lines
from nmexp.ranges import PositiveInt

LANGUAGES = ("en", "de")


@dataclass(frozen=True, kw_only=True)
class GeneratedText(Text):
    split: str
    sentences: int
    side: int

    def problems(self) -> list[str]:
        return []

    def paths(self) -> list[Path]:
        path = user_path(self.patterns[0])
        if not path.exists():
            pairs = sentence_pairs(self.split, self.sentences)
            write_lines(path, (pair[self.side] for pair in pairs))
        return [path]


class SyntheticCorpus:
    """Generated text in `directory`. Refer to a side as <section.en> or <section.de>."""

    def __init__(
        self,
        directory: str,
        split: Literal["train", "val", "test", "mono"],
        sentences: PositiveInt,
    ) -> None:
        self.en, self.de = (
            GeneratedText(
                (str(Path(directory, f"synthetic-{split}-{sentences}.{language}")),),
                split=split,
                sentences=sentences,
                side=side,
            )
            for side, language in enumerate(LANGUAGES)
        )
