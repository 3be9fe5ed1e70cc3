"""One update of the weights."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import Any

import numpy as np

from nmexp.network.network import IDS, Network
from nmexp.nn import tf
from nmexp.nn.signals import Feed
from nmexp.nn.threads import shard_count
from nmexp.training.corpus import Batch, fed_parts, split_batch, token_count
from nmexp.training.trainers import Trainer


class TrainingStep:
    def __init__(self, trainer: Trainer, network: Network, seed: int) -> None:
        self._trainer, self._network, self._seed = trainer, network, seed
        self._decoders = list(trainer.loss_weights)
        trainable = {key: w.value for key, w in network.weights.items() if w.trainable}
        self._weights = list(trainable.values())
        self._is_penalised = [not key.endswith("bias") for key in trainable]
        self._rule = trainer.optimizer.rule(self._weights)
        batch = {part.name: IDS for part in fed_parts(self._decoders)}
        signature = [batch, tf.TensorSpec([None], tf.float32), tf.TensorSpec([2], tf.int64)]
        self._gradients = tf.function(self._gradients_of, signature, autograph=False)
        self._gradients.get_concrete_function()  # Traced here, and not by two workers at once.
        self._add = tf.function(lambda left, right: list(map(tf.add, left, right)), autograph=False)
        self._apply = tf.function(self._apply_clipped, autograph=False)
        self._shards = shard_count()
        self._workers = ThreadPoolExecutor(self._shards)

    def __call__(self, batches: Sequence[Batch], step: int, rate: float) -> float:
        """Returns the loss per target token. A loss that is not finite changes no weight."""
        # Dividing by the whole update's tokens makes accumulated batches equal one large batch.
        scales = [
            weight / max(token_count(batches, decoder.name), 1)
            for decoder, weight in self._trainer.loss_weights.items()
        ]

        def gradients_of(index: int, shard: Batch) -> Any:
            seed = np.array([self._seed, step << 20 | index])
            return self._gradients(shard, np.array(scales, np.float32), seed)

        shards = [shard for batch in batches for shard in split_batch(batch, self._shards)]
        total_loss, total = 0.0, None
        for loss, gradients in self._workers.map(gradients_of, count(), shards):
            total_loss += float(loss)
            total = gradients if total is None else self._add(total, gradients)
        if math.isfinite(total_loss):
            self._apply(total, tf.constant(rate, tf.float32))
        return total_loss

    def _gradients_of(
        self, batch: dict[str, tf.Tensor], scales: tf.Tensor, seed: tf.Tensor
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        with tf.GradientTape() as tape:
            outputs = self._network.run(self._decoders, Feed(batch, seed))
            sums = [
                self._network.layers[decoder].loss_sum(outputs[decoder], batch[decoder.name])
                for decoder in self._decoders
            ]
            loss = tf.reduce_sum(tf.stack(sums) * scales)
        sparse = tape.gradient(loss, self._weights, unconnected_gradients="zero")
        gradients = [tf.convert_to_tensor(gradient) for gradient in sparse]
        # A finite loss can still have a gradient that overflowed.
        return tf.where(
            tf.math.is_finite(tf.linalg.global_norm(gradients)), loss, np.nan
        ), gradients

    def _apply_clipped(self, gradients: list[tf.Tensor], rate: tf.Tensor) -> None:
        trainer = self._trainer
        if trainer.l1_weight or trainer.l2_weight:
            gradients = [
                gradient + trainer.l1_weight * tf.sign(weight) + 2 * trainer.l2_weight * weight
                if is_penalised
                else gradient
                for gradient, weight, is_penalised in zip(
                    gradients, self._weights, self._is_penalised, strict=True
                )
            ]
        if trainer.clip_norm:
            gradients = [tf.clip_by_norm(gradient, trainer.clip_norm) for gradient in gradients]
        if trainer.global_clip_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, trainer.global_clip_norm)
        self._rule.apply(gradients, rate)
