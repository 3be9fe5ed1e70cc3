from itertools import chain

import numpy as np
import pytest

from nmexp.export.litert import convert
from nmexp.network.ctc_backend import DeviceBackend, TensorFlowBackend
from nmexp.network.network import Network
from nmexp.nn import tf
from nmexp.nn.basic import LayerNorm
from nmexp.nn.signals import Feed
from nmexp.runtime.litert import LiteBackend
from nmexp.search.frames import Reach, log_softmax
from tests import toy

IDS = np.array([[5, 9, 7, 30, 4], [8, 6, -1, -1, -1]], np.int32)


def random_network(*settings):
    experiment = toy.experiment(*settings)
    (decoder,) = experiment.main.decoders
    network = Network([decoder], experiment.resources().workspace)
    random = np.random.default_rng(0)
    network.assign({k: a + random.normal(0, 0.1, a.shape) for k, a in network.arrays().items()})
    return network, decoder


def plain_model(weights, ids):
    """The toy model's log-probabilities for one sentence, straight from its description.

    The keys spelt out here are part of the checkpoint format.
    """

    def linear(key, x):
        return x @ weights[f"{key}/kernel"] + weights.get(f"{key}/bias", 0)

    def norm(key, x):
        standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
        return standard * weights[f"{key}/scale"] + weights[f"{key}/bias"]

    def softmax(x):
        return np.exp(x) / np.exp(x).sum(-1, keepdims=True)

    def attend(key, x, memory):
        inputs = {"query": x, "key": memory, "value": memory}
        heads = (np.split(linear(f"{key}/{name}", each), 2, -1) for name, each in inputs.items())
        contexts = [softmax(q @ k.T / 4) @ v for q, k, v in zip(*heads, strict=True)]
        return linear(f"{key}/output_projection", np.hstack(contexts))

    def encode(name, x, memory=None):
        angles = np.outer(np.arange(len(x)), 10000 ** (-np.arange(16) / 15))
        x = x + np.hstack([np.sin(angles), np.cos(angles)])
        block = f"{name}/blocks.0"
        normal = norm(f"{block}/self_norm", x)
        x = x + attend(f"{block}/self_attention", normal, normal)
        if memory is not None:
            x = x + attend(f"{block}/cross_attentions.0", norm(f"{block}/cross_norms.0", x), memory)
        hidden = linear(f"{block}/expand", norm(f"{block}/feed_forward_norm", x))
        return norm(f"{name}/norm", x + linear(f"{block}/contract", hidden.clip(min=0)))

    table = weights["input_sequence/table/vectors"]
    encoded = encode("encoder", table[ids] * np.sqrt(32))
    frames = linear("state_split/projection", encoded).reshape(-1, 32)
    states = encode("second_encoder", frames, encoded)
    return np.log(softmax(states @ np.vstack([table, weights["decoder/blank_vector"]]).T))


@pytest.mark.parametrize("backend", ["tensorflow", "float32"])
def test_each_backend_equals_a_plain_numpy_model_despite_padding(untrained, backend):
    network, decoder = random_network()
    if backend == "tensorflow":
        opened = TensorFlowBackend(network, decoder)
    else:
        convert(network, decoder, untrained / "graph", int8=False)
        opened = LiteBackend(untrained / "graph", 1)
    for ids, logits in zip(IDS, np.split(opened.run([IDS], np.copy), 2), strict=True):
        expected = plain_model(network.arrays(), ids[ids >= 0])
        np.testing.assert_allclose(log_softmax(logits[: len(expected)]), expected, atol=1e-4)


def test_case_23_control_tokens_are_never_offered_even_when_likeliest(untrained):
    network, decoder = random_network("decoder.input_sequence=None")
    weights = network.arrays()
    weights["decoder/bias"][[1, 2, 7, -1]] = 100, 100, 50, 200  # <s>, </s>, a piece, the blank
    network.assign(weights)
    reader = toy.experiment().resources().reader(decoder, TensorFlowBackend(network, decoder))
    ((frames, *_),) = reader.examples([[[5, 9]]], [[]], Reach(20))
    assert set(frames.tokens[:, 0]) == {7} and not {1, 2} & set(frames.tokens.flat)
    assert (frames.blank - frames.scores[:, 0]).min() > 100


def test_top_tokens_picked_in_the_graph_equal_those_picked_on_the_host(untrained):
    network, decoder = random_network()
    resources, sentences = toy.experiment().resources(), [[[5, 9, 7]], [[8]]]
    host, device = (
        resources.reader(decoder, kind(network, decoder)).read_top(
            sentences, Reach(6), True, lambda frames: frames[:4]
        )
        for kind in (TensorFlowBackend, DeviceBackend)
    )
    for ours, theirs in zip(chain(*device), chain(*host), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_borrowed_embeddings_are_stored_once_under_their_lender(untrained, write):
    write("toy.ini", f"{toy.INI}[lender]\nextends=<input_sequence>\nembeddings_source=None\n")
    network, _ = random_network("input_sequence.embeddings_source=<lender>")
    assert [key for key in network.weights if "table" in key] == ["lender/table/vectors"]


def test_layer_norms_hand_written_gradient_equals_finite_differences():
    rows = tf.constant(np.random.default_rng(0).normal(size=(3, 5)), tf.float32)
    analytic, numeric = tf.test.compute_gradient(LayerNorm(5), [rows], delta=1e-2)
    np.testing.assert_allclose(analytic[0], numeric[0], atol=2e-3)


def test_dropout_is_unbiased_independent_and_set_by_its_seed():
    ones = tf.ones([700, 300])
    feed = Feed({}, tf.constant([1, 2], tf.int64))
    first, second = (feed.dropout(ones, 0.8).numpy() for _ in range(2))
    assert set(first.flat) == {0, 1.25}
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.01
    for seed, is_same in (([1, 2], True), ([1, 3], False)):
        again = Feed({}, tf.constant(seed, tf.int64)).dropout(ones, 0.8)
        assert np.array_equal(first, again) == is_same
    assert Feed({}).dropout(ones, 0.8) is ones
