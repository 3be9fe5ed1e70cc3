import numpy as np
import pytest

from nmexp.data.sequences import Sequences
from nmexp.network.step_model import TensorFlowStepModel
from nmexp.nn import tf
from nmexp.nn.signals import Feed
from nmexp.runners.runner import rows_of
from nmexp.training.encoding import fed_parts

DECODERS = ["serial", "parallel", "flat", "hierarchical", "plain_rnn", "conditional", "combined"]
SERIES = {"source": ["a b c d e f g", "c", "g a a"], "other": ["b c", "a b c d e", "f e d"]}


def lines_for(translator):
    return rows_of(SERIES, translator.series)


@pytest.mark.parametrize("name", DECODERS)
def test_stepwise_search_in_a_batch_scores_as_the_full_pass_on_each_sentence(random_model, name):
    runner, model = random_model(name)
    translator = runner.translator(model)
    lines = lines_for(translator)
    for pair, ranked in zip(lines, translator.n_best(lines, 3), strict=True):
        forced = translator.score([pair] * 3, [each.text for each in ranked], attention=True)
        assert len({each.text for each in ranked}) == 3
        for found, scored in zip(ranked, forced, strict=True):
            assert found.features["log_probability"] == pytest.approx(
                scored.log_probability, abs=1e-4
            )
            if name != "combined":  # whose attention also weighs pooled states
                assert len(scored.source_tokens) == np.shape(scored.attention)[1]
            assert np.sum(scored.attention, 1) == pytest.approx(
                float(name != "plain_rnn"), abs=1e-5
            )


@pytest.mark.parametrize("name", DECODERS)
def test_in_bfloat16_the_loss_reaches_every_weight(random_model, name):
    runner, model = random_model(name, precision="bfloat16")
    decoder, network = runner.decoder, model.network(runner.decoder)
    ids = tf.constant(Sequences.of([[4, 5, 6, 7], [8], []]).padded())
    feed = Feed({part.name: ids for part in fed_parts([decoder])}, tf.constant([1, 2], tf.int64))
    with tf.GradientTape() as tape:
        loss = network.layers[decoder].loss_sum(feed, network.run([decoder], feed)[decoder], ids)
    gradients = tape.gradient(loss, {key: each.value for key, each in network.weights.items()})
    sizes = {key: float(tf.linalg.global_norm([each])) for key, each in gradients.items()}
    # An attention with a single state to choose has nothing to learn.
    idle = {key for key in sizes if key.startswith(("constant/", "conditional/queries.1"))}
    assert {key for key, size in sizes.items() if not 0 < size < np.inf} == idle


def test_without_teacher_forcing_the_decoder_reads_its_own_guesses(random_model):
    runner, model = random_model("plain_rnn")
    decoder, network = runner.decoder, model.network(runner.decoder)
    layer, sources = network.layers[decoder], tf.constant([[4, 5, 6]])
    layer.keep_probability = layer.readout.keep_probability = 1
    series = {part.name: sources for part in fed_parts([decoder])}
    context = network.run([decoder], Feed(series))[decoder]

    def logits(ratio, labels):
        layer.teacher_forcing = ratio
        return layer.forced(
            Feed(series, tf.constant([1, 2], tf.int64)), context, tf.constant([labels])
        )[0]

    free = logits(0, [7, 8, 9, 4])
    np.testing.assert_allclose(free, logits(1, np.argmax(free, 1).tolist()), atol=1e-5)
    assert not np.allclose(free, logits(1, [7, 8, 9, 4]), atol=1e-2)


def test_an_ensemble_is_the_weighted_mean_of_its_members(random_model):
    (runner, first), (other_runner, second) = random_model("flat"), random_model("conditional")
    members = [*first.members(runner.decoder), *second.members(other_runner.decoder)]

    def translator(*members):
        target = first.resources.workspace.vocabulary(runner.decoder.vocabulary)
        first._step_models[runner.decoder.name, False] = TensorFlowStepModel(members, target)
        return runner.translator(first)

    single, other = (translator(member) for member in members)
    mixed = translator(members[0]._replace(weight=3), members[1])
    found = [best for (best,) in mixed.n_best(lines_for(mixed), 1)]
    scored = [
        each.score(lines_for(each), [best.text for best in found]) for each in (single, other)
    ]
    for best, *own in zip(found, *scored, strict=True):
        mean = np.average([np.exp(each.token_log_probabilities) for each in own], 0, [3, 1])
        assert best.features["log_probability"] == pytest.approx(np.log(mean).sum(), abs=1e-4)
