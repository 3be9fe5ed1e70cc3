"""What runners need apart from weights, so that it can be checked before training."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nmexp.data.dataset import Dataset
from nmexp.data.sequences import Field
from nmexp.data.workspace import Workspace
from nmexp.errors import UserError
from nmexp.files import read_lines, write_lines
from nmexp.lm.model import NgramModel
from nmexp.lm.sections import LanguageModel, load_quickly
from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.parts.embedded_sequence import embedded_inputs
from nmexp.parts.part import Part
from nmexp.runners.plain_text import ExperimentText, kept_style
from nmexp.runtime.frame_reader import Backend, FrameReader
from nmexp.text.style import Style


@dataclass
class Resources:
    workspace: Workspace
    validation: Dataset | None
    threads: int | None = None
    batch_size: int | None = None
    text: ExperimentText = ExperimentText()
    tokenizer: str | None = None  # of BLEU, if the experiment names one
    _language_models: dict[Path, NgramModel] = field(default_factory=dict)

    def fields(self, part: Part) -> list[Field]:
        return [sequence.field(self.workspace) for sequence in embedded_inputs([part])]

    def reader(self, decoder: CTCDecoder, backend: Backend) -> FrameReader:
        return FrameReader(
            backend,
            self.fields(decoder),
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
            series = dataset.read(self.workspace.derived)
            rows = zip(*series.values(), strict=True)
            write_lines(to, (json.dumps(dict(zip(series, row, strict=True))) for row in rows))

        recipes = [dataset.recipe(series) for series in dataset.series]
        settings = [dataset.series, [each for each, _ in recipes]]
        texts = [text for _, each in recipes for text in each]
        return self.workspace.derived.get("tuning.jsonl", settings, texts, copy)

    def tuning_set(self) -> Sequence[dict[str, str]]:
        path = self.tuning_file()
        try:
            return [json.loads(line) for line in read_lines(path)]
        except ValueError:
            raise UserError(
                f"{path}: the run's copy of its validation set is damaged. Restore it, or delete "
                "it and run nmexp-train again where the data is."
            ) from None

    def style(self, series: str) -> Style:
        """A run of format 1 has not measured its training text, so its validation set serves."""
        if (kept := kept_style(self.workspace.derived, series)) is not None:
            return kept
        rows = self.tuning_set() if self.validation else []
        return self.text.measure([row.get(series, "") for row in rows])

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
            model = load_quickly(path, self.workspace.derived)
            model.check_coverage(
                vocabulary.emitted, sample or None, quiet=self.workspace.derived.sealed
            )
            self._language_models[path] = model
        return self._language_models[path]
