"""The runner that decodes greedily, and what every runner shares."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from nmexp.data.text import Text
from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.ranges import PositiveInt
from nmexp.runners.trained_model import BackendName, Resources, TrainedModel
from nmexp.runtime.frame_reader import FrameReader
from nmexp.runtime.searches import GreedySearch, Search, WeightedSearch
from nmexp.runtime.translator import Translator
from nmexp.search.beam import BeamSearch


@dataclass(kw_only=True, eq=False)
class Runner:
    """Decodes with the network alone: greedily, unless the decoder sets a `beam_width`."""

    name: str
    output_series: str
    decoder: CTCDecoder
    backend: BackendName = "tensorflow"
    max_input_tokens: PositiveInt = 200
    n_best: PositiveInt = 1
    postprocess: Callable[[Any], Any] | None = None

    @property
    def n_best_series(self) -> str:
        return f"{self.output_series}.nbest"

    @property
    def needs_tuning(self) -> bool:
        return False

    def input_texts(self) -> Iterator[tuple[str, Text]]:
        return iter(())

    def prepare(self, resources: Resources) -> None:
        """Make and check what needs no weights, so that a mistake shows before training."""

    def search(self, model: TrainedModel) -> Search:
        if self.decoder.beam_width == 1:
            return GreedySearch()
        beam = BeamSearch(
            [],
            tokens=model.resources.workspace.vocabulary(self.decoder.vocabulary).tokens,
            split_factor=self.decoder.encoder.states_per_token,
            open_language_model=NotImplemented,
            beam_size=self.decoder.beam_width,
        )
        return WeightedSearch(beam, [])

    def translator(self, reader: FrameReader, search: Search) -> Translator:
        return Translator(reader, search, self.max_input_tokens, self.postprocess)

    def open(self, model: TrainedModel) -> Translator:
        return self.translator(model.reader(self.decoder, self.backend), self.search(model))
