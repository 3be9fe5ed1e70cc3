import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nmexp.search.frames import Classes, Reach


@given(st.integers(3, 200), st.integers(1, 40), st.integers(0, 999))
def test_the_best_tokens_are_those_of_a_stable_sort(count, width, seed):
    random = np.random.default_rng(seed)
    logits = random.integers(-20, 20, (4, count)).astype(np.float32)
    blank, banned = random.choice(count, 2, replace=False)
    frames = Classes(count, blank, [banned]).frames(logits, 1, Reach(width))
    assert frames.blank.tolist() == logits[:, blank].tolist()
    for row, tokens, scores in zip(logits, frames.tokens, frames.scores, strict=True):
        best = [i for i in np.argsort(-row, kind="stable") if i not in (blank, banned)][:width]
        assert tokens[: len(best)].tolist() == best
        assert scores.tolist() == row[best].tolist() + [-1e9] * (width - len(best))


@given(st.integers(1, 40), st.sampled_from([0, 1.5, 3]), st.integers(0, 999))
def test_a_margin_keeps_every_token_within_it(width, margin, seed):
    logits = np.random.default_rng(seed).integers(-60, 60, (4, 150)).astype(np.float32) / 2
    whole, cut = (Classes(150, 9, []).frames(logits, 1, Reach(width, m)) for m in (np.inf, margin))
    within = whole.scores >= logits.max(axis=1, keepdims=True) - margin
    assert np.array_equal(cut.tokens[within], whole.tokens[within])
    assert (cut.scores[~within] <= whole.scores[~within]).all()
