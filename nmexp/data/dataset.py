"""Parallel texts, and the series derived from them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from nmexp.data.batching import BatchingScheme
from nmexp.data.derivations import Derivation, EachSentence, LinesOf, WholeDataset
from nmexp.data.derived import DerivedFiles
from nmexp.data.parallel import ParallelTexts
from nmexp.data.processors.preprocessor import Preprocessor, Process
from nmexp.data.processors.tags import LanguageTag
from nmexp.data.text import Reader, Recipe, Text, TextSetting, as_text, combined
from nmexp.data.writers import UTF8_WRITER, Writer
from nmexp.errors import SettingError, require, suggest
from nmexp.files import user_path
from nmexp.keys import Incidental, NoEffect
from nmexp.ranges import PositiveFloat, PositiveInt


@dataclass(kw_only=True, eq=False)
class Dataset:
    """Named series whose lines correspond. `outputs` says where translations are written."""

    name: str
    series: Sequence[str]
    data: Sequence[TextSetting | tuple[Process, str] | Process]
    outputs: Incidental[Sequence[tuple[str, str] | tuple[str, str, Writer]] | None] = None
    batching: BatchingScheme | None = None
    shuffled: bool = True
    weight: PositiveFloat = 1.0  # how often an epoch of training goes through it
    check_slips: Incidental[bool] = True  # False suits series that do not translate each other.
    buffer_size: NoEffect[PositiveInt | None] = None
    texts: dict[str, Text] = field(init=False)
    """The series that are read from files."""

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
        items: dict[str, Any] = dict(zip(self.series, self.data, strict=True))
        self.texts = {name: as_text(item) for name, item in items.items() if not _is_code(item)}
        self._derivations: dict[str, Derivation] = {}
        for name, item in items.items():
            label = f"[{self.name}] series {name}"
            if callable(item):
                available = [*self.texts, *self._derivations]
                self._derivations[name] = WholeDataset(label, item, available)
            elif _is_code(item):
                self._derivations[name] = EachSentence(label, *item)
        require(*(("data", False, cause) for cause in self._derivation_problems()))

    def _derivation_problems(self) -> Iterator[str]:
        for name, each in self._derivations.items():
            if isinstance(each.function, type):
                yield f"{name} is made by a class. Give it a section, and refer to that."
            elif isinstance(each, WholeDataset) and isinstance(each.function, Preprocessor):
                yield f'{name} needs a series to preprocess: write (<preprocessor>, "series").'
            for source in each.sources:
                if source not in self.series:
                    hint = suggest(source, (other for other in self.series if other != name))
                    yield f"{name} is made from {source}, but there is no such series.{hint}"
        try:
            TopologicalSorter({n: each.sources for n, each in self._derivations.items()}).prepare()
        except CycleError as error:
            yield f"series are made from each other in a cycle: {' -> '.join(error.args[1])}."
        if not self.texts:
            yield "at least one series must come from a file."

    def input_texts(self) -> Iterator[tuple[str, Text]]:
        return (("data", text) for text in self.texts.values())

    @property
    def parallel(self) -> ParallelTexts:
        return ParallelTexts(list(self.texts.values()), f"[{self.name}] ")

    @property
    def output_paths(self) -> list[tuple[str, Path]]:
        return [(output[0], user_path(output[1])) for output in self.outputs or ()]

    @property
    def writers(self) -> dict[tuple[str, Path], Writer]:
        """Those that `outputs` names, by series and path."""
        outputs = zip(self.output_paths, self.outputs or (), strict=True)
        return {key: each[2] for key, each in outputs if len(each) == 3}

    def write(self, series: str, path: Path, lines: Iterable[str]) -> None:
        """With the writer that `outputs` gives for this series and path, if it gives one."""
        self.writers.get((series, path), UTF8_WRITER).write(path, lines)

    def sources_of(self, names: Iterable[str]) -> list[str]:
        """The series in files that these come from."""
        found: list[str] = []
        for name in names:
            derivation = self._derivations.get(name)
            found += self.sources_of(derivation.sources) if derivation else [name]
        return list(dict.fromkeys(found))

    def is_plain(self, series: str) -> bool:
        """Return whether the series is the text as people wrote it, but for a language tag."""
        if derivation := self._derivations.get(series):
            is_tagged = isinstance(derivation.function, LanguageTag)
            return is_tagged and self.is_plain(derivation.sources[0])
        return type(self.texts[series].reader).tokenize is Reader.tokenize

    def recipe(self, series: str) -> Recipe:
        if series in self.texts:
            return "text", [self.texts[series]]
        derivation = self._derivations[series]
        return combined("derived", [derivation.recipe(), *map(self.recipe, derivation.sources)])

    def lines(self, series: str, derived: DerivedFiles | None = None) -> Iterator[str]:
        """With `derived`, here and below, preprocessors use the run's copies of their files."""
        places = list(self.texts)
        return self._lines(series, lambda name: self.parallel.lines(places.index(name)), derived)

    def derive(
        self,
        given: Mapping[str, list[str]],
        wanted: Sequence[str],
        derived: DerivedFiles | None = None,
    ) -> dict[str, list[str]]:
        """`given` takes the place of the files, and must hold `sources_of(wanted)`."""
        return {name: list(self._lines(name, given.__getitem__, derived)) for name in wanted}

    def _lines(self, series: str, in_file: LinesOf, derived: DerivedFiles | None) -> Iterator[str]:
        if derivation := self._derivations.get(series):
            return derivation.lines(lambda name: self._lines(name, in_file, derived), derived)
        return iter(in_file(series))

    def count_lines(self) -> int:
        """Reads each file once, keeping nothing, and so finds bad bytes and unequal lengths."""
        return self.parallel.count()

    def read(self, derived: DerivedFiles | None = None) -> dict[str, list[str]]:
        given = dict(zip(self.texts, self.parallel.read(), strict=True))
        return self.derive(given, self.series, derived)


def _is_code(item: object) -> bool:
    return callable(item[0] if isinstance(item, tuple) and item else item)


def from_files(
    name: str,
    lazy: NoEffect[bool] = False,
    preprocessors: Sequence[tuple[str, str, Process]] | None = None,
    check_slips: Incidental[bool] = True,
    **keys: Any,
) -> Dataset:
    """Neural Monkey's older form, in which `preprocessors` are (from, to, function).

    `s_X` is the text of series X, `s_X_out` its output, and `pre_X` a function that makes it.
    """
    prefixes = ("s_", "pre_")
    functions = {key: value for key, value in keys.items() if key.startswith("pre_")}
    require(
        *(
            (k, k.startswith(prefixes), "should be s_SERIES, s_SERIES_out or pre_SERIES.")
            for k in keys
        ),
        *((key, callable(value), "expected a function.") for key, value in functions.items()),
    )
    named = {key.removeprefix("s_"): value for key, value in keys.items() if key not in functions}
    inputs = [(key, value) for key, value in named.items() if not key.endswith("_out")]
    inputs += [(to, (function, source)) for source, to, function in preprocessors or ()]
    inputs += [(key.removeprefix("pre_"), function) for key, function in functions.items()]
    outputs = [(k.removesuffix("_out"), str(v)) for k, v in named.items() if k.endswith("_out")]
    series, data = [series for series, _ in inputs], [item for _, item in inputs]
    try:
        return Dataset(
            name=name, series=series, data=data, outputs=outputs, check_slips=check_slips
        )
    except SettingError as error:
        # This form has neither of the keys that the problems name.
        key = "preprocessors" if preprocessors else next(iter(functions), "class")
        raise SettingError(*((key, cause) for _, cause in error.problems)) from None
