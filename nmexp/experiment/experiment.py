"""An experiment file, read and checked."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from nmexp.catalog import CATALOG
from nmexp.config import Config, ConfigError, Mistake, read_config
from nmexp.data.workspace import Workspace
from nmexp.errors import UserError
from nmexp.experiment import checks
from nmexp.experiment.directory import EXPERIMENT, RunDirectory
from nmexp.experiment.main import DatasetsMain, Main
from nmexp.files import user_path
from nmexp.network.checkpoint import Checkpoint
from nmexp.runners.runner import Runner
from nmexp.runners.trained_model import Resources, TrainedModel
from nmexp.training.best import default_checkpoint, named_checkpoint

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
        main = config.build_main(schema)
        mistakes = list(check(main))
    except ConfigError as error:
        mistakes = list(error.mistakes)
    if needs_files:
        mistakes += checks.missing_files(config)
    if mistakes:
        raise ConfigError(mistakes)
    return main


@dataclass(frozen=True)
class Experiment:
    config: Config
    main: Main
    directory: RunDirectory

    @classmethod
    def to_train(cls, config: Config) -> "Experiment":
        def check(main: Main) -> list[Mistake]:
            directory = RunDirectory(user_path(main.output))
            return [
                *checks.in_experiment(config, main),
                *checks.in_training(config, main, directory),
            ]

        main = build(config, Main, check, needs_files=True)
        for warning in config.warnings:
            log.warning("%s", warning)
        return cls(config, main, RunDirectory(user_path(main.output)))

    @classmethod
    def to_run(cls, config: Config) -> "Experiment":
        """The training data need not exist."""
        main = build(config, Main, lambda m: checks.in_experiment(config, m), needs_files=False)
        return cls(config, main, RunDirectory.of(config.path, main.output))

    @classmethod
    def stored_in(cls, directory: Path, settings: Sequence[str] = ()) -> "Experiment":
        RunDirectory(directory).check_is_run()
        return cls.to_run(read_config(directory / EXPERIMENT, CATALOG, settings=settings))

    def datasets(self, config: Config) -> DatasetsMain:
        """A datasets file, checked against this experiment's runners."""

        def check(main: DatasetsMain) -> Iterable[Mistake]:
            files = [config, self.config]
            return checks.in_test_sets(
                config, main.test_datasets, self.main.runners, self.directory, files
            )

        return build(config, DatasetsMain, check, needs_files=True)

    def runner(self, section: str | None) -> Runner:
        """The runner of that section, by default the last of [main]."""
        runner = self.main.runners[-1] if section is None else self.config.build_section(section)
        if not isinstance(runner, Runner):
            names = ", ".join(n for n, o in self.config.objects.items() if isinstance(o, Runner))
            raise UserError(
                f"{self.config.path}: [{section}] is not a runner. Choose from {names}."
            )
        return runner

    def resources(self, *, sealed: bool = False) -> Resources:
        main = self.main
        return Resources(
            Workspace(self.directory.derived(sealed=sealed)),
            main.validation_sets[-1] if main.validation_sets else None,
            main.tf_manager.num_threads,
            main.runners_batch_size,
        )

    def trained(self, resources: Resources, checkpoint: Path | None = None) -> TrainedModel:
        self.directory.check_is_run()
        path = (
            named_checkpoint(checkpoint) if checkpoint else default_checkpoint(self.directory.path)
        )
        log.info("Using %s.", path)
        return TrainedModel(resources, Checkpoint(path))
