"""Choosing the size of the vocabulary, the model and its training from the training set."""

import math
import sys
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nmexp.data.derived import DerivedFiles
from nmexp.data.sequences import Sequences
from nmexp.data.vocabulary_sources import TrainedSubwords
from nmexp.files import write_lines
from nmexp.scaffold.cleaning import CleanedCorpus, Fate

SAMPLE_PAIRS = 30_000
FEWEST_STEPS = 300
# The split factor fits this share of the pairs, and leaves most of them room for blanks.
FITTING_SHARE, ROOMY_SHARE, ROOM = 0.995, 0.95, 1.5


class Size(NamedTuple):
    below_pairs: float
    pieces: int
    width: int
    depth: int
    heads: int
    keep: float
    batch_tokens: int
    epochs: int
    rate: float


SIZES = [
    Size(5_000, 1000, 64, 2, 4, 0.9, 800, 40, 5e-3),
    Size(100_000, 4000, 128, 3, 4, 0.9, 1000, 12, 3e-3),
    Size(2_000_000, 16000, 256, 4, 4, 0.9, 4000, 12, 1.5e-3),
    Size(math.inf, 32000, 512, 6, 8, 0.9, 8000, 10, 7e-4),
]


class Measures(NamedTuple):
    """What a model's template may use. Tokens are means over the pairs."""

    pairs: int
    pieces: int
    source_tokens: float
    longer_side_tokens: float
    factor: int  # the frames that CTC needs for each source token

    @property
    def size(self) -> Size:
        return _size(self.pairs)

    def steps(self, tokens: float) -> int:
        """Return how long to train, if a pair takes that many tokens of a batch."""
        steps = self.size.epochs * self.pairs * tokens / self.size.batch_tokens
        return max(round(steps / 100) * 100, FEWEST_STEPS)


def measure(corpus: CleanedCorpus, scratch: Path) -> Measures:
    """Tokens are counted with subwords learnt from a sample, as bytes mislead across scripts."""
    pairs = corpus.count(Fate.TRAIN)
    sample, characters = _sample(corpus, SAMPLE_PAIRS / pairs)
    pieces = max(_size(pairs).pieces, 2 * characters)
    write_lines(text := scratch / "sample", [*sample[0], *sample[1]])
    subwords = TrainedSubwords(name="sample", data=str(text), size=pieces)
    vocabulary = subwords.open(DerivedFiles(scratch))
    source, target = (Sequences.of(vocabulary.encode(lines)) for lines in sample)
    needed = (target.lengths + target.adjacent_repeats()) / np.maximum(source.lengths, 1)
    fitting, roomy = np.quantile(needed, [FITTING_SHARE, ROOMY_SHARE], method="higher")
    longer = np.maximum(source.lengths, target.lengths)
    factor = math.ceil(max(fitting, ROOM * roomy, 2))
    return Measures(pairs, pieces, float(source.lengths.mean()), float(longer.mean()), factor)


def _size(pairs: int) -> Size:
    return next(each for each in SIZES if pairs < each.below_pairs)


def _sample(corpus: CleanedCorpus, share: float) -> tuple[list[list[str]], int]:
    """Return that share of the training pairs, and the number of characters in all of them."""
    sample: list[list[str]] = [[], []]
    draws, seen = np.random.default_rng(0), np.zeros(sys.maxunicode + 1, bool)
    for block, fates in corpus.blocks():
        kept = fates == Fate.TRAIN
        drawn = kept & (draws.random(len(fates)) < share)
        for side, lines in zip(sample, block, strict=True):
            side += compress(lines, drawn.tolist())
            text = "".join(compress(lines, kept.tolist()))
            seen[np.frombuffer(text.encode("utf-32-le"), "<u4")] = True
    return sample, int(seen.sum())
