import typing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU

from nmexp import search
from nmexp.errors import SettingError
from nmexp.search.features import default_features
from nmexp.search.references import References
from nmexp.search.violations import align_examples
from tests.search.toys import (
    ALL_FEATURES,
    BLANK,
    PIECES,
    TEXTS,
    example_of,
    normalised,
    random_distribution,
    seeds,
    toy_search,
)

TUNERS = [
    search.Perceptron(),
    search.Perceptron(rate=0.01, averaged=True),
    search.GridSearch(),
    search.RandomSearch(),
]


def references_of(examples):
    def decode(tokens):
        return " ".join(PIECES[token] for token in tokens)

    return References(
        [decode(each.reference) for each in examples], decode, BLEU(max_ngram_order=2)
    )


def tune(tuner, searcher, examples):
    return tuner.tune(searcher, examples, references_of(examples))


def noisy_examples(count=200):
    """Sentences of the language model's text, from a network that often prefers a wrong token."""
    draws = np.random.default_rng(0)
    examples = []
    for line in draws.choice(TEXTS[None], count):
        reference = [PIECES.index(piece) for piece in line.split()]
        logits = draws.normal(size=(2 * len(reference), len(PIECES) + 1))
        logits[1::2, BLANK] += 8
        logits[np.arange(0, len(logits), 2), reference] += 2
        examples.append(example_of(normalised(logits), reference))
    return examples


def spelling(labels):
    """A distribution that is nearly sure of one label in each frame."""
    return normalised(9.0 * np.eye(len(PIECES) + 1)[labels])


@pytest.mark.parametrize("divide_by_frames", [False, True])
@pytest.mark.parametrize("tuner", [*TUNERS, search.PlateauSearch()], ids=repr)
def test_tuning_learns_to_trust_the_language_model(models, tuner, divide_by_frames):
    examples = noisy_examples()
    searcher = toy_search(models, default_features(True), divide_by_frames=divide_by_frames)
    tuned = tune(tuner, searcher, examples)
    assert tuned.weights[0] > 0
    assert tuned.bleu_after > tuned.bleu_before + 15
    assert tuned == tune(tuner, searcher, examples)


