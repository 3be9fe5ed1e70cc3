import math

import numpy as np
import pytest

from nmexp.experiment.train import read_corpus
from nmexp.network.network import Network
from nmexp.nn import keras, tf
from nmexp.training.step import TrainingStep
from nmexp.training.trainers import Adam
from tests import toy

# With no momentum and a huge epsilon and rate, Adam steps by exactly the gradient.
DESCENT, RATE = ["adam.beta1=0", "adam.beta2=0", "adam.epsilon=1e6"], 1e6


class Descent:
    def __init__(self, *settings):
        experiment = toy.experiment(*DESCENT, "trainer.global_clip_norm=None", *settings)
        resources = experiment.resources()
        self.corpus = read_corpus(experiment.main, resources)
        keras.utils.set_random_seed(0)
        self.network = Network(experiment.main.decoders, resources.workspace)
        self.start = self.network.arrays()
        self.step = TrainingStep(experiment.main.trainer, self.network, 0)

    def gradients(self, *batches):
        self.network.assign(self.start)
        self.loss = self.step([self.corpus.batch(np.array(rows)) for rows in batches], 1, RATE)
        return {key: self.start[key] - array for key, array in self.network.arrays().items()}


def test_accumulated_batches_of_unequal_size_equal_one_large_batch(untrained):
    descent = Descent()
    whole, loss = descent.gradients(range(9)), descent.loss
    for key, gradient in descent.gradients([0], range(1, 9)).items():
        assert np.abs(whole[key]).max() > 1e-4
        np.testing.assert_allclose(gradient, whole[key], atol=1e-4)
    assert descent.loss == pytest.approx(loss, rel=1e-5)


def test_clipping_is_per_tensor_or_global(untrained):
    each = Descent("trainer.clip_norm=0.01").gradients(range(4))
    assert [np.linalg.norm(g) for g in each.values()] == pytest.approx([0.01] * len(each), rel=0.01)
    together = Descent("trainer.global_clip_norm=0.1").gradients(range(4))
    assert math.hypot(*map(np.linalg.norm, together.values())) == pytest.approx(0.1, rel=0.01)


def test_penalties_spare_biases(untrained):
    descent = Descent(
        "trainer.l2_weight=0.1", "trainer.l1_weight=0.01", "trainer.decoder_weights=[0]"
    )
    descent.start = {key: array + 0.5 for key, array in descent.start.items()}
    for key, gradient in descent.gradients([0]).items():
        weight = descent.start[key] * (not key.endswith("bias"))
        np.testing.assert_allclose(gradient, 0.2 * weight + 0.01 * np.sign(weight), atol=1e-5)


def test_case_18_an_update_that_is_not_finite_changes_nothing(untrained):
    descent = Descent()
    descent.start["decoder/blank_vector"][:] = 3e38
    assert not any(gradient.any() for gradient in descent.gradients([0, 1]).values())
    assert math.isnan(descent.loss)


def test_adam_equals_the_one_in_keras():
    random = np.random.default_rng(0)
    start = random.normal(size=(3, 2)).astype(np.float32)
    ours, theirs = tf.Variable(start), keras.Variable(start)
    rule = Adam(beta2=0.98, weight_decay=0.1).rule([ours])
    reference = keras.optimizers.AdamW(0.05, 0.1, beta_2=0.98, epsilon=1e-8)
    for gradient in tf.constant(random.normal(size=(5, 3, 2)), tf.float32):
        rule.apply([gradient], tf.constant(0.05))
        reference.apply([gradient], [theirs])
    np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-5)
