"""The runner that replaces each `<unk>` of another."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nmexp.data.dataset import Dataset
from nmexp.data.derived import DerivedFiles
from nmexp.data.dictionary import likeliest_translations
from nmexp.data.text import combined
from nmexp.errors import require
from nmexp.files import read_lines, write_lines
from nmexp.parts.decoder import AutoregressiveDecoder, Decoder
from nmexp.parts.embedded_sequence import EmbeddedSequence
from nmexp.parts.part import Part
from nmexp.parts.spelling import SpellingDecoder, word_list_rule
from nmexp.runners.beam_runner import BeamSearchRunner, limit_of, stepwise_engine
from nmexp.runners.greedy_runner import GreedyRunner
from nmexp.runners.models import Ensemble, Model, TrainedModel
from nmexp.runners.resources import Resources
from nmexp.runners.runner import TranslatingRunner
from nmexp.runtime.unknown_words import FillingEngine, looking_up, spelling
from nmexp.search.stepwise import BeamSettings


@dataclass(kw_only=True, eq=False)
class UnknownWordRunner(TranslatingRunner):
    """A `speller` writes the word. Without one, the most attended source word is copied, or
    translated if it occurs in the dataset `dictionary`."""

    runner: GreedyRunner | BeamSearchRunner
    speller: SpellingDecoder | None = None
    dictionary: Dataset | None = None
    decoder: Decoder = field(init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.follow(self.runner)
        decoder = self.decoder
        require(
            ("runner", isinstance(decoder, AutoregressiveDecoder), "it must be autoregressive."),
            word_list_rule("runner", decoder.vocabulary),
            ("speller", not (self.speller and self.dictionary), "give it or a dictionary."),
            (
                "speller",
                not self.speller or self.speller.decoder is decoder,
                "it has another decoder.",
            ),
        )
        if self.speller is None:
            self._source = self._attended_words()
            known = self.dictionary.series if self.dictionary else self._sides
            cause = f"it needs the series {' and '.join(self._sides)}."
            require(("dictionary", set(self._sides) <= set(known), cause))

    def _attended_words(self) -> EmbeddedSequence:
        assert isinstance(self.decoder, AutoregressiveDecoder)
        attended = self.decoder.attended
        is_wordwise = attended and attended[0].states_per_token == 1
        require(("runner", is_wordwise, "its decoder must attend to a state for each word."))
        assert isinstance(source := attended[0].origin, EmbeddedSequence)
        require(word_list_rule("runner", source.vocabulary))
        return source

    @property
    def _sides(self) -> list[str]:
        return [self._source.data_id, self.decoder.data_id]

    @property
    def parts(self) -> Sequence[Part]:
        return [self.decoder, self.speller] if self.speller else [self.decoder]

    @property
    def series_read(self) -> list[str]:
        return self.runner.series_read

    def prepare(self, resources: Resources) -> None:
        self._entries(resources.workspace.derived)

    def _entries(self, derived: DerivedFiles) -> dict[str, str]:
        if (dataset := self.dictionary) is None:
            return {}

        def make(output: Path) -> None:
            dataset.count_lines()
            pairs = zip(*(dataset.lines(name, derived) for name in self._sides), strict=True)
            write_lines(output, map("\t".join, likeliest_translations(pairs).items()))

        recipe = combined("dictionary", list(map(dataset.recipe, self._sides)))
        lines = read_lines(derived.get("dictionary.tsv", *recipe, make))
        return dict(line.split("\t") for line in lines)

    def engine(self, model: Model) -> FillingEngine:
        settings, limit = self.runner.stepwise_search()
        engine = stepwise_engine(model, self.decoder, settings, limit)
        if self.speller is None:
            return looking_up(engine, self._entries(model.resources.workspace.derived))
        if isinstance(model, Ensemble):  # Its first member spells.
            model = TrainedModel(model.resources, model.checkpoint)
        beam = BeamSettings(beam_size=settings.beam_size)
        return spelling(engine, stepwise_engine(model, self.speller, beam, limit_of(self.speller)))
