# cython: boundscheck=False, wraparound=False, initializedcheck=False, infer_types=True
"""A sorted list of words, in which the search follows an unfinished word byte by byte."""

import cython
from cython.cimports.cpython.mem import PyMem_Free, PyMem_Malloc
from cython.cimports.nmexp.search.lexicon import Matches

END = cython.declare(cython.int, ord("\n"))


class Lexicon:
    """The words that begin alike are neighbours, so two positions stand for all of them."""

    def __init__(self, content: bytes) -> None:
        """`content` is UTF-8 with one word on each line, in the order of their bytes."""
        self.content, self.letters, self.size = content, content, content.count(b"\n")
        memory = PyMem_Malloc((self.size + 1) * cython.sizeof(cython.longlong))
        self.starts = cython.cast(cython.p_longlong, memory)
        if not self.starts:
            raise MemoryError
        self.starts[0], word = 0, cython.declare(cython.int, 0)
        for position in range(len(content)):
            if self.letters[position] == END:
                word += 1
                self.starts[word] = position + 1

    def __dealloc__(self) -> None:
        PyMem_Free(self.starts)

    def everything(self) -> Matches:
        return Matches(0, self.size)

    def narrowed(self, matches: Matches, depth: cython.int, letter: cython.int) -> Matches:
        """Return those of `matches`, which share `depth` bytes, that go on with `letter`."""
        low = self.first_from(matches.low, matches.high, depth, letter)
        return Matches(low, self.first_from(low, matches.high, depth, letter + 1))

    def first_from(
        self, low: cython.int, high: cython.int, depth: cython.int, letter: cython.int
    ) -> cython.int:
        while low < high:
            middle = low + (high - low) // 2
            position = self.starts[middle] + depth
            # The first test only matters if the file is not sorted.
            if position >= self.starts[middle + 1] or self.letters[position] < letter:
                low = middle + 1
            else:
                high = middle
        return low

    def has_whole(self, matches: Matches, depth: cython.int) -> cython.bint:
        """Return whether the `depth` bytes that `matches` share are a word themselves."""
        low = matches.low
        return low < matches.high and self.starts[low + 1] - self.starts[low] == depth + 1
