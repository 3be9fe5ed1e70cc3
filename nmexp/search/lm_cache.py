# cython: boundscheck=False, wraparound=False, initializedcheck=False, infer_types=True
"""KenLM behind integer states, so that the search seldom has to call it."""

from typing import Any

import cython
import kenlm
import numpy as np
from cython.cimports.libc.math import INFINITY
from cython.cimports.nmexp.search.lm_cache import Transition
from cython.cimports.nmexp.search.prefixes import ANY_TOKEN, NOTHING, ROOT, Candidate, PrefixTree

SLOT_BITS = cython.declare(cython.int, 16)
MOST_STATES = 50_000
TRANSITION = np.dtype([("state", "i"), ("token", "i"), ("next_state", "i"), ("score", "f")])


class TransitionCache:
    """A fixed table from (state, token) to a score and a state. State 0 follows `<s>`."""

    def __init__(self, model: Any, words: list[str]) -> None:
        """`words` spells each token for the KenLM model, and has `</s>` as an extra last one."""
        self.base_score = model.BaseScore
        self.words = words
        self.end_of_sentence = len(words) - 1
        self.new_state = kenlm.State
        self.scratch = kenlm.State()
        self.states = [kenlm.State()]
        model.BeginSentenceWrite(self.states[0])
        self.state_numbers = {self.states[0]: 0}
        self.table = np.full(4 << SLOT_BITS, NOTHING, np.intc).view(TRANSITION)

    def is_full(self) -> bool:
        """Whether to start the next sentence with a new cache, since states only accumulate."""
        return len(self.states) > MOST_STATES

    def look_up(self, state: cython.int, token: cython.int) -> cython.pointer[Transition]:
        """The entry for a pair, which evicts whatever shared its slot."""
        key = cython.cast(cython.ulonglong, state) << 24 ^ token
        slot = key * cython.cast(cython.ulonglong, 0x9E3779B97F4A7C15) >> (64 - SLOT_BITS)
        entry = cython.address(self.table[slot])
        if entry.state != state or entry.token != token:
            entry.score = self.base_score(self.states[state], self.words[token], self.scratch)
            entry.state, entry.token, entry.next_state = state, token, NOTHING
        return entry

    def next_state(self, state: cython.int, token: cython.int) -> cython.int:
        # Few scored tokens are ever continued: asking again is cheaper than keeping every state.
        entry = self.look_up(state, token)
        if entry.next_state == NOTHING:
            reached = self.new_state()
            self.base_score(self.states[state], self.words[token], reached)
            entry.next_state = self.state_numbers.setdefault(reached, len(self.states))
            if entry.next_state == len(self.states):
                self.states.append(reached)
        return entry.next_state


class PrefixProbabilities:
    """One model's view of one sentence's prefix tree, filled in as nodes are asked for."""

    def __init__(self, cache: TransitionCache, tree: PrefixTree) -> None:
        self.cache = cache
        self.tree = tree
        self.states = tree.parent.copy()
        self.states[:] = NOTHING
        self.totals = np.full(len(tree.parent), np.inf)
        self.states[ROOT] = 0
        self.totals[ROOT] = 0

    def state(self, node: cython.int) -> cython.int:
        if self.states[node] == NOTHING:
            before = self.state(self.tree.parent[node])
            self.states[node] = self.cache.next_state(before, self.tree.token[node])
        return self.states[node]

    def total(self, node: cython.int) -> cython.double:
        if self.totals[node] == INFINITY:
            parent = self.tree.parent[node]
            before = self.total(parent)
            step = self.cache.look_up(self.state(parent), self.tree.token[node])
            self.totals[node] = before + step.score
        return self.totals[node]

    def log10(self, candidate: Candidate, closed: cython.bint) -> cython.double:
        """The log10 probability from `<s>`, up to `</s>` if `closed`."""
        node, added = candidate.node, candidate.added
        total = self.total(node)
        if added == ANY_TOKEN:  # at best, all that follows is certain
            return total
        if added != NOTHING:
            total += self.cache.look_up(self.state(node), added).score
        if closed:
            state = self.state(node)
            if added != NOTHING:
                state = self.cache.next_state(state, added)
            total += self.cache.look_up(state, self.cache.end_of_sentence).score
        return total
