# cython: boundscheck=False, wraparound=False, cdivision=True, infer_types=True
"""The formula of each feature, and their weighted sum. Searching and tuning both use these."""

from collections.abc import Sequence
from typing import Any

import cython
import numpy as np
from cython.cimports.cpython.mem import PyMem_Free, PyMem_Malloc
from cython.cimports.libc.math import INFINITY, isfinite
from cython.cimports.nmexp.search.lexicon import Lexicon
from cython.cimports.nmexp.search.prefix_lm import PrefixLanguageModel
from cython.cimports.nmexp.search.prefixes import ANY_TOKEN, NOTHING, ROOT, Candidate, PrefixTree
from cython.cimports.nmexp.search.scoring import Spelt

from nmexp.errors import UserError
from nmexp.search.features import Feature, Prefix

MEAN_LM_OF_NO_TOKENS = cython.declare(cython.double, -2.0)
SPACE = cython.declare(cython.int, ord(" "))


class Progress:
    """What all candidates of one frame have in common."""

    def __init__(self, source_length: cython.int) -> None:
        self.source_length = source_length
        self.frames_read = 0
        self.finished = False


class Formula:
    """One feature within one sentence's search. The C types of all classes are in the .pxd."""

    def __cinit__(self) -> None:
        self.weight = 0.0

    def value(self, candidate: Candidate, progress: Progress) -> cython.double:
        raise NotImplementedError

    def has_ceiling(self) -> cython.bint:
        """Whether no real token gives a higher weighted value than `ANY_TOKEN` does."""
        return True


class LanguageModelFormula(Formula):
    def __init__(self, model: PrefixLanguageModel) -> None:
        self.model = model

    def has_ceiling(self) -> cython.bint:
        return self.weight >= 0  # a negative weight rewards unlikely tokens without limit


class MeanLanguageModel(LanguageModelFormula):
    def value(self, candidate: Candidate, progress: Progress) -> cython.double:
        if candidate.length == 0:
            return MEAN_LM_OF_NO_TOKENS
        return self.model.log10(candidate, False) / candidate.length


class SummedLanguageModel(LanguageModelFormula):
    def value(self, candidate: Candidate, progress: Progress) -> cython.double:
        return self.model.log10(candidate, progress.finished)


class BlankRatio(Formula):
    def __init__(self, delta: float) -> None:
        self.delta = delta

    def value(self, candidate: Candidate, progress: Progress) -> cython.double:
        if candidate.length == 0:
            return 0
        blanks: cython.double = progress.frames_read - candidate.length
        return max(0.0, blanks / candidate.length - self.delta)


class TrailingBlanks(Formula):
    def value(self, candidate: Candidate, progress: Progress) -> cython.double:
        return max(0, candidate.trailing_blanks - progress.source_length)


class TokenCount(Formula):
    def value(self, candidate: Candidate, progress: Progress) -> cython.double:
        return candidate.length


class LengthError(Formula):
    def __init__(self, ratio: float) -> None:
        self.ratio = ratio

    def value(self, candidate: Candidate, progress: Progress) -> cython.double:
        excess: cython.double = candidate.length - self.ratio * progress.source_length
        return max(excess, -excess if progress.finished else 0.0)


class Repetitions(Formula):
    def __init__(self, tree: PrefixTree) -> None:
        self.tree = tree
        self.counts = np.zeros(tree.capacity, np.intc)  # by node
        self.counted = 1

    def value(self, candidate: Candidate, progress: Progress) -> cython.double:
        while self.counted <= candidate.node:  # A node's parent has a lower number.
            parent = self.tree.parent[self.counted]
            is_repeat = self.repeats(parent, self.tree.token[self.counted])
            self.counts[self.counted] = self.counts[parent] + is_repeat
            self.counted += 1
        return self.counts[candidate.node] + self.repeats(candidate.node, candidate.added)

    def repeats(self, node: cython.int, token: cython.int) -> cython.bint:
        if node == ROOT or token < 0:
            return False
        last = self.tree.token[node]
        while node != ROOT and token != last:
            parent = self.tree.parent[node]
            if self.tree.token[node] == token and self.tree.token[parent] == last:
                return True
            node = parent
        return token == last

    def has_ceiling(self) -> cython.bint:
        return self.weight <= 0


