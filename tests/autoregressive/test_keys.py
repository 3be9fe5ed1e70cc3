"""The parts' rarer classes and keys, each against a line of NumPy or an invariant."""

import numpy as np
import pytest

from nmexp.config import ConfigError
from nmexp.network.checkpoint import blueprint
from nmexp.network.network import Network
from nmexp.nn import tf
from nmexp.nn.signals import Feed
from nmexp.parts.embedded_sequence import embedded_inputs
from nmexp.training.starting_weights import StartingWeights

IDS = [[4, 5, 6], [7, 8, -1]]
DRAWS = """
[uniform]
class=tf.random_uniform_initializer
minval=3
maxval=4
[normal]
class=tf.random_normal_initializer
mean=-7
stddev=0.01
[sentence]
class=encoders.SentenceEncoder
data_id="source"
rnn_size=4
"""


@pytest.fixture
def part(random_model):
    """The section [part] with these keys, and its network."""

    def part(*keys):
        sections = "\n".join(["[plain_rnn]", "encoders=[<part>]", "[part]", *keys])
        runner, model = random_model("plain_rnn", sections=sections)
        return runner.decoder.encoders[0], model.network(runner.decoder)

    return part


def output(part, network, ids=IDS):
    feed = Feed({each.name: tf.constant(ids) for each in embedded_inputs([part])})
    return network.run([part], feed)[part]


def embedded(network, name="embedded"):
    """The first sentence's."""
    return network.arrays()[f"{name}/table/vectors"][IDS[0]]


def started(experiment):
    decoders, workspace = experiment.main.decoders, experiment.resources().workspace
    network = Network(decoders, workspace)
    before = network.arrays()
    StartingWeights(decoders, None, workspace).assign(network, 0)
    return {key: now for key, now in network.arrays().items() if (now != before[key]).any()}


def test_initializers_draw_the_weights_that_they_name_and_no_others(zoo, caplog):
    changed = started(
        zoo(
            "conditional",
            "conditional.encoders=[<sentence>, <factored>]",
            'additive.initializers=[("key/kernel", <uniform>), ("kernel", <normal>)]',
            'conditional.initializers=[("word_embeddings", <normal>)]',
            'sentence.initializers=[("embedding_matrix_0", <normal>)]',
            'factored.input_initializers=[("embedding_matrix_1", <normal>)]',
            sections=DRAWS,
        )
    )
    uniform = changed.pop("additive/key/kernel")
    assert 3 <= uniform.min() < 3.3 < 3.7 < uniform.max() <= 4
    owners = "conditional", "sentence_input", "factored_input_1"
    assert set(changed) == {f"{owner}/table/vectors" for owner in owners}
    for table in changed.values():
        assert (table.mean(), table.std()) == pytest.approx((-7, 0.01), abs=0.005)
    assert "[additive] has no weight kernel" in caplog.text and "key/kernel" in caplog.text


def test_a_sequence_that_only_lends_its_embeddings_is_initialised_too(zoo, write):
    write("words.vec", "a" + " 0.5" * 8)
    sections = """[vectors]\nclass=util.word2vec.Word2Vec\npath="words.vec"
        [start]\nclass=util.word2vec.get_word2vec_initializer\nw2v=<vectors>
        [lender]\nextends=<embedded>\nembedding_initializer=<start>"""
    changed = started(zoo("serial", "serial.embeddings_source=<lender>", sections=sections))
    assert set(changed["lender/table/vectors"][4]) == {0.5}


@pytest.mark.parametrize(("weight", "is_scaled"), [("word_embeddings", False), ("bias", True)])
def test_only_an_initializer_of_the_embeddings_unscales_them(zoo, weight, is_scaled):
    names = "plain_rnn", "sentence", "factored"
    settings = (f'{name}.initializers=[("{weight}", <normal>)]' for name in names)
    encoders = "plain_rnn.encoders=[<sentence>, <factored>]"
    (decoder,) = zoo("plain_rnn", encoders, *settings, sections=DRAWS).main.decoders
    embedders = decoder, *embedded_inputs([decoder])
    assert {each.scale_embeddings_by_depth for each in embedders} == {is_scaled}


