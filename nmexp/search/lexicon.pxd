cimport cython


cdef struct Matches:
    int low, high


@cython.final
cdef class Lexicon:
    cdef bytes content
    cdef const unsigned char* letters
    cdef long long* starts
    cdef int size

    cdef Matches everything(self) noexcept nogil
    cdef Matches narrowed(self, Matches matches, int depth, int letter) noexcept nogil
    cdef int first_from(self, int low, int high, int depth, int letter) noexcept nogil
    cdef bint has_whole(self, Matches matches, int depth) noexcept nogil
