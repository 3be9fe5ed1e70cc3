from nmexp.search.prefixes cimport Candidate, PrefixTree


cdef struct Transition:
    int state, token, next_state
    float score


cdef class TransitionCache:
    cdef object base_score, new_state, scratch
    cdef list words, states
    cdef dict state_numbers
    cdef int end_of_sentence
    cdef Transition[::1] table

    cdef Transition* look_up(self, int state, int token) except? NULL
    cdef int next_state(self, int state, int token) except? -1


cdef class PrefixProbabilities:
    cdef TransitionCache cache
    cdef PrefixTree tree
    cdef int[::1] states
    cdef double[::1] totals

    cdef int state(self, int node) except? -1
    cdef double total(self, int node) except? -1
    cdef double log10(self, Candidate candidate, bint closed) except? -1
