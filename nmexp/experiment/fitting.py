"""Joining a network, a corpus and a run directory to the training loop."""

import logging

from nmexp.errors import UserError
from nmexp.experiment.preparation import Preparation
from nmexp.experiment.resuming import refusal, selecting_metric
from nmexp.experiment.validation import Validation
from nmexp.fingerprints import fingerprint
from nmexp.interruptions import Interruptions
from nmexp.network.checkpoint import blueprint
from nmexp.network.network import Network
from nmexp.nn import GPUS, keras
from nmexp.nn.devices import precision_for, use_cores
from nmexp.runners.models import LiveModel
from nmexp.training.best import BestCheckpoints
from nmexp.training.corpus import Position
from nmexp.training.loop import FIRST_LOSS_SCALE, Training
from nmexp.training.monitor import Monitor
from nmexp.training.saving import Saver
from nmexp.training.state import State
from nmexp.training.step import TrainingStep
from nmexp.training.team import Team

log = logging.getLogger("nmexp")


def fit(preparation: Preparation, team: Team, interruptions: Interruptions) -> None:
    main, resources = preparation.main, preparation.resources
    directory = preparation.experiment.directory.path
    use_cores(main.tf_manager.num_threads, sharded=True)
    keras.utils.set_random_seed(main.random_seed)
    precision = precision_for(main.precision)
    with team.strategy.scope():
        network = Network(main.decoders, resources.workspace, precision)
    steps = {
        trainer: TrainingStep(trainer, network, main.random_seed, team, xla=main.xla)
        for trainer in main.trainers
    }
    slots = {
        f"{index}/{key}": variable
        for index, step in enumerate(steps.values())
        for key, variable in step.variables().items()
    }
    saver = Saver(directory, network, blueprint(main.decoders, resources.workspace), slots)
    state, corpus = _begin(preparation, saver, team), preparation.corpus(team.replicas)
    metric = selecting_metric(main, resources)
    size = sum(weight.value.shape.num_elements() for weight in network.weights.values())
    device = "GPU" if GPUS else "CPU"
    log.info(
        "Training %s weights on %s pairs, in %s on %s.",
        *(f"{size:,}", f"{len(corpus):,}", precision),
        f"the {device}" if team.replicas == 1 else f"{team.replicas} {device}s",
    )
    Training(
        main,
        list(main.tasks),
        steps,
        corpus,
        state,
        saver,
        BestCheckpoints(directory, main.tf_manager.save_n_best, state.merits),
        Validation(main, LiveModel(resources, network)) if main.validation_sets else None,
        Monitor(directory if team.is_chief else None),
        team,
        interruptions,
    ).run(metric)


def _begin(preparation: Preparation, saver: Saver, team: Team) -> State:
    """Give the network the weights to start or to resume from."""
    if (resumed := preparation.resumed) is None:
        preparation.starting_weights.assign(saver.network, preparation.main.random_seed)
        state = State(preparation.settings() | preparation.data(), team.replicas, FIRST_LOSS_SCALE)
    else:
        state = State(**resumed.training)
        if state.replicas != team.replicas:
            if not state.is_finished:
                change = f"It ran on {state.replicas} devices, not {team.replicas}."
                raise refusal(saver.directory, [change])
            # Batches are cut differently now, so any further training begins a new epoch.
            state.replicas, state.position = team.replicas, Position(state.position.epoch + 1)
        saver.restore(resumed)
        log.info("Resuming from %s at update %s.", resumed.path, f"{state.step:,}")
    if saver.network.precision != "float16":
        state.loss_scale = 1
    # This also ensures that no worker is still reading when the chief starts to write.
    views = team.gathered(state.step, state.loss_scale, int(fingerprint(state.settings)[:8], 16))
    if (views != views[0]).any():
        raise UserError(
            "The workers differ in their settings, precision or checkpoint. Give them the same "
            f"command and kind of device, and put {saver.directory} where all can see it."
        )
    return state
