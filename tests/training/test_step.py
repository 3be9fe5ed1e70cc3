import math
from functools import partial

import numpy as np
import pytest

from nmexp.experiment.preparation import Preparation
from nmexp.network.network import Network
from nmexp.nn import keras, tf
from nmexp.training.optimizers import Adadelta, Adam, Momentum
from nmexp.training.schedules import Progress
from nmexp.training.step import TrainingStep
from nmexp.training.team import Team
from tests import toy

DESCENT = ["adam.class=tf.train.GradientDescentOptimizer", "adam.weight_decay=0"]
DESCENT += ["schedule.class=functions.exponential_decay", "schedule.decay_rate=1"]
DESCENT += ["schedule.learning_rate=1", "trainer.global_clip_norm=None"]


class Descent:
    """Steps by exactly the gradient."""

    def __init__(self, *settings, precision="float32", xla=False):
        prepared = Preparation(toy.experiment(*DESCENT, *settings))
        self.sides = dict(
            zip(prepared.corpus().tasks[0].parts, prepared.pairs[0].read([0]), strict=True)
        )
        keras.utils.set_random_seed(0)
        self.network = Network(prepared.main.decoders, prepared.resources.workspace, precision)
        self.start = self.network.arrays()
        self.step = TrainingStep(prepared.main.trainer, self.network, 0, Team(), xla=xla)

    def gradients(self, *batches, padding=0, loss_scale=1):
        self.network.assign(self.start)
        padded = [
            {
                part: np.pad(side.select(np.array(rows)).padded(), (0, padding), constant_values=-1)
                for part, side in self.sides.items()
            }
            for rows in batches
        ]
        self.loss = self.step(padded, Progress(1, None), loss_scale)
        return {key: self.start[key] - array for key, array in self.network.arrays().items()}


def distance(gradients, wanted):
    ours, theirs = (np.hstack([g.ravel() for g in each.values()]) for each in (gradients, wanted))
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


@pytest.mark.parametrize(
    "model", [pytest.param([], marks=pytest.mark.slow), toy.TRANSFORMER], ids=["ctc", "transformer"]
)
def test_xla_on_padded_shapes_and_mixed_precision_give_the_plain_gradient(untrained, model):
    plain = Descent(*model).gradients(range(6))
    assert distance(Descent(*model, xla=True).gradients(range(6), padding=3), plain) < 1e-4
    halved = Descent(*model, precision="float16").gradients(range(6), loss_scale=1024)
    assert 0 < distance(halved, plain) < 0.03


def test_parts_can_be_frozen_or_have_their_own_rate(untrained):
    whole = Descent().gradients(range(4))
    settings = "trainer.frozen=[<encoder>]", "trainer.part_optimizers=[(<state_split>, <slow>)]"
    slow = "slow.class=tf.train.GradientDescentOptimizer", "slow.learning_rate=0.5"
    for key, gradient in Descent(*settings, *slow).gradients(range(4)).items():
        share = {"encoder": 0, "state_split": 0.5}.get(key.partition("/")[0], 1)
        np.testing.assert_allclose(gradient, whole[key] * share, atol=1e-6)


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


@pytest.mark.parametrize(
    ("optimizer", "reference"),
    [
        (
            Adam(beta2=0.98, weight_decay=0.1),
            partial(keras.optimizers.AdamW, 0.05, 0.1, beta_2=0.98),
        ),
        (Adadelta(epsilon=1e-2), partial(keras.optimizers.Adadelta, 0.05, epsilon=1e-2)),
        (Momentum(momentum=0.9), partial(keras.optimizers.SGD, 0.05, 0.9)),
        (Momentum(momentum=0.9, use_nesterov=True), partial(keras.optimizers.SGD, 0.05, 0.9, True)),
        (Adam(beta1=0.5), partial(keras.optimizers.Adam, 0.05, 0.5)),
        (Adadelta(rho=0.5, epsilon=1), partial(keras.optimizers.Adadelta, 0.05, 0.5, 1.0)),
    ],
)
def test_optimizers_equal_those_in_keras(optimizer, reference):
    random = np.random.default_rng(0)
    start = random.normal(size=(3, 2)).astype(np.float32)
    ours, theirs = tf.Variable(start), keras.Variable(start)
    rule, reference = optimizer.rule([ours]), reference()
    for gradient in tf.constant(random.normal(size=(5, 3, 2)), tf.float32):
        rule.apply([gradient], tf.constant(0.05))
        reference.apply([gradient], [theirs])
    np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-5)