@settings(max_examples=40)
@given(
    st.sampled_from(TUNERS),
    st.lists(st.sampled_from(ALL_FEATURES), max_size=2),
    st.lists(
        st.tuples(seeds, st.integers(0, 5), st.lists(st.integers(0, 4), max_size=3)), max_size=6
    ),
)
def test_tuning_never_loses_on_the_held_out_half(models, tuner, features, cases):
    examples = [example_of(random_distribution(*case[:2]), case[2]) for case in cases]
    searcher = toy_search(models, features, beam_size=2)
    tuned = tune(tuner, searcher, examples)

    assert len(tuned.weights) == len(features)
    assert tuned.bleu_after >= tuned.bleu_before
    if held_out := range(len(examples) // 2, len(examples)):
        best = [searcher.search(examples[i].frames, tuned.weights)[0].tokens for i in held_out]
        assert references_of(examples).bleu(held_out, best) == tuned.bleu_after


@pytest.mark.parametrize("tuner", TUNERS, ids=repr)
@pytest.mark.parametrize("count", [0, 1, 2, 6])
def test_references_that_do_not_fit_are_counted(models, tuner, count):
    examples = [example_of(random_distribution(0, 2), [1, 1])] * count
    tuned = tune(tuner, toy_search(models, default_features(True)), examples)
    assert tuned == ([0, 0], 0, 0, count // 2)


def test_the_adaptive_step_ignores_a_features_units():
    class Tokens(search.Feature):
        def __init__(self, unit):
            self.unit = unit

        def value(self, prefix):
            return self.unit * len(prefix.tokens)

    def last_weight(unit):
        searcher = toy_search({}, [Tokens(unit)], beam_size=3)
        *_, (weight,) = search.Perceptron().propose(searcher, aligned, None)
        return weight

    aligned = align_examples(noisy_examples(10))
    assert last_weight(1) == pytest.approx(1024 * last_weight(1024))
    assert last_weight(1) != 0


class Position(search.Feature):
    """Nonzero for an empty hypothesis only, where it shows the frame of an update."""

    def value(self, prefix):
        return 0 if prefix.tokens else prefix.frames_read


def violation(labels, reference, features, **settings):
    (example,) = align_examples([example_of(spelling(labels), reference)])
    return example.violation(toy_search({}, features, **settings), [0] * len(features))


def test_a_reference_that_wins_is_no_violation():
    assert violation([0, BLANK, 0, 1], [0, 0, 1], [search.TokenCount()]) is None


@pytest.mark.parametrize(("reference", "frame"), [([0], 5), ([0, 1], 4), ([0, 0], 3)])
def test_the_update_comes_when_the_reference_can_no_longer_finish(reference, frame):
    found = violation([BLANK] * 5, reference, [Position()], beam_size=1)
    assert found.features.tolist() == [[-frame]]


def test_the_update_compares_the_alignment_so_far_with_the_beam():
    features = [search.TokenCount(), search.TrailingBlanks()]
    found = violation([0, BLANK, BLANK, BLANK, 1, BLANK], [0], features, beam_size=1)
    assert found.features.tolist() == [[1 - 2, 4 - 1]]


def test_a_reference_that_survives_but_loses_updates_for_the_whole_beam():
    found = violation([0, 1], [0], [search.TokenCount()], beam_size=30, prune_margin=None)
    assert found.features[0] == -1
    assert 0 in found.features


@pytest.mark.parametrize("tuner", [search.GridSearch, search.RandomSearch])
def test_given_ranges_are_kept_to_and_checked(models, tuner):
    searcher = toy_search(models, default_features(True))
    tuned = tune(tuner(ranges=[(0.5, 2), (1, 1)]), searcher, noisy_examples())
    assert 0.5 <= tuned.weights[0] <= 2
    assert tuned.weights[1] == 1
    with pytest.raises(SettingError, match="ranges: .*summed_lm, token_count"):
        tune(tuner(ranges=[(0, 1)]), searcher, noisy_examples())
    with pytest.raises(SettingError, match="ranges"):
        tuner(ranges=[(1, 0)])


@pytest.mark.parametrize("part", [*TUNERS, *ALL_FEATURES], ids=repr)
def test_the_ini_interpreter_can_read_every_signature(part):
    assert set(typing.get_type_hints(type(part))) >= set(vars(part))


def test_each_round_makes_its_trials_and_proposes_the_best_so_far(models):
    tried, tuner = [], search.RandomSearch(ranges=[(0, 1), (0, 1)], rounds=3, trials=5)
    searcher = toy_search(models, default_features(True))
    proposals = list(tuner.propose(searcher, [], lambda point: tried.append(point) or sum(point)))
    assert len(tried) == 15 and proposals == [max(tried[:end], key=sum) for end in (5, 10, 15)]


def test_the_plateau_search_stands_back_from_the_cliff():
    """A bonus from 1 to 5 gives each sentence its last word, and any higher one adds filler."""
    draws, examples = np.random.default_rng(0), []
    for _ in range(300):
        logits = np.full((7, len(PIECES) + 1), -30.0)
        logits[[0, 1, 2], [0, 1, 2]] = logits[3:, BLANK] = 0
        logits[3, 3], logits[5, 4] = -draws.uniform(0, 1), -draws.uniform(5, 5.5)
        examples.append(example_of(normalised(logits), [0, 1, 2, 3]))
    searcher = toy_search({}, [search.TokenCount()], prune_margin=None)
    found = [tune(search.PlateauSearch(seed=seed), searcher, examples) for seed in range(3)]
    assert all(2 < each.weights[0] < 4 and each.bleu_after > 99.9 for each in found)


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(ALL_FEATURES), max_size=3),
    st.lists(
        st.tuples(seeds, st.integers(0, 5), st.lists(st.integers(0, 4), max_size=3)), max_size=4
    ),
)
def test_the_plateau_search_never_loses_to_zero_weights(models, features, cases):
    examples = [example_of(random_distribution(*case[:2]), case[2]) for case in cases]
    searcher = toy_search(models, features, beam_size=2)
    tuned = tune(search.PlateauSearch(rounds=2), searcher, examples)
    best = [searcher.search(each.frames, tuned.weights)[0].tokens for each in examples]
    assert references_of(examples).bleu(range(len(best)), best) == tuned.bleu_after
    assert tuned.bleu_after >= tuned.bleu_before
