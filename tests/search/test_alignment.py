import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmexp.search.alignment import align, scores_in_order
from tests.search.toys import BLANK, all_paths, collapse, random_distribution, seeds


@given(seeds, st.integers(0, 6), st.lists(st.integers(0, 1), max_size=4))
def test_viterbi_equals_enumeration(seed, frame_count, reference):
    distribution = random_distribution(seed, frame_count, token_count=2)
    found = align(distribution[:, BLANK], reference, distribution[:, reference])

    paths = {
        path: score for path, score in all_paths(distribution) if list(collapse(path)) == reference
    }
    if not paths:
        assert found is None
        return
    best = max(paths, key=paths.get)
    steps = [float(distribution[frame, label]) for frame, label in enumerate(best)]
    assert found.is_blank == [label == BLANK for label in best]
    assert found.lengths == [len(collapse(best[: frame + 1])) for frame in range(frame_count)]
    assert found.log_probabilities == pytest.approx(list(itertools.accumulate(steps)))


def test_a_reference_with_a_forbidden_token_does_not_fit():
    distribution = random_distribution(0, 4)
    distribution[:, 2] = -1e9
    assert align(distribution[:, BLANK], [1, 2], distribution[:, [1, 2]]) is None


@given(seeds, st.integers(1, 5), st.integers(0, 4))
def test_scores_in_order_are_those_of_the_best_frames_that_never_go_back(seed, frames, tokens):
    scores = np.random.default_rng(seed).normal(size=(frames, tokens)).astype(np.float32)
    choices = itertools.combinations_with_replacement(range(frames), tokens)
    best = max((scores[list(each), range(tokens)] for each in choices), key=sum)
    assert scores_in_order(scores) == pytest.approx(best)
