"""Adam through TensorFlow's fused kernel, which makes one pass over each weight."""

from collections.abc import Sequence

import tensorflow as tf


class AdamRule:
    def __init__(
        self,
        weights: Sequence[tf.Variable],
        beta1: float,
        beta2: float,
        epsilon: float,
        weight_decay: float,
    ) -> None:
        self.weights, self.weight_decay = weights, weight_decay
        self.constants = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        self.steps = tf.Variable(0, dtype=tf.int64)
        self.means = [tf.Variable(tf.zeros_like(weight)) for weight in weights]
        self.squares = [tf.Variable(tf.zeros_like(weight)) for weight in weights]

    def apply(self, gradients: Sequence[tf.Tensor], rate: tf.Tensor) -> None:
        step = tf.cast(self.steps.assign_add(1), tf.float32)
        powers = {f"{beta}_power": self.constants[beta] ** step for beta in ("beta1", "beta2")}
        for weight, mean, square, gradient in zip(
            self.weights, self.means, self.squares, gradients, strict=True
        ):
            if self.weight_decay and weight.shape.rank > 1:
                weight.assign(weight * (1 - rate * self.weight_decay))
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle,
                m=mean.handle,
                v=square.handle,
                grad=gradient,
                lr=rate,
                **powers,
                **self.constants,
            )
