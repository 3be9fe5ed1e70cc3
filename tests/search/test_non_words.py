import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmexp.lm.words import listing_of
from nmexp.search import NonWords
from nmexp.search.beam import BeamSearch
from tests.search.toys import frames_of, normalised, random_distribution, seeds

PIECES = ["▁Ä", "▁b", "ä", "bä", ",", "-b", "▁", "好", "<0x62>"]
TEXT = ["Äbä, bb ä", "bää-Bäb"]


@pytest.fixture(scope="module")
def searcher(tmp_path_factory):
    path = tmp_path_factory.mktemp("words") / "lexicon.txt"
    path.write_bytes(listing_of(TEXT))
    settings = {"tokens": PIECES, "split_factor": 2, "word_list_of": lambda _: path}
    return BeamSearch([NonWords()], **settings)


def spelt(tokens):
    return "".join(PIECES[token] for token in tokens).replace("<0x62>", "b")


@settings(max_examples=200)
@given(seeds, st.integers(0, 9), st.text("äb ", max_size=8), st.sampled_from([0, -2, 1]))
def test_the_count_is_of_words_that_neither_the_text_nor_the_source_has(
    searcher, seed, frame_count, source, weight
):
    known = re.findall("[äb]+", " ".join([*TEXT, source]).lower())
    frames = frames_of(random_distribution(seed, frame_count, len(PIECES)))
    for found in searcher.search(frames._replace(source=source), [weight], 10):
        words = re.findall("[äb]+", spelt(found.tokens).lower())
        assert found.features == (sum(word not in known for word in words),)


@pytest.mark.parametrize(("doubt", "expected"), [(1, "▁Äbä"), (4, "▁Äää")])
def test_a_new_word_loses_to_a_known_one_unless_the_network_insists(searcher, doubt, expected):
    logits = np.full((4, len(PIECES) + 1), -30.0)
    logits[0, 0] = logits[1, 2] = logits[2, -1] = logits[3, 2] = 0
    logits[1, 8] = -doubt
    (best,) = searcher.search(frames_of(normalised(logits)), [-3])
    assert spelt(best.tokens) == expected
