"""A checkpoint with everything derived from it, shared by a run's runners."""

import json
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from nmexp.data.dataset import Dataset
from nmexp.data.workspace import Workspace
from nmexp.errors import UserError
from nmexp.files import read_lines, write_lines
from nmexp.lm.model import NgramModel
from nmexp.lm.sections import LanguageModel, load_quickly
from nmexp.network.checkpoint import Checkpoint, blueprint
from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.parts.embedded_sequence import embedded_inputs
from nmexp.runtime.frame_reader import Backend, FrameReader

if TYPE_CHECKING:
    from nmexp.network.network import Network

BackendName = Literal["tensorflow", "float32", "int8"]

# Part of a converted graph's fingerprint; raise it when the graph's inputs or outputs change.
GRAPH_FORMAT = 3

log = logging.getLogger("nmexp")


@dataclass
class Resources:
    """What runners need apart from weights, so that it can be checked before training."""

    workspace: Workspace
    validation: Dataset | None
    threads: int | None = None
    batch_size: int | None = None
    _language_models: dict[Path, NgramModel] = field(default_factory=dict)

    def reader(self, decoder: CTCDecoder, backend: Backend) -> FrameReader:
        return FrameReader(
            backend,
            [sequence.field(self.workspace) for sequence in embedded_inputs([decoder])],
            self.workspace.vocabulary(decoder.vocabulary),
            decoder.encoder.states_per_token,
            self.batch_size,
        )

    def tuning_file(self) -> Path:
        """The run's copy of the validation set: one JSON object of series for each sentence."""
        dataset = self.validation
        if dataset is None:
            raise UserError("Tuning needs [main] val_dataset. Set it, or give the runner weights.")

        def copy(to: Path) -> None:
            series = dataset.read()
            rows = zip(*series.values(), strict=True)
            write_lines(to, (json.dumps(dict(zip(series, row, strict=True))) for row in rows))

        texts = list(dataset.texts.values())
        return self.workspace.derived.get("tuning.jsonl", dataset.series, texts, copy)

    def tuning_set(self) -> Sequence[dict[str, str]]:
        return [json.loads(line) for line in read_lines(self.tuning_file())]

    def language_model_file(self, source: LanguageModel, decoder: CTCDecoder) -> Path:
        return source.file(self.workspace.derived, self.workspace.vocabulary(decoder.vocabulary))

    def language_model(self, source: LanguageModel, decoder: CTCDecoder) -> NgramModel:
        """Loaded once, and refused if its words are not the decoder's tokens."""
        path = self.language_model_file(source, decoder)
        if path not in self._language_models:
            vocabulary = self.workspace.vocabulary(decoder.vocabulary)
            rows = self.tuning_set() if self.validation else []
            references = vocabulary.segment(row.get(decoder.data_id, "") for row in rows)
            sample = Counter(token for reference in references for token in reference)
            emitted = [t for i, t in enumerate(vocabulary.tokens) if i not in vocabulary.control]
            model = load_quickly(path, self.workspace.derived)
            model.check_coverage(emitted, sample or None)
            self._language_models[path] = model
        return self._language_models[path]


class TrainedModel:
    def __init__(self, resources: Resources, checkpoint: Checkpoint) -> None:
        self.resources, self.checkpoint = resources, checkpoint
        self._readers: dict[tuple[CTCDecoder, BackendName], FrameReader] = {}

    def reader(self, decoder: CTCDecoder, backend: BackendName) -> FrameReader:
        if (decoder, backend) not in self._readers:
            self.checkpoint.check_fits(blueprint([decoder], self.resources.workspace))
            opened = self._backend(decoder, backend)
            self._readers[decoder, backend] = self.resources.reader(decoder, opened)
        return self._readers[decoder, backend]

    def graph_file(self, decoder: CTCDecoder, precision: BackendName) -> Path:
        def make(output: Path) -> None:
            from nmexp.export.litert import convert

            log.info("Converting the network to LiteRT in %s.", precision)
            convert(self._network(decoder), decoder, output, int8=precision == "int8")

        settings = [GRAPH_FORMAT, self.checkpoint.digest, decoder.name]
        return self.resources.workspace.derived.get(f"{precision}.tflite", settings, [], make)

    def _backend(self, decoder: CTCDecoder, name: BackendName) -> Backend:
        if name == "tensorflow":
            from nmexp.network.network import TensorFlowBackend

            return TensorFlowBackend(self._network(decoder), decoder)
        from nmexp.runtime.litert import LiteBackend

        return LiteBackend(self.graph_file(decoder, name), self.resources.threads)

    def _network(self, decoder: CTCDecoder) -> "Network":
        from nmexp.network.network import Network
        from nmexp.nn.threads import use_cores

        use_cores(self.resources.threads)
        network = Network([decoder], self.resources.workspace)
        network.assign(self.checkpoint.arrays())
        return network
