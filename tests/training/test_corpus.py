from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmexp.data.batching import BatchingScheme
from nmexp.data.block_file import BlockFile, BlockWriter
from nmexp.data.sequences import Sequences
from nmexp.data.vocabulary_sources import sample
from nmexp.training import corpus as corpus_module
from nmexp.training.corpus import Corpus, Position, Task
from nmexp.training.mixture import Mixture

DRAWS = np.random.default_rng(0)
# Each pair's tokens are its number, which needs more than 16 bits.
PAIRS = [([70_000 + n] * DRAWS.integers(1, 30), [n] * DRAWS.integers(1, 30)) for n in range(300)]


@pytest.fixture(scope="module")
def corpus_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "pairs"
    with path.open("wb") as stream:
        writer = BlockWriter(stream, 80_000)
        for start in range(0, len(PAIRS), 7):
            writer.add([Sequences.of(side) for side in zip(*PAIRS[start : start + 7], strict=True)])
        writer.finish({})
    scheme = BatchingScheme(batch_size=128, token_level_batching=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpus_module, "WINDOW_BLOCKS", 10)
        yield lambda *keys: Corpus(
            Mixture([BlockFile(path, 2)], [1]), [Task([0], ["s", "t"], ["s", "t"])], scheme, *keys
        )


def pairs_in(updates):
    rows = (row for u in updates for b in u.batches for row in zip(b["s"], b["t"], strict=True))
    return [(s[s >= 0].tolist(), t[t >= 0].tolist()) for s, t in rows if s[0] >= 0]


@given(st.integers(0, 99), st.integers(1, 3), st.booleans())
def test_each_epoch_holds_each_pair_once_in_a_new_order(corpus_of, seed, size, few_shapes):
    updates = list(corpus_of(seed, few_shapes).updates(size, 2, Position()))
    first, second = pairs_in(updates)[:300], pairs_in(updates)[300:]
    assert sorted(first) == sorted(second) == PAIRS and first != second
    shapes = {ids.shape for update in updates for batch in update.batches for ids in batch.values()}
    assert max(map(np.prod, shapes)) <= 128 and (len(shapes) <= 10) == few_shapes


@given(st.integers(0, 200), st.integers(1, 3))
def test_case_28_any_position_is_reached_without_replaying(corpus_of, skipped, size):
    corpus = corpus_of(5)
    last, *following = islice(corpus.updates(size, None, Position()), skipped, skipped + 30)
    assert pairs_in(islice(corpus.updates(size, None, last.following), 29)) == pairs_in(following)


def test_a_sample_of_lines_is_even_and_the_same_each_time():
    lines = list(range(100_000))
    assert sample(lines[:5], 9) == lines[:5] and sample(lines, 2000) == sample(lines, 2000)
    assert np.histogram(sample(lines, 2000), 4, (0, 100_000))[0] == pytest.approx([500] * 4, abs=70)
