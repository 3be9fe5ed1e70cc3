"""All that precedes training and needs no TensorFlow, so that mistakes in the data show first."""

from functools import cached_property

from nmexp.data.block_file import BlockFile
from nmexp.data.spelling import SPELLING
from nmexp.errors import UserError
from nmexp.experiment.experiment import Experiment
from nmexp.experiment.overlap import remember, training_texts
from nmexp.experiment.resuming import refusal, training_settings
from nmexp.files import remove_abandoned
from nmexp.network.checkpoint import Blueprint, Checkpoint, differences
from nmexp.parts.embedded_sequence import embedded_inputs
from nmexp.records import RESULTS
from nmexp.training.corpus import Corpus, Task
from nmexp.training.encoding import PairEncoder, check_enough_is_kept, fed_parts
from nmexp.training.mixture import Mixture
from nmexp.training.starting_weights import StartingWeights
from nmexp.training.state import State, latest_whole

# Weights depend on these, so a run never makes them again.
TOKENISERS = ("subwords.model", "words.tsv", "merges.txt")


class Preparation:
    """What training needs of the run directory as it now is, each made when first asked for."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.main = experiment, experiment.main
        self.resources = experiment.resources(to_train=True)

    @cached_property
    def resumed(self) -> Checkpoint | None:
        return latest_whole(self.experiment.directory.path)

    @cached_property
    def pairs(self) -> list[BlockFile]:
        """Of each training set."""
        workspace, main = self.resources.workspace, self.main
        encoders = (
            PairEncoder(each, main.decoders_of(each), workspace, main.max_train_length)
            for each in main.training_sets
        )
        return [each.cached_in(workspace.cache) for each in encoders]

    @cached_property
    def starting_weights(self) -> StartingWeights:
        whole = self.main.initial_variables
        return StartingWeights(
            self.main.decoders, str(whole) if whole else None, self.resources.workspace
        )

    def settings(self) -> Blueprint:
        return training_settings(self.main, self.resources.workspace)

    def data(self) -> Blueprint:
        """Names that hold a fingerprint of the texts."""
        validation = self.resources.tuning_file().name if self.main.validation_sets else None
        training = " ".join(each.path.name for each in self.pairs)
        return {"data": {"train_dataset": training, "val_dataset": validation}}

    def corpus(self, replicas: int = 1) -> Corpus:
        """The batch size is that of one replica."""
        main = self.main
        scheme = main.batching_of(first := main.training_sets[0])

        def task(files: list[int]) -> Task:
            parts = fed_parts(main.decoders_of(main.training_sets[files[0]]))
            counted = [
                part.name
                for part in parts
                if scheme.counts(part.data_id) and getattr(part, "vocabulary", None) is not SPELLING
            ]
            return Task(files, [part.name for part in parts], counted)

        return Corpus(
            Mixture(self.pairs, [each.weight for each in main.training_sets]),
            list(map(task, main.tasks.values())),
            scheme.times(replicas),
            main.random_seed if first.shuffled else None,
            few_shapes=main.xla,
        )

    def make_files(self, *, for_runners: bool) -> None:
        main, derived = self.main, self.resources.workspace.derived
        for store in (derived, self.resources.workspace.cache):
            remove_abandoned(store.directory)
        if self.resumed is None:
            assert self.starting_weights
        self.data()
        # With no lines, this only gives the run its copies of the preprocessors' files.
        for dataset in main.training_sets:
            dataset.derive(dict.fromkeys(dataset.texts, list[str]()), dataset.series, derived)
        for text in training_texts(main):
            remember(text, self.resources.workspace)
        if self.resumed is None:
            for dataset, pairs in zip(main.training_sets, self.pairs, strict=True):
                check_enough_is_kept(dataset.name, pairs, main.max_left_out)
            read = [part.data_id for part in embedded_inputs(main.decoders)]
            self.resources.text.keep_styles(main.training_sets, read, derived)
        if self.resumed is None and for_runners:
            for runner in main.runners:
                runner.prepare(self.resources)
        derived.settle()

    def changes(self) -> list[str]:
        """How the experiment differs from the run that would be resumed."""
        derived = self.resources.workspace.derived
        for path in (known := derived.made(*TOKENISERS)):
            if not path.exists():
                raise UserError(f"{path} is gone, and the weights depend on it. Restore it.")
        if found := self._changed_settings():
            derived.forget(derived.made(*TOKENISERS) - known)
        return found

    def _changed_settings(self) -> list[str]:
        assert self.resumed
        state = State(**self.resumed.training)
        limits = {"max_steps": state.step, "epochs": state.position.epoch if state.step else 0}
        found = differences(state.settings, self.settings()) + [
            f"[main] {key} is {getattr(self.main, key)}, but the run has reached {reached}."
            for key, reached in limits.items()
            if getattr(self.main, key) is not None and getattr(self.main, key) < reached
        ]
        return found or [
            f"[main] {key}: its text, or the names of its files, have changed."
            for key, name in self.data()["data"].items()
            if name != state.settings["data"][key]
        ]


def claim_directory(experiment: Experiment, *, overwrite: bool) -> Preparation:
    """Leave the locked run directory ready to be resumed or to be begun."""
    main, directory, config = experiment.main, experiment.directory, experiment.config
    original, resolved, found = config.path.read_bytes(), config.dump(), Preparation(experiment)
    if overwrite:
        goes_on = False
    elif found.resumed is None:
        if not main.overwrite_output_dir:
            directory.check_is_free()
        # A run that was stopped before its first save goes on, perhaps with a mended corpus.
        if goes_on := directory.holds(resolved) and not directory.has_weights():
            derived = directory.derived()
            derived.forget(derived.made(*TOKENISERS))
    elif main.overwrite_output_dir:
        is_over = found.resumed.training["is_finished"] and (directory.path / RESULTS).exists()
        goes_on = not (is_over or found.changes())
    elif changes := found.changes():
        raise refusal(directory.path, changes)
    else:
        goes_on = True
    if not goes_on:
        directory.move_aside(path for each in main.test_datasets for _, path in each.output_paths)
    directory.remove_half_written()
    directory.describe(original, resolved, main.output, experiment.format)
    return found if goes_on else Preparation(experiment)