class NonWords(Formula):
    """For each prefix, it keeps the count so far and the words that its last one may become."""

    def __init__(self, tree: PrefixTree, tokens: Lexicon, text: Lexicon, source: Lexicon) -> None:
        self.tree, self.tokens, self.text, self.source = tree, tokens, text, source
        memory = PyMem_Malloc(tree.capacity * cython.sizeof(Spelt))
        self.by_node = cython.cast(cython.pointer[Spelt], memory)
        if not self.by_node:
            raise MemoryError
        self.by_node[ROOT] = Spelt(0, 0, text.everything(), source.everything())
        self.counted = 1

    def __dealloc__(self) -> None:
        PyMem_Free(self.by_node)

    def value(self, candidate: Candidate, progress: Progress) -> cython.double:
        while self.counted <= candidate.node:  # A node's parent has a lower number.
            before = self.by_node[self.tree.parent[self.counted]]
            self.by_node[self.counted] = self.extended(before, self.tree.token[self.counted])
            self.counted += 1
        spelt = self.by_node[candidate.node]
        if candidate.added >= 0:
            spelt = self.extended(spelt, candidate.added)
        if progress.finished and candidate.added != ANY_TOKEN:
            return self.closed(spelt).non_words
        in_text, in_source = spelt.in_text, spelt.in_source
        is_lost = in_text.low == in_text.high and in_source.low == in_source.high
        return spelt.non_words + (is_lost and spelt.depth > 0)

    def extended(self, spelt: Spelt, token: cython.int) -> Spelt:
        for position in range(self.tokens.starts[token], self.tokens.starts[token + 1] - 1):
            letter = self.tokens.letters[position]
            if letter == SPACE:
                spelt = self.closed(spelt)
            else:
                spelt.in_text = self.text.narrowed(spelt.in_text, spelt.depth, letter)
                spelt.in_source = self.source.narrowed(spelt.in_source, spelt.depth, letter)
                spelt.depth += 1
        return spelt

    def closed(self, spelt: Spelt) -> Spelt:
        """End the last word, and count it if it is not known."""
        is_known = (
            spelt.depth == 0
            or self.text.has_whole(spelt.in_text, spelt.depth)
            or self.source.has_whole(spelt.in_source, spelt.depth)
        )
        count = spelt.non_words + (not is_known)
        return Spelt(count, 0, self.text.everything(), self.source.everything())

    def has_ceiling(self) -> cython.bint:
        return self.weight <= 0


class UserFormula(Formula):
    """Spells a candidate out for a feature that is written in Python."""

    def __init__(self, feature: Feature, tree: PrefixTree, pieces: Sequence[str]) -> None:
        self.feature = feature
        self.tree = tree
        self.pieces = pieces
        self.spelt: Any = {}

    def value(self, candidate: Candidate, progress: Progress) -> cython.double:
        if candidate.node not in self.spelt:
            tokens = self.tree.tokens(candidate.node)
            self.spelt[candidate.node] = tokens, tuple([self.pieces[token] for token in tokens])
        tokens, pieces = self.spelt[candidate.node]
        if candidate.added != NOTHING:
            tokens += (candidate.added,)
            pieces += (self.pieces[candidate.added],)
        prefix = Prefix(
            tokens,
            pieces,
            progress.frames_read,
            candidate.trailing_blanks,
            progress.source_length,
            progress.finished,
        )
        value: cython.double = self.feature.value(prefix)
        if not isfinite(value):
            raise UserError(
                f"The feature {self.feature.name} gave {value} for {prefix}."
                " Make it return a finite number."
            )
        return value

    def has_ceiling(self) -> cython.bint:
        return False


class Scorer:
    """Scores the candidates of one sentence, frame by frame: `ctc_term + feature_term`."""

    def __init__(
        self,
        formulas: list[Formula],
        weights: Sequence[float],
        divide_by_frames: cython.bint,
        frame_count: cython.int,
        source_length: cython.int,
    ) -> None:
        self.formulas = formulas
        self.weighted = []
        self.has_ceiling = True
        formula: Formula
        for formula, weight in zip(formulas, weights, strict=True):
            formula.weight = weight
            if weight != 0:
                self.weighted.append(formula)
                self.has_ceiling &= formula.has_ceiling()
        self.divide_by_frames = divide_by_frames
        self.frame_count = frame_count
        self.progress = Progress(source_length)
        self.ideal = Candidate()
        self.ideal.added = ANY_TOKEN
        self.move_to(0)

    def move_to(self, frames_read: cython.int) -> None:
        self.progress.frames_read = frames_read
        self.progress.finished = frames_read == self.frame_count
        self.ctc_divisor = max(1, frames_read) if self.divide_by_frames else 1

    def ctc_term(self, ctc: cython.double) -> cython.double:
        return ctc / self.ctc_divisor

    def feature_term(self, candidate: Candidate) -> cython.double:
        total: cython.double = 0
        formula: Formula
        for formula in self.weighted:
            total += formula.weight * formula.value(candidate, self.progress)
        return total

    def ceiling(self, hypothesis: Candidate) -> cython.double:
        """A bound on the feature term of the hypothesis with any one token added."""
        if not self.has_ceiling:
            return INFINITY
        self.ideal.node, self.ideal.length = hypothesis.node, hypothesis.length + 1
        return self.feature_term(self.ideal)

    def raw_features(self, candidate: Candidate) -> tuple:
        formula: Formula
        values = []
        for formula in self.formulas:
            values.append(formula.value(candidate, self.progress))
        return tuple(values)
