"""The [main] sections of an experiment file and of a datasets file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nmexp.data.batching import BatchingScheme
from nmexp.data.dataset import Dataset
from nmexp.errors import require
from nmexp.metrics.evaluators import Evaluator
from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.ranges import NonNegativeInt, PositiveFloat, PositiveInt
from nmexp.runners.runner import Runner
from nmexp.training.periods import PERIOD_RULE, is_period
from nmexp.training.plan import Plan
from nmexp.training.trainers import Trainer

DEFAULT_BATCHING = BatchingScheme(batch_size=2000, token_level_batching=True)


@dataclass(kw_only=True, frozen=True)
class Manager:
    """Threads and checkpoints. Without `num_threads`, every core of the job is used."""

    num_threads: PositiveInt | None = None
    save_n_best: PositiveInt = 1
    # Neural Monkey's other keys have no effect. Each metric knows its own direction.
    num_sessions: PositiveInt = 1
    minimize_metric: bool = False
    gpu_allow_growth: bool = True
    per_process_gpu_memory_fraction: PositiveFloat = 1.0
    enable_tf_debug: bool = False


class Evaluation(NamedTuple):
    output: str
    reference: str
    evaluator: Evaluator


@dataclass(kw_only=True, eq=False)
class Main(Plan):
    """The last of `evaluation`, on the last of `val_dataset`, selects checkpoints."""

    output: str
    runners: Sequence[Runner]
    name: str = "main"
    overwrite_output_dir: bool = False
    tf_manager: Manager = Manager()
    trainer: Trainer | None = None
    train_dataset: Dataset | None = None
    val_dataset: Dataset | Sequence[Dataset] | None = None
    test_datasets: Sequence[Dataset] = ()
    evaluation: Sequence[tuple[str, Evaluator] | tuple[str, str, Evaluator]] = ()
    batch_size: PositiveInt | None = None
    batching_scheme: BatchingScheme | None = None
    runners_batch_size: PositiveInt | None = None
    max_train_length: PositiveInt = 250
    val_preview_input_series: Sequence[str] | None = None
    val_preview_output_series: Sequence[str] | None = None
    val_preview_num_examples: NonNegativeInt = 3
    postprocess: None = None

    def __post_init__(self) -> None:
        series = [runner.output_series for runner in self.runners]
        require(
            ("output", self.output.strip(), "name a directory."),
            ("runners", self.runners, "name at least one runner."),
            ("runners", len(set(series)) == len(series), "each needs its own output_series."),
            ("logging_period", is_period(self.logging_period), PERIOD_RULE),
            ("validation_period", is_period(self.validation_period), PERIOD_RULE),
            ("random_seed", self.random_seed < 2**32, f"must be below {2**32}."),
            (
                "batch_size",
                self.batch_size is None or self.batching_scheme is None,
                "give either batch_size or batching_scheme.",
            ),
        )

    @property
    def validation_sets(self) -> Sequence[Dataset]:
        given = self.val_dataset or []
        return [given] if isinstance(given, Dataset) else given

    @property
    def evaluations(self) -> list[Evaluation]:
        return [Evaluation(item[0], str(item[-2]), item[-1]) for item in self.evaluation]

    @property
    def decoders(self) -> list[CTCDecoder]:
        trained = self.trainer.loss_weights if self.trainer else {}
        return list(dict.fromkeys([*trained, *(runner.decoder for runner in self.runners)]))

    def batching_of(self, dataset: Dataset) -> BatchingScheme:
        by_count = BatchingScheme(batch_size=self.batch_size) if self.batch_size else None
        return dataset.batching or self.batching_scheme or by_count or DEFAULT_BATCHING


@dataclass(kw_only=True, frozen=True)
class DatasetsMain:
    """What `nmexp-run` translates, and with which checkpoint if not the run's default."""

    test_datasets: Sequence[Dataset]
    variables: Sequence[str] = ()
    batch_size: PositiveInt | None = None

    def __post_init__(self) -> None:
        require(
            (
                "variables",
                len(self.variables) <= 1,
                "CTC models do not ensemble, as their frames need not align. Name one "
                "checkpoint, such as the run's variables.data.avg.",
            )
        )
