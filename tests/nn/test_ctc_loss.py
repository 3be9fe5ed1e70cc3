import itertools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmexp.data.sequences import Sequences
from nmexp.nn import tf
from nmexp.nn.ctc_loss import best_path, ctc_loss


def with_gradient(logits, frame_counts, labels, blank):
    with tf.GradientTape() as tape:
        tape.watch(logits)
        losses = ctc_loss(logits, frame_counts, labels, blank)
    return losses, tape.gradient(losses, logits)


traced = tf.function(with_gradient, reduce_retracing=True, autograph=False)


def loss_and_gradient(logits, frame_counts, targets, blank, function=traced, dtype=tf.float32):
    labels = tf.constant(Sequences.of(targets).padded())
    results = function(
        tf.cast(logits, dtype), tf.constant(frame_counts), labels, tf.constant(blank)
    )
    return [tf.cast(result, tf.float32).numpy() for result in results]


def enumerated(logits, target, blank):
    """The definition: sum over every path that collapses to the target."""
    probabilities = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
    frames = np.arange(len(logits))
    occupancy = np.zeros_like(logits)
    for path in itertools.product(range(logits.shape[1]), repeat=len(logits)):
        if [label for label, _ in itertools.groupby(path) if label != blank] == target:
            occupancy[frames, path] += probabilities[frames, path].prod()
    if (total := occupancy[0].sum()) == 0:
        return 0.0, occupancy
    return -np.log(total), probabilities - occupancy / total


sentences = st.tuples(st.integers(1, 5), st.lists(st.integers(0, 1), max_size=4))


@settings(max_examples=60)
@given(st.lists(sentences, min_size=1, max_size=3), st.integers(0, 2), st.integers(0, 99))
def test_loss_and_gradient_equal_enumeration(batch, blank, seed):
    frame_counts = [count for count, _ in batch]
    targets = [[label + (label >= blank) for label in target] for _, target in batch]
    logits = np.random.default_rng(seed).normal(0, 3, (len(batch), 5, 3))
    losses, gradients = loss_and_gradient(logits, frame_counts, targets, blank)
    for row, (count, target) in enumerate(zip(frame_counts, targets, strict=True)):
        loss, gradient = enumerated(logits[row, :count], target, blank)
        assert losses[row] == pytest.approx(loss, abs=1e-4)
        np.testing.assert_allclose(gradients[row, :count], gradient, atol=1e-4)


def test_loss_and_gradient_equal_the_published_vectors(shared):
    for case in json.loads((shared / "data/ctc/graves-vectors.json").read_text()):
        logits = np.log([case["probabilities"]])
        losses, gradients = loss_and_gradient(logits, [5], [case["labels"]], case["blank"])
        assert losses[0] == pytest.approx(case["loss"], abs=1e-4)
        np.testing.assert_allclose(gradients[0], case["gradient_of_logits"], atol=1e-5)


@pytest.fixture
def long_case():
    random = np.random.default_rng(0)
    targets = [random.integers(0, 29, size).tolist() for size in (20, 1, 12)]
    return random.normal(0, 2, (3, 60, 30)).astype(np.float32), [60, 9, 41], targets, 29


def test_long_sentences_agree_with_tensorflows_own_loss(long_case):
    logits, frame_counts, targets, blank = long_case
    labels = Sequences.of(targets)
    with tf.GradientTape() as tape:
        tape.watch(watched := tf.constant(logits))
        expected = tf.nn.ctc_loss(
            labels.padded().clip(min=0), watched, labels.lengths, frame_counts, False, None, blank
        )
    losses, gradients = loss_and_gradient(*long_case)
    np.testing.assert_allclose(losses, expected, rtol=1e-5)
    np.testing.assert_allclose(gradients, tape.gradient(expected, watched), atol=2e-4)


def test_the_loss_compiles_under_xla(long_case):
    def compiled(logits, frame_counts, labels, blank):
        function = tf.function(with_gradient, jit_compile=True, autograph=False)
        return function(logits, frame_counts, labels, int(blank))

    results = zip(
        loss_and_gradient(*long_case, compiled), loss_and_gradient(*long_case), strict=True
    )
    for found, expected in results:
        np.testing.assert_allclose(found, expected, atol=2e-4)


def test_bfloat16_logits_give_nearly_the_same_loss(long_case):
    losses, gradients = loss_and_gradient(*long_case, dtype=tf.bfloat16)
    expected_losses, expected_gradients = loss_and_gradient(*long_case)
    np.testing.assert_allclose(losses, expected_losses, rtol=5e-3)
    np.testing.assert_allclose(gradients, expected_gradients, atol=0.03)


