from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein
from sacrebleu import BLEU

from nmexp.combination import confusion
from nmexp.combination.aligners import ALIGNERS, _viterbi
from nmexp.combination.combiner import Combiner
from nmexp.combination.confusion import ConfusionNetwork, slots_of
from nmexp.combination.selection import agreement
from nmexp.combination.tuning import Pool, log_bleu
from nmexp.combination.words import Sentence, Spacing

LINES = st.lists(st.sampled_from(["a", "b", "cat", "cats", "."]), max_size=7).map(" ".join)
SYSTEMS = st.lists(LINES, min_size=2, max_size=4)


def combined(align, *texts, weights=None):
    combiner = Combiner(weights or [1] * len(texts), ALIGNERS.get(align))
    return next(combiner.combine([list(map(Sentence.of, texts))]))


@pytest.mark.parametrize("align", ALIGNERS)
@given(SYSTEMS)
def test_a_network_holds_each_systems_words_once_and_the_backbone_in_order(align, texts):
    hypotheses = [tuple(text.split()) for text in texts]
    slots = slots_of(hypotheses, range(len(texts)), ALIGNERS[align])
    for system, words in enumerate(hypotheses):
        path = [slot[system] for slot in slots if system in slot]
        assert sorted(path) == sorted(words)
        assert path == list(words) or (system and align != "wer")


@given(LINES, LINES)
def test_edit_distance_is_minimal_and_shifts_only_lower_it(first, second):
    def edits(align):
        slots = slots_of([tuple(first.split()), tuple(second.split())], [0, 1], ALIGNERS[align])
        return sum(slot.get(0) != slot.get(1) for slot in slots)

    assert edits("ter") <= edits("wer") == Levenshtein.distance(first.split(), second.split())


@pytest.mark.parametrize("align", ALIGNERS)
def test_a_moved_phrase_is_found_by_all_but_edit_distance(align):
    hypotheses = [tuple(t.split()) for t in ("today he saw a big dog", "he saw a big dog today")]
    slots = slots_of(hypotheses, [0, 1], ALIGNERS[align])
    assert all(slot.get(0) == slot.get(1) for slot in slots) == (align != "wer")


def test_only_the_incremental_model_aligns_to_words_that_the_backbone_lacks():
    texts = "he saw", "he saw big dogs", "he saw dog"
    for align, meets in (("ihmm", False), ("incihmm", True)):
        slots = slots_of([tuple(text.split()) for text in texts], [0, 1, 2], ALIGNERS[align])
        assert any(slot == {1: "dogs", 2: "dog"} for slot in slots) == meets


@given(st.integers(0, 999))
def test_viterbi_equals_enumeration(seed):
    draws = np.random.default_rng(seed)
    emissions, jumps = -3 * draws.random((4, 3)), -3 * draws.random((4, 3))

    def score(path):
        total, state = 0, 0
        for row, place in zip(emissions, path, strict=True):
            total += np.log(0.1) - 3 if place is None else row[place] + jumps[state, place]
            state = state if place is None else place + 1
        return total

    best = max(map(score, product([None, 0, 1, 2], repeat=4)))
    assert score(_viterbi(emissions, jumps)) == pytest.approx(best)


@given(st.lists(LINES, min_size=2, max_size=3), st.integers(0, 999))
def test_the_unpruned_search_equals_enumeration(texts, seed):
    systems, aligner = range(len(texts)), ALIGNERS["wer"]
    hypotheses = [Sentence.of(" ".join(text.split()[:4])) for text in texts]
    weights = np.random.default_rng(seed).normal(size=2 * len(texts) + 1)
    slots = slots_of([each.words for each in hypotheses], systems, aligner)

    def phrases(words):
        edged = ("<", *words, ">")
        return [edged[at : at + n] for n in (2, 3, 4) for at in range(len(edged) - n + 1)]

    def score(path):
        words = [word for word in path if word]
        votes = [
            sum(slot.get(s) == w for slot, w in zip(slots, path, strict=True)) for s in systems
        ]
        shared = [sum(p in phrases(each.words) for p in phrases(words)) for each in hypotheses]
        return np.dot(weights, [*votes, *shared, len(words)])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(confusion, "BEAM", 10**6)
        found = ConfusionNetwork(hypotheses, systems, aligner).candidates(weights)
    paths = product(*({slot.get(system) for system in systems} for slot in slots))
    assert (found.features @ weights)[0] == pytest.approx(max(map(score, paths)))


@pytest.mark.parametrize("align", ALIGNERS)
def test_voting_finds_a_sentence_that_no_system_wrote(align):
    right = "Yes, the (big) dog runs home today."
    texts = [right.replace(*change) for change in [("big", "fat"), ("runs", "ran"), ("Yes", "No")]]
    assert combined(align, *texts) == right
    assert combined(align, "我爱这只狗。", "你爱那只狗。", "我爱那只猫。") == "我爱那只狗。"


@pytest.mark.parametrize("align", [None, *ALIGNERS])
def test_weights_ties_and_empty_votes(align):
    assert combined(align, "a b c", "x y z") == "a b c"
    assert combined(align, "a b c", "x y z", "x y z", weights=[3, 1, 1]) == "a b c"
    assert combined(align, "", "a b c", "a b c") == "a b c"
    assert combined(align, "a b c", "", "") == combined(align, "", "") == ""
    assert combined(align, "x y", "café  noir", "cafe\u0301 noir") == "café  noir"


@given(st.text("ab é漢.,-'\u00a0कि", max_size=20))
def test_words_join_to_their_text_but_for_spaces(text):
    sentence = Sentence.of(text)
    assert "".join(Spacing([sentence]).joined(sentence.words).split()) == "".join(text.split())


@given(st.lists(st.tuples(LINES, LINES, LINES), min_size=1, max_size=5))
def test_tuning_counts_as_sacrebleu_does(rows):
    hypotheses, *references = zip(*rows, strict=True)
    wanted = BLEU().corpus_score(hypotheses, references)
    found = np.sum([Pool(row[1:], BLEU().tokenizer).statistics(row[0]) for row in rows], 0)
    assert found.tolist() == [*wanted.counts, *wanted.totals, wanted.ref_len]


@pytest.mark.parametrize("wanted_length", [80, 120])
def test_the_gradient_of_bleu(wanted_length):
    at = np.array([70.0, 50, 30, 20, 100, 90, 80, 70, wanted_length])
    slopes = [(log_bleu(at + 1e-6 * step)[0] - log_bleu(at)[0]) / 1e-6 for step in np.eye(9)]
    np.testing.assert_allclose(log_bleu(at)[1], slopes, atol=1e-6)


def test_agreement_is_smoothed_sentence_bleu():
    texts = ["the big dog runs home", "the big dog runs", "the big cat runs home now"]
    bleu = BLEU(smooth_method="add-k", effective_order=True)
    wanted = [[bleu.sentence_score(a, [b]).score / 100 for b in texts] for a in texts]
    # sacreBLEU leaves single words unsmoothed.
    np.testing.assert_allclose(agreement(list(map(Sentence.of, texts))), wanted, atol=0.015)