def test_frozen_embeddings_are_the_only_weights_not_trained(random_model):
    settings = (f"{name}.trainable_embeddings=False" for name in ("plain_rnn", "vector"))
    runner, model = random_model("plain_rnn", *settings)
    weights = model.network(runner.decoder).weights
    frozen = {key for key, weight in weights.items() if not weight.trainable}
    assert frozen == {"plain_rnn/table/vectors", "vector_input/table/vectors"}


@pytest.mark.parametrize(
    ("module", "key", "slope"), [("blocking", "blocked", 0), ("reversal", "reversed", -1)]
)
def test_a_gradient_view_changes_only_the_gradient(part, module, key, slope):
    view, network = part(f"class=model.gradient_{module}.StatefulView", f"{key}_object=<embedded>")
    with tf.GradientTape() as tape:
        states = output(view, network).states[0]
    gradient = tape.gradient(states, network.weights["embedded/table/vectors"].value)
    np.testing.assert_array_equal(states, embedded(network))
    assert set(tf.convert_to_tensor(gradient).numpy()[IDS[0]].flat) == {slope}


def test_average_pooling_skips_padding(part):
    pooled, network = part(
        "class=encoders.pooling.SequenceAveragePooling", "input_sequence=<embedded>"
    )
    expected = network.arrays()["embedded/table/vectors"][[7, 8]].mean(0)
    np.testing.assert_allclose(output(pooled, network).summary[1], expected, atol=1e-6)


def test_factors_lie_side_by_side_and_each_is_framed(part, zoo):
    factors, network = part(
        *("class=model.sequence.EmbeddedFactorSequence", "vocabularies=[<words>, <words>]"),
        *('data_ids=["source", "other"]', "embedding_sizes=[2, 3]", "add_start_symbol=True"),
    )
    expected = np.hstack([embedded(network, "part_0"), embedded(network, "part_1")])
    np.testing.assert_array_equal(output(factors, network).states[0], expected)
    workspace = zoo("serial").resources().workspace
    assert [each.field(workspace).framed([9]) for each in factors.factors] == [[1, 9]] * 2


def test_a_splitter_activates_its_projection(part):
    splitter, network = part(
        *("class=model.sequence_split.SequenceSplitter", "parent=<embedded>", "factor=2"),
        *("projection_size=6", "projection_activation=tf.tanh"),
    )
    kernel, bias = (network.arrays()[f"part/projection/{name}"] for name in ("kernel", "bias"))
    expected = np.tanh(embedded(network) @ kernel + bias).reshape(6, 3)
    np.testing.assert_allclose(output(splitter, network).states[0], expected, atol=1e-5)


@pytest.mark.parametrize("positions", [False, True])
def test_without_positions_a_transformer_ignores_word_order(part, positions):
    encoder, network = part(
        *("extends=<transformer>", f"use_positional_encoding={positions}"),
        *("use_att_transform_bias=True", "input_for_cross_attention=<embedded>"),
        "n_cross_att_heads=4",
    )
    forward, backward = output(encoder, network, [[4, 5, 6], [6, 5, 4]]).states
    assert np.allclose(forward, backward[::-1], atol=1e-4) != positions
    assert "part/blocks.0/cross_attentions.0/query/bias" in network.weights


def test_both_ways_to_stack_recurrent_layers_agree_and_see_only_their_past(part):
    keys = "class=encoders.RecurrentEncoder", "input_sequence=<embedded>"
    keys += ("include_final_layer_norm=False",)
    ways = ['rnn_layers=[(4, "backward"), (3, "backward")]']
    ways += ['rnn_sizes=[4, 3]\nrnn_directions=["backward", "backward"]']
    first, second = (output(*part(*keys, way), [[4, 5], [9, 5]]).states.numpy() for way in ways)
    np.testing.assert_array_equal(first, second)
    assert [np.allclose(*first[:, position]) for position in (0, 1)] == [False, True]
    assert np.abs(first).max() < 1  # as a GRU's own states are


