# cython: boundscheck=False, wraparound=False, initializedcheck=False, infer_types=True
"""The token sequences of one search, each known by an integer."""

import cython
import numpy as np
from cython.cimports.nmexp.search.prefixes import NOTHING, ROOT


class PrefixTree:
    """A trie. Equal sequences are one node, and a node's number is above its parent's."""

    def __init__(self, capacity: cython.int) -> None:
        self.capacity = capacity
        self.size = 1
        links = cython.declare(cython.int[:, ::1], np.empty((4, capacity), np.intc))
        links[:, :] = NOTHING
        self.parent, self.token = links[0], links[1]
        self.first_child, self.next_sibling = links[2], links[3]

    def find(self, node: cython.int, token: cython.int) -> cython.int:
        """The node that is one token longer, or `NOTHING`."""
        child = self.first_child[node]
        while child != NOTHING and self.token[child] != token:
            child = self.next_sibling[child]
        return child

    def child(self, node: cython.int, token: cython.int) -> cython.int:
        """The node that is one token longer, made if it is new."""
        child = self.find(node, token)
        if child == NOTHING:
            child = self.size
            self.size += 1
            self.parent[child] = node
            self.token[child] = token
            self.next_sibling[child] = self.first_child[node]
            self.first_child[node] = child
        return child

    def tokens(self, node: cython.int) -> tuple:
        backwards = []
        while node != ROOT:
            backwards.append(self.token[node])
            node = self.parent[node]
        return tuple(reversed(backwards))


class Candidate:
    """The tokens of `node` and then `added`, `length` in all, with their log-probabilities.

    Most candidates miss the beam, so `added` joins the tree only once it has survived.
    """
