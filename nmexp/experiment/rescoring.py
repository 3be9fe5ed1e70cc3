"""The runner that lets another run choose among a runner's best translations."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from nmexp.data.text import Text
from nmexp.errors import UserError, require
from nmexp.experiment.other_run import OtherRun
from nmexp.files import read_versioned, write_versioned
from nmexp.fingerprints import file_digest, plain
from nmexp.parts.decoder import AutoregressiveDecoder, Decoder
from nmexp.ranges import PositiveInt
from nmexp.runners.models import Model, TrainedModel
from nmexp.runners.resources import Resources
from nmexp.runners.runner import TranslatingRunner
from nmexp.runners.tuning import WEIGHTS_FORMAT, TuningSet
from nmexp.runtime.rescoring import (
    FEATURE_NAMES,
    NATS_PER_TOKEN_TRIED,
    NATS_WITHOUT_A_SOURCE,
    RescoredEngine,
    best_weights,
)
from nmexp.runtime.translator import Translator

log = logging.getLogger("nmexp")


@dataclass(kw_only=True, eq=False)
class RescoringRunner(TranslatingRunner):
    """`run` is autoregressive. Unless `weights` are given, they are tuned on the validation set."""

    runner: TranslatingRunner
    run: str
    candidates: PositiveInt = 100  # at most; the search may hold fewer
    weights: tuple[float, float] | None = None
    decoder: Decoder = field(init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(("n_best", self.n_best <= self.candidates, "cannot exceed candidates."))
        self.follow(self.runner)
        self._run = OtherRun((self.run,))

    @property
    def needs_tuning(self) -> bool:
        return self.weights is None or self.runner.needs_tuning

    @property
    def tokens_per_frame(self) -> int:
        return self.runner.tokens_per_frame

    def input_texts(self) -> Iterator[tuple[str, Text]]:
        yield from super().input_texts()
        yield "run", self._run

    def texts_learnt_from(self) -> Sequence[Text]:
        return self.runner.texts_learnt_from()

    def prepare(self, resources: Resources) -> None:
        self._check_rescorer()
        super().prepare(resources)
        self.runner.prepare(resources)

    def _check_rescorer(self) -> None:
        """Without opening its model, so that a wrong one is refused before training."""
        from nmexp.experiment.experiment import Experiment

        if not self._run.is_run:
            raise UserError(
                f"[{self.name}] run: there is no run at {self._run.path.absolute()}. Put it there, "
                f"or translate without it: --runner {self.runner.name}."
            )
        other = Experiment.stored_in(self._run.path).runner(None)
        if not isinstance(other.decoder, AutoregressiveDecoder):
            raise UserError(f"[{self.name}] run: {self.run} is not an autoregressive model's run.")
        for name in set(other.series_read) - set(self.series_read):
            raise UserError(f"[{self.name}] run: it reads a series {name}, which this model lacks.")

    @cached_property
    def _rescorer(self) -> Translator:
        self._check_rescorer()
        # It gets the series as this model reads them, already preprocessed.
        return replace(self._run.open(), processing=None)

    def engine(self, model: Model) -> RescoredEngine:
        engine = RescoredEngine(self.runner.engine(model), self._rescorer, self.candidates)
        return replace(engine, weights=self.weights or self._tuned_weights(model, engine))

    def _tuned_weights(self, model: Model, engine: RescoredEngine) -> Sequence[float]:
        assert isinstance(model, TrainedModel)
        resources = model.resources
        first_pass = (
            _without_text_keys(plain(self.runner)),
            getattr(engine.engine, "feature_weights", None),
        )
        settings = [
            model.checkpoint.digest,
            list(map(file_digest, self._run.existing())),
            first_pass,
            self.candidates,
            resources.tuning_file().name,
        ]

        def make(output: Path) -> None:
            log.info("Tuning the weights of [%s].", self.name)
            tuning = TuningSet.of(self, engine, resources)
            nats = NATS_PER_TOKEN_TRIED if self._rescorer.series else NATS_WITHOUT_A_SOURCE
            lists = engine.unweighted(tuning.sources)
            weights, before, after = best_weights(lists, tuning.bleu, nats)
            log.info("Tuned %s: BLEU %.2f -> %.2f on the validation set.", weights, before, after)
            write_versioned(output, WEIGHTS_FORMAT, {"features": FEATURE_NAMES, "weights": weights})

        path = resources.workspace.derived.get("weights.json", settings, [], make)
        return read_versioned(path, WEIGHTS_FORMAT)["weights"]


def _without_text_keys(runner: dict[str, object]) -> dict[str, object]:
    """Tuning sees the raw model."""
    return {key: value for key, value in runner.items() if key not in ("text_layer", "glossary")}