@pytest.mark.parametrize("kind", ["concat_encoder_projection", "empty_initial_state", "linear"])
def test_a_recurrent_decoders_first_state(random_model, kind):
    module = "decoders.encoder_projection"
    runner, model = random_model(
        "plain_rnn",
        "plain_rnn.encoders=[<pooled>]",
        f"plain_rnn.encoder_projection={'<linear>' if kind == 'linear' else f'{module}.{kind}'}",
        sections=f"[linear]\nclass={module}.linear_encoder_projection\nactivation=tf.sigmoid",
    )
    network = model.network(runner.decoder)
    expected = embedded(network).max(0) * (kind != "empty_initial_state")
    if kind == "linear":
        dense = network.layers[runner.decoder].first_state.projection.linears[0]
        expected = 1 / (1 + np.exp(-expected @ dense.kernel.numpy() - dense.bias.numpy()))
    state = network.layers[runner.decoder].start(output(runner.decoder, network), 2)
    np.testing.assert_allclose(state.cells[0][0][0], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("keys", "sizes", "activation"),
    [
        ("nonlinear_output\noutput_size=3\nactivation_fn=tf.nn.relu", [3], lambda x: x.clip(0)),
        ("mlp_output\nlayer_sizes=[5, 2]", [5, 2], np.tanh),
    ],
    ids=["nonlinear", "mlp"],
)
def test_an_output_projection_is_its_dense_layers(random_model, keys, sizes, activation):
    sections = f"[readout]\nclass=decoders.output_projection.{keys}"
    runner, model = random_model(
        "plain_rnn", "plain_rnn.output_projection=<readout>", sections=sections
    )
    readout = model.network(runner.decoder).layers[runner.decoder].readout
    given = expected = np.full((1, readout.linears[0].kernel.shape[0]), 0.1, np.float32)
    for dense, size in zip(readout.linears, sizes, strict=True):
        expected = activation(expected @ dense.kernel.numpy() + dense.bias.numpy()).reshape(1, size)
    np.testing.assert_allclose(readout(Feed({}), tf.constant(given)), expected, atol=1e-5)


@pytest.mark.parametrize("suppressed", [False, True])
def test_an_unknown_token_can_be_suppressed(random_model, suppressed):
    keys = "encoders=[<pooled>]", f"supress_unk={suppressed}"
    runner, model = random_model("plain_rnn", *(f"plain_rnn.{key}" for key in keys))
    model.network(runner.decoder).weights["plain_rnn/bias"].assign(50 * np.eye(11)[3])
    assert ("<unk>" in runner.translator(model).translate(["a"])[0]) != suppressed


@pytest.mark.parametrize(
    "setting", ["both.use_sentinels=True", "hierarchy.use_sentinels=True", "train_start_offset=5"]
)
def test_a_key_that_is_left_out_is_refused(zoo, setting):
    with pytest.raises(ConfigError, match=setting.partition("=")[0].split(".")[-1]):
        zoo("combined", setting)


def test_keys_without_effect_are_accepted_and_leave_checkpoints_fitting(zoo):
    sections = """[manager]\nclass=tf_manager.TensorFlowManager\nnum_sessions=2
        gpu_allow_growth=False\nper_process_gpu_memory_fraction=0.5\nenable_tf_debug=True
        [batches]\nclass=dataset.BatchingScheme\nbatch_size=2\nbatch_bucket_span=3
        use_leftover_buckets=False\ndrop_remainder=True
        [both]\nshare_attn_projections=True\n[characters]\nuse_noisy_activations=True
        [words]\nunk_sample_prob=1\n[train]\nbuffer_size=1
        [main]\ntf_manager=<manager>\nvisualize_embeddings=[<embedded>]
        batching_scheme=<batches>"""
    plain, changed = (
        blueprint(each.main.decoders, each.resources().workspace)
        for each in (zoo("combined"), zoo("combined", sections=sections))
    )
    assert plain == changed
