"""Where a search loses the reference, and how the beam differs from the reference there."""

import math
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmexp.search.alignment import Alignment, align
from nmexp.search.beam import BeamSearch
from nmexp.search.decoding import Decoding
from nmexp.search.tuners import Example


class Violation(NamedTuple):
    """The reference's alignment minus each of the beam's N hypotheses."""

    features: NDArray[np.float64]  # [N, features]
    ctc_terms: NDArray[np.float64]  # [N]


class AlignedExample:
    """An example whose reference fits its frames."""

    def __init__(self, example: Example, alignment: Alignment) -> None:
        self.frames = example.frames
        self.reference = tuple(np.asarray(example.reference).tolist())
        self.alignment = alignment
        # For each length of prefix: whether the next token doubles its last, and the frames that
        # the rest needs if the prefix ends in a blank.
        padded = (None, *self.reference, -1)
        self._doubles = [last == following for last, following in pairwise(padded)]
        self._frames_needed = [0] * len(self._doubles)
        for length in reversed(range(len(self.reference))):
            rest = self._doubles[length + 1] + self._frames_needed[length + 1]
            self._frames_needed[length] = 1 + rest

    def violation(self, search: BeamSearch, weights: Sequence[float]) -> Violation | None:
        """Search until the reference is lost or the frames end. None if the reference wins."""
        decoding = search.start(self.frames, weights, self.reference)
        while decoding.advance() and self._is_reachable(decoding):
            pass
        beam = decoding.best(search.beam_size)
        read = decoding.frames_read
        if read == len(self.frames.blank) and beam[0].tokens == self.reference:
            return None
        length = self.alignment.lengths[read - 1]
        trailing_blanks = len(list(takewhile(bool, reversed(self.alignment.is_blank[:read]))))
        wanted = decoding.forced(
            length, length, trailing_blanks, self.alignment.log_probabilities[read - 1]
        )
        ctc = wanted.ctc - np.array([hypothesis.ctc for hypothesis in beam])
        return Violation(
            features=np.array(wanted.features) - [hypothesis.features for hypothesis in beam],
            ctc_terms=ctc / read if search.divide_by_frames else ctc,
        )

    def _is_reachable(self, decoding: Decoding) -> bool:
        """Whether the beam holds a prefix of the reference that can still finish."""
        frames_left = len(self.frames.blank) - decoding.frames_read
        for hypothesis in decoding.beam:
            length = hypothesis.node  # for the reference's own prefixes, which are numbered first
            if length <= len(self.reference):
                needs_blank = self._doubles[length] and hypothesis.ending_in_blank == -math.inf
                if self._frames_needed[length] + needs_blank <= frames_left:
                    return True
        return False


def align_examples(examples: Sequence[Example]) -> list[AlignedExample]:
    """The examples whose references fit."""
    aligned = []
    for example in examples:
        alignment = align(example.frames.blank, example.reference, example.reference_scores)
        if alignment is not None:
            aligned.append(AlignedExample(example, alignment))
    return aligned


class Scales(NamedTuple):
    """Typical sizes, which free tuning from the units of the features and of the CTC term."""

    features: NDArray[np.float64]  # how far each differs between the reference and the beam
    weights: NDArray[np.float64]  # the weight at which each would count as much as the CTC term


def measure_scales(search: BeamSearch, examples: Sequence[AlignedExample]) -> Scales:
    """Measure the violations of one pass at zero weights."""
    count = len(search.features)
    found = [example.violation(search, [0.0] * count) for example in examples]
    violations = [violation for violation in found if violation is not None]
    if not violations:
        return Scales(np.ones(count), np.ones(count))
    features = _typical_size(np.concatenate([each.features for each in violations]))
    ctc_term = _typical_size(np.concatenate([each.ctc_terms for each in violations]))
    return Scales(features, ctc_term / features)


def _typical_size(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The root mean square of each column's nonzero values, or 1 if it has none.

    Counting zeros would make a feature that seldom fires look tiny, and earn it a huge weight.
    """
    nonzero = np.count_nonzero(values, axis=0)
    mean_square = np.square(values).sum(axis=0) / np.maximum(nonzero, 1)
    return np.where(mean_square > 0, np.sqrt(mean_square), 1.0)
