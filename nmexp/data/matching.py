"""How well each source line matches the target lines around it, from the texts alone.

The evidence is the lines' lengths, and a small dictionary that is learnt from the same lines.
Lengths are not enough, since they say nothing about a corpus that is sorted by length.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

REACH = 3
OFFSETS = range(-REACH, REACH + 1)

COMMON_WORDS, COMMONEST_WORDS, LEARNT_LINES = 384, 64, 3000
LEAST_SIGNIFICANCE = 5.0  # in standard deviations, for a pair of words to enter the dictionary
LENGTH_SLACK, LEAST_SPREAD = 6, 0.08

Scores = NDArray[np.float32]

_SPACES = bytes(0 if byte <= 32 and byte != 10 else byte for byte in range(256)).lower()
# A mark is a word, and so is a character whose UTF-8 starts at 0xE2, as those of Chinese do.
_SPACE, _MARK, _WIDE = 1, 3, 2
_KINDS = bytes(
    _WIDE if byte >= 0xE2 else 0 if byte > 127 or chr(byte).isalnum() else _MARK if byte else _SPACE
    for byte in range(256)
)
_STEM_BYTES = 6
_STEM_MASKS = np.array([(1 << 8 * size) - 1 for size in range(_STEM_BYTES + 1)], np.uint64)


class Side:
    """The lengths of some lines, and which of their commonest words each of them holds."""

    def __init__(self, lines: Sequence[str]) -> None:
        text = "\n".join([*lines, "\0" * 8]).encode(errors="replace").translate(_SPACES)
        # Words are found and hashed as arrays, since `nmexp check` has only a moment for this.
        kinds = np.frombuffer(text.translate(_KINDS), np.uint8)
        is_start = kinds >= _WIDE
        is_start[1:] |= (kinds[:-1] & 1 > 0) & (kinds[1:] == 0)
        is_start[0] = True
        starts = np.flatnonzero(is_start)
        stems = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))[starts]
        stems[:-1] &= _STEM_MASKS.take(np.diff(starts), mode="clip")
        ends = np.flatnonzero(stems.astype(np.uint8) == ord("\n"))
        self.lengths = np.diff(starts[ends], prepend=-1)
        stems *= 0x9E3779B97F4A7C15
        hashes = np.right_shift(stems, 48, out=stems).view(np.int64)
        counts = np.bincount(hashes, minlength=1 << 16)
        counts[hashes[ends]] = 0
        ranks = np.full(len(counts), COMMON_WORDS, np.int16)
        ranks[np.argsort(-counts, kind="stable")[:COMMON_WORDS]] = range(COMMON_WORDS)
        self.words = ranks.take(hashes[: ends[-1] + 1])
        self.rows = np.repeat(np.arange(len(lines), dtype=np.int32), np.diff(ends, prepend=-1))
        self.holds = np.zeros((len(lines) + 2 * REACH, COMMON_WORDS + 1), bool)
        self.holds[REACH:].ravel()[self.rows * (COMMON_WORDS + 1) + self.words] = True


def match_scores(source: Side, target: Side) -> Scores:
    """Return log-odds with a row for each of `OFFSETS` and a column for each source line.

    In the row of offset 2, column 10 says how well source line 10 matches target line 12.
    """
    return _length_scores(source, target) + _word_scores(source, target)


def shifted(values: NDArray[np.float32]) -> Scores:
    """Return `values[i + offset]` with a row for each offset. The ends are repeated."""
    return np.lib.stride_tricks.sliding_window_view(np.pad(values, REACH, "edge"), len(values))


def _length_scores(source: Side, target: Side) -> Scores:
    ours, theirs = (
        np.log(side.lengths + LENGTH_SLACK, dtype=np.float32) for side in (source, target)
    )
    misfits = shifted(theirs - theirs.mean()) - (ours - ours.mean())
    spread = max(1.25 * float(np.abs(misfits).mean(axis=1).min()), LEAST_SPREAD)
    # Student's t forgives the free translations that every corpus has.
    return -2.5 * np.log1p(np.square(misfits / spread) / 4)


def _word_scores(source: Side, target: Side) -> Scores:
    partners, weights = _dictionary(source, target)
    known = np.flatnonzero((weights > 0).take(source.words))
    rows, words = source.rows[known].astype(np.intp), source.words[known]
    width, gains = target.holds.shape[1], weights.astype(float).take(words)
    places = rows * width + partners.take(words)
    found = (target.holds[at:].take(places) for at in range(len(OFFSETS)))
    sums = [np.bincount(rows, gains * each, len(source.lengths)) for each in found]
    return np.array(sums, np.float32)


def _dictionary(source: Side, target: Side) -> tuple[NDArray[np.intp], Scores]:
    """Return each source word's best target word, and the log-odds that finding it there adds."""
    count = len(source.lengths)
    rows = REACH + np.linspace(0, count - 1, min(count, LEARNT_LINES)).astype(int)

    def tables(offset: int, words: int) -> tuple[Scores, Scores, Scores, Scores]:
        ours, theirs = source.holds[rows, :words], target.holds[rows + offset, :words]
        both = _shared_rows(ours, theirs)
        our_counts = ours.sum(axis=0, dtype=np.float32)[:, None]
        their_counts = theirs.sum(axis=0, dtype=np.float32)
        expected = our_counts * their_counts / len(rows)
        variance = expected * (1 - our_counts / len(rows)) * (1 - their_counts / len(rows))
        return (both - expected) / np.sqrt(variance + 0.5), both, our_counts, their_counts

    # Most of the lines may have slipped, and the dictionary must come from those that match.
    offset = max(OFFSETS, key=lambda each: np.square(tables(each, COMMONEST_WORDS)[0]).sum())
    significance, both, ours, theirs = tables(offset, COMMON_WORDS)
    partners = significance.argmax(axis=1)
    best = np.arange(COMMON_WORDS), partners
    both, ours, theirs = both[best], ours[:, 0], theirs[partners]
    odds = (
        (both + 1)
        / (ours - both + 1)
        * (len(rows) - ours - theirs + both + 1)
        / (theirs - both + 1)
    )
    weights = np.where(significance[best] > LEAST_SIGNIFICANCE, np.log(odds), 0)
    return partners, np.append(weights, 0).astype(np.float32)


def _shared_rows(ours: NDArray[np.bool], theirs: NDArray[np.bool]) -> Scores:
    """Return `ours.T @ theirs` from bit sets. BLAS's threads take a second on a busy machine."""
    padded = (np.pad(each, ((0, -len(each) % 64), (0, 0))) for each in (ours, theirs))
    our_bits, their_bits = (np.packbits(each.T.copy(), axis=1).view(np.uint64) for each in padded)
    counts = np.zeros((len(our_bits), len(their_bits)), np.uint16)
    for left, right in zip(our_bits.T, their_bits.T.copy(), strict=True):
        counts += np.bitwise_count(left[:, None] & right)
    return counts.astype(np.float32)
