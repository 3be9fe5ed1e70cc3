"""One update of the weights."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

import numpy as np

from nmexp.errors import UserError
from nmexp.network.network import IDS, Network
from nmexp.network.workers import call
from nmexp.nn import tf
from nmexp.nn.basic import with_added_losses
from nmexp.nn.devices import shard_count
from nmexp.nn.signals import Feed
from nmexp.parts.part import in_running_order
from nmexp.training.corpus import Batch, split_batch, token_count
from nmexp.training.encoding import fed_parts
from nmexp.training.optimizers import Optimizer
from nmexp.training.schedules import Progress, rate_at
from nmexp.training.team import Team
from nmexp.training.trainers import Trainer


class TrainingStep:
    """Each batch is split among the replicas or, if there is only one, among a CPU's cores."""

    def __init__(
        self, trainer: Trainer, network: Network, seed: int, team: Team, *, xla: bool = False
    ) -> None:
        self._trainer, self._network, self._seed, self._team = trainer, network, seed, team
        self._decoders, self._strategy = list(trainer.loss_weights), team.strategy
        self._groups = _grouped(trainer, network)
        self._keys = [key for keys in self._groups.values() for key in keys]
        self._weights = [network.weights[key].value for key in self._keys]
        with self._strategy.scope():
            self._rules = [
                optimizer.rule([network.weights[key].value for key in keys])
                for optimizer, keys in self._groups.items()
            ]

        self._local_replicas = team.replicas // team.workers
        self._threads = shard_count() if team.replicas == 1 else 1
        self._workers = ThreadPoolExecutor(self._threads)
        self._parts = [part.name for part in fed_parts(self._decoders)]
        shard = dict.fromkeys(self._parts, IDS), tf.TensorSpec([2], tf.int64)
        gradients_of = self._gradients_of
        if xla:
            gradients_of = tf.function(gradients_of, jit_compile=True, autograph=False)

        def on_shards(shards: Sequence[Any], scales: tf.Tensor, done: tf.Tensor) -> Any:
            own = self._strategy.experimental_distribute_values_from_function(
                lambda replica: shards[replica.replica_id_in_sync_group % len(shards)]
            )
            return self._strategy.run(lambda *given: gradients_of(*given), (*own, scales, done))

        # Traced here, and not by two threads at once.
        signature = [[shard] * self._local_replicas, tf.TensorSpec([None]), tf.TensorSpec([])]
        self._gradients = tf.function(on_shards, signature, autograph=False)
        self._gradients.get_concrete_function()
        self._add = self._on_replicas(lambda left, right: list(map(tf.add, left, right)))
        self._total = self._on_replicas(self._total_of_replicas)
        self._apply = self._on_replicas(self._apply_clipped)

    def variables(self) -> dict[str, tf.Variable]:
        """The optimisers' own."""
        found = {f"steps.{index}": rule.steps for index, rule in enumerate(self._rules)}
        slots = (slots for rule in self._rules for slots in rule.slots)
        for key, own in zip(self._keys, slots, strict=True):
            found |= {f"{key}/{name}": slot for name, slot in own.items()}
        return found

    def __call__(
        self, batches: Sequence[Batch], progress: Progress, loss_scale: float = 1
    ) -> float:
        """Returns the loss per target token. A loss that is not finite changes no weight."""
        # Dividing by the whole update's tokens makes accumulated batches equal one large batch.
        scales = [
            loss_scale * weight / max(token_count(batches, decoder.name), 1)
            for decoder, weight in self._trainer.loss_weights.items()
        ]
        scales.append(loss_scale / max(token_count(batches, self._decoders[0].name), 1))
        total, constants = None, (np.array(scales, np.float32), np.float32(progress.done))
        for found in self._workers.map(
            lambda shards: call(self._gradients, shards, *constants),
            self._calls(batches, progress.step),
        ):
            total = found if total is None else call(self._add, total, found)
        loss, gradients = call(self._total, total, tf.constant(loss_scale, tf.float32))
        loss = float(self._strategy.experimental_local_results(loss)[0])
        if math.isfinite(loss):
            rates = [rate_at(optimizer.learning_rate, progress) for optimizer in self._groups]
            call(self._apply, gradients, tf.constant(rates, tf.float32))
        return loss

    def _calls(self, batches: Sequence[Batch], step: int) -> list[list[tuple[Batch, np.ndarray]]]:
        """For each graph call of this worker, a shard and a seed for each of its replicas."""
        own = [{part: batch[part] for part in self._parts} for batch in batches]
        shards = [
            s for batch in own for s in split_batch(batch, self._team.replicas * self._threads)
        ]
        seeded = [(each, np.array([self._seed, step << 20 | at])) for at, each in enumerate(shards)]
        starts = range(self._team.rank * self._local_replicas, len(seeded), self._team.replicas)
        return [seeded[start : start + self._local_replicas] for start in starts]

    def _on_replicas(self, function: Callable[..., Any]) -> Any:
        return tf.function(lambda *given: self._strategy.run(function, given), autograph=False)

    def _gradients_of(
        self, batch: dict[str, tf.Tensor], seed: tf.Tensor, scales: tf.Tensor, done: tf.Tensor
    ) -> list[tf.Tensor]:
        """The loss, then the gradients."""
        network, feed = self._network, Feed(batch, seed)
        layers = [network.layers[part] for part in in_running_order(self._decoders)]
        with tf.GradientTape() as tape:
            sums, added = with_added_losses(
                layers, lambda: network.loss_sums(self._decoders, feed, done)
            )
            # What a layer adds is a mean over its shard, which counts by its share of the tokens.
            tokens = tf.reduce_sum(tf.cast(batch[self._decoders[0].name] >= 0, tf.float32))
            loss = tf.reduce_sum(
                tf.stack([*sums, tf.where(tokens > 0, added * tokens, 0)]) * scales
            )
        known = {weight.value._shared_name for weight in network.weights.values()}
        for stray in (each for each in tape.watched_variables() if each._shared_name not in known):
            raise UserError(
                f"A layer uses the variable {stray.name}, which is neither trained nor saved. "
                "Make each weight with add_weight, and each Keras layer in the constructor."
            )
        sparse = tape.gradient(loss, self._weights, unconnected_gradients="zero")
        return [loss, *map(tf.convert_to_tensor, sparse)]

    def _total_of_replicas(self, own: list[tf.Tensor], loss_scale: tf.Tensor) -> Any:
        if self._team.replicas > 1:
            placed = list(map(tf.identity, own))  # Arguments of a graph have no device yet.
            own = tf.distribute.get_replica_context().all_reduce("sum", placed)
        if self._network.precision == "float16":
            own = [each / loss_scale for each in own]
        loss, *gradients = own
        # A finite loss can still have a gradient that overflowed.
        is_finite = tf.math.is_finite(tf.linalg.global_norm(gradients))
        return tf.where(is_finite, loss, np.nan), gradients

    def _apply_clipped(self, gradients: list[tf.Tensor], rates: tf.Tensor) -> None:
        trainer = self._trainer
        if trainer.l1_weight or trainer.l2_weight:
            gradients = [
                gradient
                if key.endswith("bias")
                else gradient + trainer.l1_weight * tf.sign(weight) + 2 * trainer.l2_weight * weight
                for gradient, weight, key in zip(gradients, self._weights, self._keys, strict=True)
            ]
        if trainer.clip_norm:
            gradients = [tf.clip_by_norm(gradient, trainer.clip_norm) for gradient in gradients]
        if trainer.global_clip_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, trainer.global_clip_norm)
        remaining = iter(gradients)
        for index, rule in enumerate(self._rules):
            rule.apply(list(islice(remaining, len(rule.weights))), rates[index])


def _grouped(trainer: Trainer, network: Network) -> dict[Optimizer, list[str]]:
    """The keys of the weights that each optimiser trains."""
    groups: dict[Optimizer, list[str]] = {}
    weights = network.weights_of(in_running_order(trainer.loss_weights))
    for pattern in trainer.frozen:
        if isinstance(pattern, str) and not any(fnmatchcase(key, pattern) for key in weights):
            layers = ", ".join(dict.fromkeys("/".join(key.split("/")[:3]) for key in weights))
            raise UserError(
                f"A trainer's frozen: {pattern} matches no weight. They begin: {layers}."
            )
    for key, weight in weights.items():
        if weight.trainable and (optimizer := trainer.optimizer_for(key)):
            groups.setdefault(optimizer, []).append(key)
    if not groups:
        raise UserError("A trainer has no weights left to train. Check its frozen and var_scopes.")
    return groups
