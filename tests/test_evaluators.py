import math
import random

import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics.lib_ter import translation_edit_rate

from nmexp.errors import SettingError, UserError
from nmexp.metrics import overlap
from nmexp.metrics.averages import AverageEvaluator, PerplexityEvaluator
from nmexp.metrics.edits import count_edits
from nmexp.metrics.evaluators import (
    BLEU,
    BLEU1,
    BLEU2,
    CHRF,
    CHRF3,
    TER,
    BLEUEvaluator,
    ChrFEvaluator,
)

HYPOTHESES = ["the the cat sat", "b a"]
REFERENCES = ["the cat sat down here", "a b"]
COMPARISONS = [BLEU, CHRF, TER, *(v for k, v in vars(overlap).items() if k.isupper())]

lines = st.lists(st.sampled_from(["a", "bb", "c"]), min_size=4, max_size=8).map(" ".join)


@pytest.mark.parametrize(
    ("evaluator", "expected"),
    [
        (overlap.ROUGE_1, (6 / 9 + 1) / 2),
        (overlap.ROUGE_2, (4 / 7 + 0) / 2),
        (overlap.ROUGE_L, (6 / 9 + 1 / 2) / 2),
        (overlap.GLEU, (3 + 2 + 1 + 2) / (14 + 3)),
        (overlap.GLEUEvaluator(n=1, deduplicate=True), 5 / 7),
        (overlap.WER, (3 + 2) / 7),
        (overlap.EDIT_DISTANCE, (14 / 36 + 4 / 6) / 2),
        (overlap.ACCURACY, 1 / 7),
        (overlap.AccuracyEvaluator(mask_symbol="here"), 1 / 6),
        (overlap.SENTENCE_ACCURACY, 0),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_worked_example(evaluator, expected):
    assert evaluator.score(HYPOTHESES, REFERENCES).value == pytest.approx(100 * expected)


@given(st.lists(lines, min_size=1, max_size=3))
def test_the_reference_scores_best_and_silence_worst(references):
    for evaluator in COMPARISONS:
        scores = [
            evaluator.score(h, references).value for h in (references, [""] * len(references))
        ]
        assert scores == pytest.approx([0, 100] if evaluator.lower_is_better else [100, 0])


@pytest.mark.parametrize("evaluator", COMPARISONS, ids=lambda each: each.name)
def test_lengths_are_checked_and_blank_text_has_a_score(evaluator):
    with pytest.raises(UserError, match="got 1 for 2"):
        evaluator.score(HYPOTHESES, REFERENCES[:1])
    assert evaluator.score([], []).value == 0
    assert math.isfinite(evaluator.score(["", "a"], ["", ""]).value)


@given(lines, lines, lines, lines)
def test_references_on_one_line_are_sacrebleus_multiple_references(hypothesis, one, two, three):
    evaluator = BLEUEvaluator(multiple_references_separator="|||")
    expected = sacrebleu.corpus_bleu([hypothesis] * 2, [[one, three], [two, three]])
    found = evaluator.score([hypothesis] * 2, [f"{one} ||| {two}", three])
    assert found.value == pytest.approx(expected.score)


def test_neural_monkeys_other_keys():
    older = BLEUEvaluator(smooth="floor", smooth_floor=0.3).score(HYPOTHESES, REFERENCES)
    assert older.value == sacrebleu.corpus_bleu(HYPOTHESES, [REFERENCES], "floor", 0.3).score
    with pytest.raises(SettingError, match="smooth: repeats smooth_method"):
        BLEUEvaluator(smooth="floor", smooth_method="none")
    perfect = pytest.approx(100)
    assert BLEUEvaluator(deduplicate=True).score(["a a b c a a"], ["a b c a"]).value == perfect
    assert ChrFEvaluator(ignored_symbols=[".", "!"]).score(["Good!"], ["Good."]).value == perfect


def test_perplexity_is_over_all_tokens_and_counts_choices():
    losses = [f"{math.log(2)} {math.log(2)} {math.log(2)}", "", f"{math.log(32)}"]
    assert PerplexityEvaluator().score(losses, []).value == pytest.approx(4)
    assert PerplexityEvaluator().score(["1e9"], []).value == math.inf
    assert AverageEvaluator().score(["1", "2 6"], []).value == 3


def test_text_in_place_of_numbers_is_named():
    with pytest.raises(UserError, match="needs numbers, but line 2 of its series is 'a cat'"):
        AverageEvaluator().score(["1", "a cat"], [])


@pytest.mark.parametrize(
    ("evaluator", "theirs"),
    [
        (BLEU1, sacrebleu.BLEU(max_ngram_order=1)),
        (BLEU2, sacrebleu.BLEU(max_ngram_order=2)),
        (
            BLEUEvaluator(lowercase=True, use_effective_order=True, force=True),
            sacrebleu.BLEU(lowercase=True, effective_order=True),
        ),
        (
            BLEUEvaluator(n=3, smooth_method="add-k", smooth_value=2),
            sacrebleu.BLEU(max_ngram_order=3, smooth_method="add-k", smooth_value=2),
        ),
        (CHRF3, sacrebleu.CHRF(beta=3)),
        (ChrFEvaluator(word_order=2), sacrebleu.CHRF(word_order=2)),
    ],
)
def test_keys_reach_sacrebleu(evaluator, theirs):
    short = ["The cat sat", "b a"]
    expected = theirs.corpus_score(short, [REFERENCES]).score
    assert evaluator.score(short, REFERENCES).value == expected > 0


@settings(max_examples=150)
@given(st.integers(0, 2**32), st.sampled_from([3, 12, 40, 90]), st.sampled_from([2, 6, 40]))
def test_edits_are_counted_as_sacrebleu_counts_them(seed, longest, words):
    draws = random.Random(seed)
    reference = [str(draws.randrange(words)) for _ in range(draws.randrange(longest))]
    cuts = sorted(draws.randint(0, len(reference)) for _ in range(3))
    phrases = [reference[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    kept = draws.choices(phrases, k=draws.randrange(1, 6))
    hypothesis = [word if draws.random() < 0.9 else "x" for phrase in kept for word in phrase][:90]
    assert count_edits(hypothesis, reference) == translation_edit_rate(hypothesis, reference)[0]


def test_ter_takes_a_long_line_and_refuses_a_longer_one():
    words = [str(number) for number in range(5000)]
    moved = " ".join(words[5:20] + words[:5] + words[20:])
    assert TER.score([moved], [" ".join(words)]).value == 100 / 5000
    with pytest.raises(UserError, match="at most 50,000 characters"):
        TER.score(["a " * 30_000], ["a"])
