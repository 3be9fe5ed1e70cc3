"""An experiment file, read and checked."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from nmexp.catalog import CATALOG
from nmexp.config import Config, ConfigError, Mistake, read_config
from nmexp.data.derived import DerivedFiles
from nmexp.data.workspace import Workspace
from nmexp.errors import UserError
from nmexp.experiment import checks, file_checks
from nmexp.experiment.directory import EXPERIMENT, FORMAT, MARKER, RunDirectory
from nmexp.experiment.first_release import with_first_defaults
from nmexp.experiment.main import DatasetsMain, Main
from nmexp.experiment.processing import check_same_preprocessing
from nmexp.files import user_path, why_unwritable
from nmexp.jobs.cluster import Cluster
from nmexp.network.checkpoint import Checkpoint
from nmexp.runners.models import Ensemble, TrainedModel, Voter
from nmexp.runners.plain_text import ExperimentText
from nmexp.runners.resources import Resources
from nmexp.runners.runner import TranslatingRunner
from nmexp.runners.xent_runner import XentRunner
from nmexp.training.best import named_checkpoint

CACHE = "nmexp-cache"
Schema = TypeVar("Schema")

log = logging.getLogger("nmexp")


def build(
    config: Config,
    schema: type[Schema],
    check: Callable[[Schema], Iterable[Mistake]],
    *,
    needs_files: bool,
) -> Schema:
    """The file's [main], or all of its mistakes at once."""
    try:
        main = config.build_main(schema, {"cluster": Cluster})
        mistakes = list(check(main))
    except ConfigError as error:
        mistakes = list(error.mistakes)
    if needs_files:
        mistakes += file_checks.missing_files(config)
    if mistakes:
        raise ConfigError(mistakes)
    return main


def _use_defaults(
    config: Config, version: int | None, directory_of: Callable[[str], RunDirectory]
) -> int:
    """Use the defaults of this format, or else of the run that exists, and return which it is."""
    if version is None:
        output = config.peek("output")
        exists = isinstance(output, str) and (run := directory_of(output)).has_weights()
        version = run.format() if exists else FORMAT
    if version == 1:
        config.complete_keys(with_first_defaults)
    return version


@dataclass(frozen=True)
class Experiment:
    config: Config
    main: Main
    directory: RunDirectory
    format: int  # of the run directory, which decides the defaults

    @classmethod
    def to_train(cls, config: Config, version: int | None = None) -> "Experiment":
        """Without a `version` of the format, a run that exists keeps its own."""

        def check(main: Main) -> list[Mistake]:
            directory = RunDirectory(user_path(main.output))
            return [
                *checks.in_experiment(config, main),
                *checks.in_training(config, main, directory),
            ]

        version = _use_defaults(config, version, lambda output: RunDirectory(user_path(output)))
        main = build(config, Main, check, needs_files=True)
        for warning in config.warnings:
            log.warning("%s", warning)
        return cls(config, main, RunDirectory(user_path(main.output)), version)

    @classmethod
    def to_run(cls, config: Config, version: int | None = None) -> "Experiment":
        """The training data need not exist."""
        version = _use_defaults(config, version, partial(RunDirectory.of, config.path))
        main = build(config, Main, lambda m: checks.in_experiment(config, m), needs_files=False)
        return cls(config, main, RunDirectory.of(config.path, main.output), version)

    @classmethod
    def stored_in(cls, directory: Path, settings: Sequence[str] = ()) -> "Experiment":
        RunDirectory(directory).check_is_run()
        return cls.to_run(read_config(directory / EXPERIMENT, CATALOG, settings=settings))

    def datasets(self, config: Config) -> DatasetsMain:
        """A datasets file, checked against this experiment's runners."""

        def check(main: DatasetsMain) -> Iterable[Mistake]:
            files = [config, self.config]
            return checks.in_test_sets(config, main.test_datasets, self.main, self.directory, files)

        return build(config, DatasetsMain, check, needs_files=True)

    def runner(self, section: str | None) -> TranslatingRunner:
        """The runner of that section, by default the last of [main] that translates or scores."""
        scorers = [each.scorer for each in self.main.runners if isinstance(each, XentRunner)]
        last = next(reversed([*scorers, *self.main.translating_runners]), None)
        runner = last if section is None else self.config.build_section(section)
        if not isinstance(runner, TranslatingRunner):
            names = ", ".join(each.name for each in self.main.translating_runners)
            cause = f"[{section}] is not a runner that translates. Choose from {names}."
            raise UserError(f"{self.config.path}: {cause if names else 'no runner translates.'}")
        return runner

    @property
    def cache(self) -> DerivedFiles | None:
        """What runs share: by default, those in one folder."""
        beside = self.directory.path.resolve().parent / CACHE
        path = user_path(self.main.cache) if self.main.cache else beside
        # A user's own reader or preprocessor may change in ways that no fingerprint shows.
        if self.config.own_modules or (why_unwritable(path / "file") and not self.main.cache):
            return None
        return DerivedFiles(path)

    def resources(self, *, sealed: bool = False, to_train: bool = False) -> Resources:
        main = self.main
        return Resources(
            Workspace(self.directory.derived(sealed=sealed), self.cache if to_train else None),
            main.validation_sets[-1] if main.validation_sets else None,
            main.tf_manager.num_threads,
            main.runners_batch_size,
            ExperimentText(main.languages, main.usual_dataset, bool(main.postprocess)),
            main.tokenizer if self.format > 1 else None,
        )

    def trained(
        self,
        resources: Resources,
        checkpoints: Sequence[Path] = (),
        weights: Sequence[float] | None = None,
    ) -> TrainedModel:
        """The default checkpoint, another, or an ensemble of checkpoints and whole runs."""
        self.directory.check_is_run()
        paths = [named_checkpoint(path) for path in checkpoints or [self.directory.path]]
        if weights is not None and not (
            len(weights) == len(paths) and 0 < min(weights) <= sum(weights) < math.inf
        ):
            raise UserError(f"Give one weight above 0 for each of the {len(paths)} models.")
        level = logging.DEBUG if resources.workspace.derived.sealed else logging.INFO
        log.log(level, "Using %s.", " + ".join(map(str, paths)))
        if len(paths) == 1:
            return TrainedModel(resources, Checkpoint(paths[0]))
        shares = weights or [1.0] * len(paths)
        return Ensemble(resources, list(map(partial(self._voter, resources), paths, shares)))

    def _voter(self, resources: Resources, path: Path, weight: float) -> Voter:
        """A checkpoint in another run is read by that run's own INI file."""
        folder = path.resolve().parent
        if folder == self.directory.path.resolve() or not (folder / MARKER).exists():
            return Voter(TrainedModel(resources, Checkpoint(path)), None, weight)
        other = Experiment.stored_in(folder)
        model = TrainedModel(other.resources(sealed=True), Checkpoint(path))
        runner, dataset = other.runner(None), other.main.usual_dataset
        if dataset and self.main.usual_dataset:
            check_same_preprocessing(
                runner.series_read, self.main.usual_dataset, resources, dataset, model.resources
            )
        return Voter(model, runner.decoder, weight)
