"""The [main] sections of an experiment file and of a datasets file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from nmexp.data.batching import BatchingScheme
from nmexp.data.dataset import Dataset
from nmexp.data.processors.tags import language_rule
from nmexp.errors import require
from nmexp.keys import Decoding, Incidental, NoEffect, Output
from nmexp.metrics.averages import AverageEvaluator
from nmexp.metrics.evaluators import BLEU, BLEUEvaluator, Evaluator
from nmexp.parts.decoder import Decoder
from nmexp.parts.part import Part
from nmexp.ranges import KeepProbability, NonNegativeInt, PositiveFloat, PositiveInt
from nmexp.runners.runner import Runner, TranslatingRunner
from nmexp.training.periods import PERIOD_RULE, is_period
from nmexp.training.plan import Plan
from nmexp.training.trainers import MultitaskTrainer, Rotations, Trainer

if TYPE_CHECKING:
    _Runners = Sequence[Runner]  # Once [main] is built.
else:
    _Runners = Sequence[Runner] | Runner

DEFAULT_BATCHING = BatchingScheme(batch_size=2000, token_level_batching=True)


@dataclass(kw_only=True, frozen=True)
class Manager:
    """Threads and checkpoints. Without `num_threads`, every core of the job is used."""

    num_threads: PositiveInt | None = None
    save_n_best: PositiveInt = 1
    minimize_metric: bool = False
    num_sessions: NoEffect[PositiveInt] = 1
    gpu_allow_growth: NoEffect[bool] = True
    per_process_gpu_memory_fraction: NoEffect[PositiveFloat] = 1.0
    enable_tf_debug: NoEffect[bool] = False


class Evaluation(NamedTuple):
    output: str
    reference: str
    evaluator: Evaluator


@dataclass(kw_only=True, eq=False)
class Main(Plan):
    """The last of `evaluation`, on the last of `val_dataset`, selects checkpoints."""

    output: Incidental[str]
    runners: Decoding[_Runners]
    name: Incidental[str] = "main"
    languages: Decoding[tuple[str, str] | list[str] | None] = None
    overwrite_output_dir: Incidental[bool] = False
    tf_manager: Manager = Manager()
    trainer: Trainer | MultitaskTrainer | Sequence[Trainer | MultitaskTrainer] | None = None
    initial_variables: str | tuple[str] | list[str] | None = None
    cache: Incidental[str | None] = None
    train_dataset: Dataset | Sequence[Dataset] | None = None
    val_dataset: Dataset | Sequence[Dataset] | None = None
    test_datasets: Output[Sequence[Dataset]] = ()
    evaluation: Output[Sequence[tuple[str, Evaluator] | tuple[str, str, Evaluator]]] = ()
    batch_size: PositiveInt | None = None
    batching_scheme: BatchingScheme | None = None
    runners_batch_size: Decoding[PositiveInt | None] = None
    inspected_sentences: Output[NonNegativeInt] = 50
    max_train_length: PositiveInt = 250
    max_left_out: Incidental[KeepProbability] = 0.1
    val_preview_input_series: Incidental[Sequence[str] | None] = None
    val_preview_output_series: Incidental[Sequence[str] | None] = None
    val_preview_num_examples: Incidental[NonNegativeInt] = 3
    postprocess: Sequence[tuple[str, Callable[[Any, Any], Any]]] | None = None
    visualize_embeddings: NoEffect[Sequence[Part] | None] = None
    train_start_offset: Literal[0] = 0  # A rerun resumes by itself.

    def __post_init__(self) -> None:
        self.runners = [self.runners] if isinstance(self.runners, Runner) else self.runners
        series = [name for runner in self.runners for name in runner.series_written]
        if isinstance(self.initial_variables, list | tuple):
            require(("initial_variables", len(self.initial_variables) == 1, "name one checkpoint."))
            (self.initial_variables,) = self.initial_variables
        require(
            ("output", self.output.strip(), "name a directory."),
            (
                "languages",
                self.languages is None or len(self.languages) == 2,
                'name the source language and the target language, as in ["en", "de"].',
            ),
            *(language_rule("languages", each) for each in self.languages or ()),
            ("runners", self.runners, "name at least one runner."),
            ("runners", len(set(series)) == len(series), "each needs its own output_series."),
            ("logging_period", is_period(self.logging_period), PERIOD_RULE),
            ("validation_period", is_period(self.validation_period), PERIOD_RULE),
            ("checkpoint_period", is_period(self.checkpoint_period), PERIOD_RULE),
            (
                "trainer",
                len({trainer.batches_per_update for trainer in self.trainers}) <= 1,
                "all trainers need the same batches_per_update.",
            ),
            (
                "train_dataset",
                max((each.weight for each in self.training_sets), default=1) >= 1,
                "an epoch must hold the whole of one dataset. Give one a weight of at least 1.",
            ),
            ("random_seed", self.random_seed < 2**32, f"must be below {2**32}."),
            (
                "batch_size",
                self.batch_size is None or self.batching_scheme is None,
                "give either batch_size or batching_scheme.",
            ),
        )
        if self.trainer and self.train_dataset:
            require(*(("trainer", False, c) for c in self._why_datasets_and_trainers_do_not_pair()))

    @property
    def validation_sets(self) -> Sequence[Dataset]:
        return _listed(self.val_dataset)

    @property
    def training_sets(self) -> Sequence[Dataset]:
        """The first one sets how their mixture is batched and shuffled."""
        return _listed(self.train_dataset)

    @property
    def usual_dataset(self) -> Dataset | None:
        """The one that shows how new text is preprocessed. Training may add noise."""
        return next(iter([*self.validation_sets[-1:], *self.training_sets]), None)

    @property
    def lower_is_better(self) -> bool:
        """Of the metric that selects checkpoints. A plain average has no direction of its own."""
        evaluator = self.evaluations[-1].evaluator
        is_told = self.tf_manager.minimize_metric and isinstance(evaluator, AverageEvaluator)
        return evaluator.lower_is_better or is_told

    @property
    def evaluations(self) -> list[Evaluation]:
        """If none is given, validation still needs one: the BLEU of the last translating runner."""
        if self.validation_sets and not self.evaluation:
            last = self.translating_runners[-1:]
            return [Evaluation(r.lines_written[0], r.decoder.data_id, BLEU) for r in last]
        return [Evaluation(item[0], str(item[-2]), item[-1]) for item in self.evaluation]

    @property
    def tokenizer(self) -> str | None:
        """The one that the last BLEU of `evaluation` names, by which searches are also tuned."""
        bleus = [e.evaluator for e in self.evaluations if isinstance(e.evaluator, BLEUEvaluator)]
        return bleus[-1].tokenize if bleus else None

    @property
    def translating_runners(self) -> list[TranslatingRunner]:
        return [runner for runner in self.runners if isinstance(runner, TranslatingRunner)]

    @property
    def lines_written(self) -> list[str]:
        by_runners = [name for runner in self.runners for name in runner.lines_written]
        return [*by_runners, *(name for name, _ in self.postprocess or ())]

    @property
    def output_sources(self) -> dict[str, str]:
        """What a dataset's `outputs` may name, with the series that is then written.

        The name of a reference stands for the last output that is evaluated against it.
        """
        names = [
            *self.lines_written,
            *(n for runner in self.runners for n in runner.series_written),
        ]
        compared = {e.reference: e.output for e in self.evaluations if e.output in names}
        return compared | {name: name for name in names}

    @property
    def _rotations(self) -> list[Sequence[Trainer]]:
        given = self.trainer if isinstance(self.trainer, Sequence) else filter(None, [self.trainer])
        return [each.rotation for each in given]

    @property
    def trainers(self) -> list[Trainer]:
        return list(dict.fromkeys(trainer for each in self._rotations for trainer in each))

    @property
    def decoders(self) -> list[Decoder]:
        """Those that are trained."""
        return _decoders(self.trainers)

    def _trainers_of(self, dataset: Dataset) -> list[Trainer]:
        naming = [each for each in self.trainers if dataset in each.datasets]
        return naming or [each for each in self.trainers if not each.datasets]

    def decoders_of(self, dataset: Dataset) -> list[Decoder]:
        return _decoders(self._trainers_of(dataset))

    @property
    def tasks(self) -> dict[Rotations, list[int]]:
        """The training sets' places, by the trainers that get their batches."""
        tasks: dict[Rotations, list[int]] = {}
        for at, dataset in enumerate(self.training_sets):
            own = self._trainers_of(dataset)
            rotations = (tuple(t for t in each if t in own) for each in self._rotations)
            tasks.setdefault(tuple(filter(None, rotations)), []).append(at)
        return tasks

    def _why_datasets_and_trainers_do_not_pair(self) -> Iterator[str]:
        sets = self.training_sets
        for dataset in {each for t in self.trainers for each in t.datasets} - set(sets):
            yield f"one names [{dataset.name}], which is not in train_dataset."
        for dataset in sets:
            if not self._trainers_of(dataset):
                yield f"none gets [{dataset.name}]. Add it to the datasets of one."
        if set(self.trainers) - {each for dataset in sets for each in self._trainers_of(dataset)}:
            yield "one gets no batches, as others name every dataset. Give it datasets too."

    def batching_of(self, dataset: Dataset) -> BatchingScheme:
        by_count = BatchingScheme(batch_size=self.batch_size) if self.batch_size else None
        return dataset.batching or self.batching_scheme or by_count or DEFAULT_BATCHING


def _decoders(trainers: Sequence[Trainer]) -> list[Decoder]:
    return list(dict.fromkeys(each for trainer in trainers for each in trainer.loss_weights))


def _listed(given: Dataset | Sequence[Dataset] | None) -> Sequence[Dataset]:
    return [given] if isinstance(given, Dataset) else given or []


@dataclass(kw_only=True, frozen=True)
class DatasetsMain:
    """What `nmexp-run` translates. Several `variables` form an ensemble."""

    test_datasets: Sequence[Dataset]
    variables: Sequence[str] = ()
    weights: Sequence[PositiveFloat] | None = None
    batch_size: PositiveInt | None = None

    def __post_init__(self) -> None:
        fits = self.weights is None or len(self.weights) == len(self.variables)
        require(("weights", fits, f"needs one for each of the {len(self.variables)} variables."))
