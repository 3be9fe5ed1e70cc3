"""Parallel texts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from nmexp.data.batching import BatchingScheme
from nmexp.data.text import Text, TextSetting, as_text
from nmexp.errors import UserError, require
from nmexp.files import user_path
from nmexp.ranges import PositiveInt


@dataclass(kw_only=True, eq=False)
class Dataset:
    """Named series whose lines correspond. `outputs` says where translations are written."""

    name: str
    series: Sequence[str]
    data: Sequence[TextSetting]
    outputs: Sequence[tuple[str, str]] | None = None
    batching: BatchingScheme | None = None
    shuffled: bool = True
    buffer_size: PositiveInt | None = None  # No effect: all the data is shuffled.
    texts: dict[str, Text] = field(init=False)

    def __post_init__(self) -> None:
        repeated = [name for name, count in Counter(self.series).items() if count > 1]
        require(
            ("series", self.series, "name at least one series."),
            ("series", not repeated, f"{', '.join(repeated)} is named twice."),
            (
                "data",
                len(self.data) == len(self.series),
                f"needs one item for each of the {len(self.series)} series, "
                f"but has {len(self.data)}.",
            ),
        )
        self.texts = dict(zip(self.series, map(as_text, self.data), strict=True))

    def input_texts(self) -> Iterator[tuple[str, Text]]:
        return (("data", text) for text in self.texts.values())

    @property
    def output_paths(self) -> list[tuple[str, Path]]:
        return [(series, user_path(name)) for series, name in self.outputs or ()]

    def count_lines(self) -> int:
        """Reads everything once, keeping nothing, and so finds bad bytes and unequal lengths."""
        return self._compare(
            [sum(1 for _ in text.reader.lines(path)) for path in text.paths()]
            for text in self.texts.values()
        )

    def read(self) -> dict[str, list[str]]:
        files = {
            series: [list(text.reader.lines(path)) for path in text.paths()]
            for series, text in self.texts.items()
        }
        self._compare(list(map(len, each)) for each in files.values())
        return {series: list(chain.from_iterable(each)) for series, each in files.items()}

    def _compare(self, line_counts: Iterable[list[int]]) -> int:
        """Refuse series of unequal length: file by file where the files pair up."""
        (first, first_counts), *others = zip(self.texts.values(), line_counts, strict=True)
        for text, counts in others:
            pairs: Iterable[tuple[object, int, object, int]]
            if len(counts) == len(first_counts):
                pairs = zip(first.paths(), first_counts, text.paths(), counts, strict=True)
            else:
                pairs = [(first, sum(first_counts), text, sum(counts))]
            for left, left_count, right, right_count in pairs:
                if left_count != right_count:
                    raise UserError(
                        f"[{self.name}] {left} has {left_count:,} lines, but {right} has "
                        f"{right_count:,}. Parallel files need one line for each sentence."
                    )
        return sum(first_counts)


def from_files(name: str, lazy: bool = False, **keys: TextSetting) -> Dataset:
    """Neural Monkey's older form: `s_X` is the text of series X, and `s_X_out` its output."""
    require(*((key, key.startswith("s_"), "should be s_SERIES or s_SERIES_out.") for key in keys))
    named = {key.removeprefix("s_"): value for key, value in keys.items()}
    inputs = {key: value for key, value in named.items() if not key.endswith("_out")}
    outputs = [(key.removesuffix("_out"), str(named[key])) for key in named if key not in inputs]
    return Dataset(name=name, series=list(inputs), data=list(inputs.values()), outputs=outputs)
