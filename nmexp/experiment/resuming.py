"""Whether a run directory holds the training that an experiment asks for."""

from pathlib import Path
from typing import Any

from nmexp.config.effects import Settings, describe
from nmexp.data.workspace import Workspace
from nmexp.errors import UserError
from nmexp.experiment.directory import AFRESH
from nmexp.experiment.main import Main
from nmexp.fingerprints import plain
from nmexp.keys import Effect
from nmexp.network.checkpoint import Blueprint, blueprint, by_name_or_hash
from nmexp.runners.resources import Resources


def training_settings(main: Main, workspace: Workspace) -> Blueprint:
    """Return all that steers training, apart from the data and from when it stops and validates.

    Were one of these allowed to change, a finished baseline could pass for its ablation.
    """
    keys = {
        "trainer": main.trainer,
        "batching": main.batching_of(main.training_sets[0]),
        "shuffled": main.training_sets[0].shuffled,
        "dataset weights": [each.weight for each in main.training_sets],
        "save_n_best": main.tf_manager.save_n_best,
    }
    for key in ("random_seed", "max_train_length", "initial_variables", "precision", "xla"):
        keys[key] = getattr(main, key)
    special = by_name_or_hash(workspace)
    own = Settings({key: describe(value, Effect.TRAINING, special) for key, value in keys.items()})
    return blueprint(main.decoders, workspace, Effect.TRAINING) | {"main": own}


def selecting_metric(main: Main, resources: Resources) -> Any:
    """Describe the score by which checkpoints are chosen. It may change when a run resumes."""
    if not main.validation_sets:
        return None
    _, reference, evaluator = main.evaluations[-1]
    references = [row[reference] for row in resources.tuning_set()]
    return plain([reference, evaluator.for_references(references), main.tf_manager.minimize_metric])


def refusal(directory: Path, differences: list[str]) -> UserError:
    heading = f"{directory} holds a run with other settings, so it cannot be resumed:"
    remedy = f"{AFRESH} To go on from its weights elsewhere, set [main] initial_variables."
    return UserError("\n  ".join([heading, *differences]) + f"\n{remedy}")
