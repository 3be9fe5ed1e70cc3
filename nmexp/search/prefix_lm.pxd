cimport cython

from nmexp.search.prefixes cimport Candidate, PrefixTree

cdef enum:
    SLOT_BITS = 11


cdef struct Transition:
    int state, token, next_state
    float score


@cython.final
cdef class PrefixLanguageModel:
    cdef object base_score, new_state
    cdef list words, states
    cdef dict state_numbers
    cdef PrefixTree tree
    cdef int[::1] node_states
    cdef double[::1] node_totals
    cdef Transition[1 << SLOT_BITS] transitions

    cdef double log10(self, Candidate candidate, bint closed) except? -1
    cdef double total(self, int node) except? -1
    cdef int state(self, int node) except? -1
    cdef Transition* transition(self, int state, int token) except? NULL