def test_case_17_a_target_that_does_not_fit_adds_nothing():
    targets = [[0, 1, 2], [0, 0], [0, 1, 2, 3], [0, 0, 1]]
    losses, gradients = loss_and_gradient(np.zeros((4, 3, 5)), [3] * 4, targets, 4)
    np.testing.assert_allclose(losses, [3 * np.log(5)] * 2 + [0, 0], rtol=1e-6)
    assert not gradients[2:].any()


@pytest.mark.parametrize("blank_logit", [0, -200])
def test_case_18_a_very_unlikely_label_has_a_finite_loss(blank_logit):
    logits = np.tile([-200.0, 0, blank_logit], (1, 4, 1))
    losses, gradients = loss_and_gradient(logits, [4], [[0]], 2)
    loss, gradient = enumerated(logits[0, :4] * 0.5, [0], 2)  # Halved to stay within float64.
    assert losses[0] == pytest.approx(2 * loss, rel=0.01)
    np.testing.assert_allclose(gradients[0], gradient, atol=1e-3)


def test_case_19_an_empty_target_is_all_blanks():
    losses, _ = loss_and_gradient(np.zeros((2, 4, 3)), [4, 2], [[], []], 2)
    np.testing.assert_allclose(losses, np.log(3) * np.array([4, 2]), rtol=1e-6)


def test_case_21_padded_frames_get_no_gradient_and_change_nothing():
    logits = np.random.default_rng(0).normal(size=(2, 9, 4))
    losses, gradients = loss_and_gradient(logits, [3, 9], [[1], [0, 1, 2, 2]], 3)
    alone, alone_gradients = loss_and_gradient(logits[:1, :3], [3], [[1]], 3)
    assert not gradients[0, 3:].any()
    assert losses[0] == pytest.approx(alone[0], abs=1e-6)
    np.testing.assert_allclose(gradients[0, :3], alone_gradients[0], atol=1e-6)


def test_case_20_in_half_precision_every_operation_has_a_gpu_kernel():
    from tensorflow.python.framework.kernels import get_registered_kernels_for_op

    logits = tf.cast(tf.random.stateless_normal([2, 6, 5], [1, 2]), tf.bfloat16)

    def gradient(logits, frame_counts, labels):
        return tf.gradients(ctc_loss(logits, frame_counts, labels, 4), logits)

    def fits(kernel, node):
        wanted = [
            (node.attr[each.name].type, each.allowed_values.list.type) for each in kernel.constraint
        ]
        return kernel.device_type != "CPU" and all(not own or own in types for own, types in wanted)

    arguments = logits, tf.constant([6, 4]), tf.constant([[1, 2], [3, -1]])
    graph = tf.function(gradient, autograph=False).get_concrete_function(*arguments)
    if not tf.test.is_built_with_cuda():
        pytest.skip("this TensorFlow has no GPU kernels")
    whole = graph.graph.as_graph_def()
    nodes = [*whole.node, *(node for each in whole.library.function for node in each.node_def)]
    kernels = {node.op: get_registered_kernels_for_op(node.op).kernel for node in nodes}
    assert [node.op for node in nodes if not any(fits(k, node) for k in kernels[node.op])] == []


def test_the_best_path_equals_enumeration():
    random, targets, counts = np.random.default_rng(1), [[0, 0], [1, 0, 1], [], [1]], [5, 4, 3, 5]
    labels, paths = tf.constant(Sequences.of(targets).padded()), tf.function(best_path)
    for logits in random.normal(0, 3, (10, 4, 5, 3)).astype(np.float32):
        found = paths(logits, tf.constant(counts), labels, 2).numpy()
        for own, path, target, count in zip(logits, found, targets, counts, strict=True):
            spelling = [
                each
                for each in itertools.product(range(3), repeat=count)
                if [label for label, _ in itertools.groupby(each) if label != 2] == target
            ]
            best = max(spelling, key=lambda each: own[range(count), each].sum())
            assert tuple(path[:count]) == best


@pytest.mark.parametrize("dtype", [tf.bfloat16, tf.float16])
def test_confident_logits_in_16_bits_get_the_gradient_of_32(dtype):
    labels = np.array([[0, 1, 2]], np.int32)
    noise = np.random.default_rng(0).normal(size=(1, 6, 50))
    logits = tf.cast(noise + 11 * np.eye(50)[[0, 49, 1, 49, 2, 49]], dtype)

    def gradient(given):
        with tf.GradientTape() as tape:
            tape.watch(given)
            loss = ctc_loss(given, tf.constant([6]), tf.constant(labels), 49)
        return tf.cast(tape.gradient(loss, given), tf.float32).numpy()

    exact = gradient(tf.cast(logits, tf.float32))
    assert np.linalg.norm(gradient(logits) - exact) < 0.01 * np.linalg.norm(exact)
