import random

import pytest

from benchmarks.slips import corpora, slipped, slips_of
from nmexp.data.slips import LINES_AT_ONCE
from tests.corpora import invented_pairs

SOURCE, TARGET = map(list, zip(*invented_pairs(2000), strict=True))


def assert_found(slips, start, stop, offset, within=5):
    (slip,) = slips
    assert (slip.start, slip.stop) == pytest.approx((start, stop), abs=within)
    assert slip.offset == offset


@pytest.mark.parametrize("offset", [-3, -2, -1, 1, 2, 3])
@pytest.mark.parametrize("rows", [(0, 2000), (0, 12), (1000, 2000), (1988, 2000), (700, 720)])
def test_a_slip_is_found_wherever_it_starts_and_ends(rows, offset):
    assert_found(slips_of(SOURCE, slipped(TARGET, *rows, offset)), *rows, offset)


def test_each_of_several_slips_is_found():
    target = slipped(slipped(slipped(TARGET, 100, 150, 1), 900, 930, 1), 1500, 1800, -2)
    assert [(round(s.start, -1), s.offset) for s in slips_of(SOURCE, target)] == [
        (100, 1),
        (900, 1),
        (1500, -2),
    ]


def test_a_slip_of_many_lines_and_a_shuffled_side_are_found():
    assert_found(slips_of(SOURCE, slipped(TARGET, 1000, 2000, 40)), 1000, 2000, 0, within=30)
    shuffled = random.Random(0).sample(TARGET, len(TARGET))
    assert_found(slips_of(SOURCE, shuffled), 0, 2000, 0, within=30)


def test_a_slip_is_found_once_across_the_windows_of_a_large_corpus():
    source, target = SOURCE * 40, TARGET * 40
    for rows in [(LINES_AT_ONCE - 6, LINES_AT_ONCE + 6), (20_000, 80_000)]:
        assert_found(slips_of(source, slipped(target, *rows, 1)), *rows, 1)


def test_scattered_noise_blank_lines_and_a_constant_side_are_no_slip():
    draws = random.Random(0)
    noisy = [draws.choice(TARGET) if draws.random() < 0.15 else line for line in TARGET]
    assert slips_of(SOURCE, noisy) == []
    assert slips_of([""] * 500 + SOURCE, [""] * 500 + TARGET) == []
    assert slips_of(["x"] * len(TARGET), TARGET) == slips_of([""] * 50, [""] * 50) == []


def test_real_corpora_are_not_accused_but_their_slips_are_found(shared):
    named, draws = dict(corpora(shared / "data")), random.Random(0)
    assert {"en-zh.tsv", "europarl.de europarl.en"} < set(named)  # One is sorted, and one noisy.
    for name, (source, target) in named.items():
        assert slips_of(source, target) == [], name
        for offset in (-3, 1, 2) if len(source) >= 2000 else ():
            start = draws.randrange(1900)
            slips = slips_of(source[:2000], slipped(target[:2000], start, start + 100, offset))
            assert_found(slips, start, start + 100, offset, within=15)
