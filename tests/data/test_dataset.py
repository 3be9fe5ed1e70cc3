import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmexp.data.batching import BatchingScheme
from nmexp.data.dataset import Dataset, from_files
from nmexp.data.sequences import Sequences
from nmexp.errors import UserError


def dataset(*data):
    return Dataset(name="data", series=["source", "target"], data=list(map(str, data)))


def test_case_06_unequal_files_are_named_with_their_counts(write):
    data = dataset(write("a.en", "1\n2\n3\n"), write("a.de", "1\n2\n"))
    for action in (data.count_lines, data.read):
        with pytest.raises(UserError, match=r"a\.en has 3 lines, but \S+a\.de has 2"):
            action()


def test_case_06_shards_are_checked_in_pairs_or_else_in_total(write, tmp_path):
    for name, count in {"1.en": 3, "2.en": 2, "1.de": 2, "2.de": 3, "whole": 5}.items():
        write(name, "x\n" * count)
    with pytest.raises(UserError, match=r"1\.en has 3 lines, but \S+1\.de has 2"):
        dataset(tmp_path / "*.en", tmp_path / "*.de").count_lines()
    assert len(dataset(tmp_path / "*.en", tmp_path / "whole").read()["source"]) == 5


def test_a_name_with_brackets_is_not_a_glob(write):
    path = write("a[1].en", "x\n")
    assert dataset(path, path).read()["source"] == ["x"]


def test_the_older_form_names_series_in_its_keys():
    data = from_files("old", s_source="a", s_target="b", s_target_out="c")
    assert (data.series, data.data, data.outputs) == (
        ["source", "target"],
        ["a", "b"],
        [("target", "c")],
    )


@given(st.lists(st.integers(1, 50), min_size=1), st.integers(1, 200), st.integers(0, 9))
def test_an_epoch_holds_each_sentence_once_within_the_token_budget(lengths, budget, seed):
    lengths = np.array(lengths)
    scheme = BatchingScheme(batch_size=budget, token_level_batching=True)
    batches = scheme.epoch(lengths, lengths, np.random.default_rng(seed))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert all(len(rows) == 1 or len(rows) * lengths[rows].max() <= budget for rows in batches)


def test_batches_are_full_sorted_by_length_and_shuffled():
    lengths = np.tile([5, 10, 20], 40)
    scheme = BatchingScheme(batch_size=100, token_level_batching=True)
    first, second = (scheme.epoch(lengths, lengths, np.random.default_rng(s)) for s in (1, 2))
    assert all(lengths[rows].sum() == 100 and np.ptp(lengths[rows]) == 0 for rows in first)
    assert {frozenset(rows) for rows in first} != {frozenset(rows) for rows in second}
    assert (order := [lengths[rows[0]] for rows in first]) != sorted(order)


def test_buckets_have_their_own_sizes():
    lengths = np.repeat([3, 9], 8)
    scheme = BatchingScheme(bucket_boundaries=[5], bucket_batch_sizes=[4, 2])
    assert list(map(len, scheme.epoch(lengths, lengths, None))) == [4, 4, 2, 2, 2, 2]


@given(st.lists(st.lists(st.integers(0, 2), max_size=6), min_size=1))
def test_sequences_pad_and_count_repeats_like_plain_lists(rows):
    sequences = Sequences.of(rows)
    assert [row[row >= 0].tolist() for row in sequences.padded()] == rows
    repeats = [sum(a == b for a, b in zip(row, row[1:], strict=False)) for row in rows]
    assert sequences.adjacent_repeats().tolist() == repeats
