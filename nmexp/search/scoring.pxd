cimport cython

from nmexp.search.lexicon cimport Lexicon, Matches
from nmexp.search.prefix_lm cimport PrefixLanguageModel
from nmexp.search.prefixes cimport Candidate, PrefixTree


cdef class Progress:
    cdef int frames_read, source_length
    cdef bint finished


cdef class Formula:
    cdef double weight

    cdef double value(self, Candidate candidate, Progress progress) except? -1
    cdef bint has_ceiling(self) noexcept


cdef class LanguageModelFormula(Formula):
    cdef PrefixLanguageModel model

    cdef bint has_ceiling(self) noexcept


cdef class MeanLanguageModel(LanguageModelFormula):
    cdef double value(self, Candidate candidate, Progress progress) except? -1


cdef class SummedLanguageModel(LanguageModelFormula):
    cdef double value(self, Candidate candidate, Progress progress) except? -1


cdef class BlankRatio(Formula):
    cdef double delta

    cdef double value(self, Candidate candidate, Progress progress) except? -1


cdef class TrailingBlanks(Formula):
    cdef double value(self, Candidate candidate, Progress progress) except? -1


cdef class TokenCount(Formula):
    cdef double value(self, Candidate candidate, Progress progress) except? -1


cdef class LengthError(Formula):
    cdef double ratio

    cdef double value(self, Candidate candidate, Progress progress) except? -1


cdef class Repetitions(Formula):
    cdef PrefixTree tree
    cdef int[::1] counts
    cdef int counted

    cdef double value(self, Candidate candidate, Progress progress) except? -1
    cdef bint repeats(self, int node, int token) noexcept
    cdef bint has_ceiling(self) noexcept


cdef struct Spelt:
    int non_words, depth
    Matches in_text, in_source


cdef class NonWords(Formula):
    cdef PrefixTree tree
    cdef Lexicon text, source, tokens
    cdef Spelt* by_node
    cdef int counted

    cdef double value(self, Candidate candidate, Progress progress) except? -1
    cdef Spelt extended(self, Spelt spelt, int token) noexcept
    cdef Spelt closed(self, Spelt spelt) noexcept
    cdef bint has_ceiling(self) noexcept


cdef class UserFormula(Formula):
    cdef object feature, pieces
    cdef PrefixTree tree
    cdef dict spelt

    cdef double value(self, Candidate candidate, Progress progress) except? -1
    cdef bint has_ceiling(self) noexcept


@cython.final
cdef class Scorer:
    cdef list formulas, weighted
    cdef Progress progress
    cdef Candidate ideal
    cdef int frame_count
    cdef bint divide_by_frames, has_ceiling
    cdef double ctc_divisor

    cdef void move_to(self, int frames_read) noexcept
    cdef double ctc_term(self, double ctc) noexcept
    cdef double feature_term(self, Candidate candidate) except? -1
    cdef double ceiling(self, Candidate hypothesis) except? -1
    cdef tuple raw_features(self, Candidate candidate)
