cimport cython


cdef enum:
    ROOT = 0
    NOTHING = -1  # no node, or no token
    ANY_TOKEN = -2  # stands for the best token that could be added


@cython.final
cdef class PrefixTree:
    cdef int capacity, size
    cdef int[::1] parent, token, first_child, next_sibling

    cdef int find(self, int node, int token) noexcept
    cpdef int child(self, int node, int token) noexcept
    cpdef tuple tokens(self, int node)


@cython.final
cdef class Candidate:
    cdef readonly int node, length
    cdef int added, trailing_blanks
    cdef double ceiling  # see `Scorer.ceiling`
    cdef readonly double ending_in_blank, ending_in_token, ctc, score
