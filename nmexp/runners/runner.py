"""What every runner offers, and what those that translate share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmexp.data.processors.editops import Postprocess
from nmexp.data.text import Text, as_text
from nmexp.errors import UserError, require
from nmexp.files import read_versioned, write_versioned
from nmexp.keys import Incidental, Output, Section
from nmexp.parts.decoder import Decoder
from nmexp.parts.embedded_sequence import embedded_inputs
from nmexp.parts.part import Part
from nmexp.ranges import PositiveInt
from nmexp.runners.models import Model
from nmexp.runners.resources import Resources
from nmexp.runtime.engine import Engine
from nmexp.runtime.translator import NEEDS_LAYER, Series, Translator, n_best_line, suits_text_layer
from nmexp.text.glossary import Glossary
from nmexp.text.layer import TextSettings

GLOSSARY_FORMAT = 1

Producer = Callable[[Series, Collection[str]], dict[str, list[Any]]]
"""From a dataset's series and the names of those to be written, an item for each sentence."""


@dataclass(kw_only=True, eq=False)
class Runner(Section, ABC):
    name: Incidental[str]
    output_series: Output[str]

    @property
    @abstractmethod
    def parts(self) -> Sequence[Part]:
        """Those whose outputs it uses."""

    @abstractmethod
    def open(self, model: Model) -> Producer: ...

    @property
    def series_read(self) -> list[str]:
        return [sequence.data_id for sequence in embedded_inputs(self.parts)]

    @property
    def lines_written(self) -> list[str]:
        """The series of text, which can be evaluated."""
        return [self.output_series]

    @property
    def series_written(self) -> list[str]:
        return self.lines_written

    @property
    def needs_tuning(self) -> bool:
        return False

    @property
    def tokens_per_frame(self) -> int:
        """How many of a CTC frame's top tokens it may look at."""
        return 1

    def input_texts(self) -> Iterator[tuple[str, Text]]:
        return iter(())

    def texts_learnt_from(self) -> Sequence[Text]:
        """Return the texts of its language models, which a test set should not overlap."""
        return ()

    def prepare(self, resources: Resources) -> None:  # noqa: B027
        """Make and check what needs no weights, so that a mistake shows before training."""


@dataclass(kw_only=True, eq=False)
class TranslatingRunner(Runner):
    decoder: Decoder
    max_input_tokens: PositiveInt | None = None
    n_best: Output[PositiveInt] = 1
    postprocess: Output[Callable[[Any], Any] | None] = None
    text_layer: Output[bool] = True
    glossary: Output[str | None] = None

    def __post_init__(self) -> None:
        require(
            (
                "postprocess",
                not isinstance(self.postprocess, type),
                "this is a class. Give it a section, and refer to that.",
            ),
            (
                "postprocess",
                not isinstance(self.postprocess, Postprocess),
                "it needs the dataset's series too, so it belongs in [main] postprocess.",
            ),
            ("glossary", self.text_layer or not self.glossary, "it needs text_layer=True."),
        )

    def follow(self, inner: "TranslatingRunner") -> None:
        """Take the decoder and the unset keys from the runner whose output this one improves."""
        self.decoder = inner.decoder
        self.max_input_tokens = self.max_input_tokens or inner.max_input_tokens
        self.postprocess = self.postprocess or inner.postprocess
        self.text_layer = self.text_layer and inner.text_layer
        self.glossary = self.glossary or (inner.glossary if self.text_layer else None)

    def input_texts(self) -> Iterator[tuple[str, Text]]:
        if self.glossary:
            yield "glossary", as_text(self.glossary)

    def prepare(self, resources: Resources) -> None:
        if self.glossary:
            self.text_settings(resources)

    def text_settings(self, resources: Resources) -> TextSettings | None:
        """Return what the text layer needs, or None if it is off for this runner."""
        fields = resources.fields(self.decoder)
        suits = (
            self.text_layer
            and self.postprocess is None
            and suits_text_layer(fields, resources.workspace.vocabulary(self.decoder.vocabulary))
            and resources.text.is_plain([fields[0].series, self.decoder.data_id])
        )
        if suits and not (style := resources.style(fields[0].series)).is_tokenized:
            return TextSettings(resources.text.languages, style, self._glossary(resources))
        if self.glossary:
            raise UserError(f"[{self.name}] glossary: it {NEEDS_LAYER}")
        return None

    def _glossary(self, resources: Resources) -> Glossary:
        if not self.glossary:
            return Glossary()
        text = as_text(self.glossary)

        def keep(path: Path) -> None:
            write_versioned(path, GLOSSARY_FORMAT, {"terms": Glossary.read(text.paths()[0]).terms})

        path = resources.workspace.derived.get("glossary.json", None, [text], keep)
        return Glossary(read_versioned(path, GLOSSARY_FORMAT)["terms"])

    @abstractmethod
    def engine(self, model: Model) -> Engine: ...

    @property
    def parts(self) -> Sequence[Part]:
        return [self.decoder]

    @property
    def ranks(self) -> dict[str, int]:
        """Which hypothesis each series of text holds."""
        return {self.output_series: 1}

    @property
    def lines_written(self) -> list[str]:
        return list(self.ranks)

    @property
    def series_written(self) -> list[str]:
        return [*self.ranks, f"{self.output_series}.nbest"]

    def translator(self, model: Model) -> Translator:
        engine, text = self.engine(model), self.text_settings(model.resources)
        # Another model of an ensemble may read words.
        text = text if suits_text_layer(engine.fields, engine.target) else None
        return Translator(engine, self.max_input_tokens, self.postprocess, text=text)

    def open(self, model: Model) -> Producer:
        translator, lists = self.translator(model), self.series_written[-1]

        def produce(inputs: Series, wanted: Collection[str]) -> dict[str, list[Any]]:
            sentences = rows_of(inputs, translator.series)
            count = max(*self.ranks.values(), self.n_best if lists in wanted else 1)
            if count == 1 and lists not in wanted:
                return dict.fromkeys(self.ranks, translator.translate(sentences))
            found = translator.n_best(sentences, count)
            outputs = {
                series: [ranked[:rank][-1].text for ranked in found]
                for series, rank in self.ranks.items()
            }
            if lists in wanted:
                outputs[lists] = [n_best_line(ranked[: self.n_best]) for ranked in found]
            return outputs

        return produce


def rows_of(inputs: Series, series: Sequence[str]) -> list[tuple[str, ...]]:
    for name in set(series) - inputs.keys():
        raise UserError(f"A model reads the series {name}, but there is only {', '.join(inputs)}.")
    count = len(next(iter(inputs.values())))
    return list(zip(*(inputs[name] for name in series), strict=True)) if series else [()] * count
