# cython: boundscheck=False, wraparound=False, initializedcheck=False, infer_types=True
"""A KenLM model's scores for the prefixes of one sentence.

Calls to KenLM are most of a search's time, so none is made before it is needed, and prefixes that
end in the same context share them. A cache that outlived the sentence would save only a tenth of
the calls, and be too large for the processor's own.
"""

from typing import Any

import cython
import kenlm
import numpy as np
from cython.cimports.libc.math import INFINITY
from cython.cimports.nmexp.search.prefix_lm import SLOT_BITS, Transition
from cython.cimports.nmexp.search.prefixes import ANY_TOKEN, NOTHING, ROOT, Candidate, PrefixTree


class PrefixLanguageModel:
    def __init__(self, model: Any, words: list[str], tree: PrefixTree) -> None:
        """`words` spells each token for the KenLM model, and has `</s>` as an extra last one."""
        self.base_score = model.BaseScore
        self.new_state = kenlm.State
        self.words = words
        self.tree = tree
        # No state is numbered 0, which marks the empty slots of the C array `transitions`.
        self.states = [None, kenlm.State()]
        self.state_numbers: Any = {}
        model.BeginSentenceWrite(self.states[1])
        self.node_states = np.zeros(tree.capacity, np.intc)
        self.node_totals = np.empty(tree.capacity)
        self.node_totals[:] = INFINITY
        self.node_states[ROOT], self.node_totals[ROOT] = 1, 0

    def log10(self, candidate: Candidate, closed: cython.bint) -> cython.double:
        """The log10 probability from `<s>`, up to `</s>` if `closed`."""
        total = self.total(candidate.node)
        if candidate.added == ANY_TOKEN:  # at best, all that follows is certain
            return total
        if candidate.added == NOTHING and not closed:
            return total
        state = self.state(candidate.node)
        if candidate.added != NOTHING:
            step = self.transition(state, candidate.added)
            total += step.score
            state = step.next_state
        if closed:
            total += self.transition(state, len(self.words) - 1).score
        return total

    def total(self, node: cython.int) -> cython.double:
        if self.node_totals[node] == INFINITY:
            parent = self.tree.parent[node]
            before = self.total(parent)
            step = self.transition(self.state(parent), self.tree.token[node])
            self.node_totals[node] = before + step.score
        return self.node_totals[node]

    def state(self, node: cython.int) -> cython.int:
        """The number of the node's context, which is the same for equal contexts."""
        if self.node_states[node] == 0:
            before = self.state(self.tree.parent[node])
            reached = self.transition(before, self.tree.token[node]).next_state
            self.node_states[node] = self.state_numbers.setdefault(self.states[reached], reached)
        return self.node_states[node]

    def transition(self, state: cython.int, token: cython.int) -> cython.pointer[Transition]:
        """The cached entry for a pair, valid until the next call, which may take its slot."""
        # Fibonacci hashing: multiplying by 2^32 / phi spreads nearby keys over the top bits.
        key = cython.declare(cython.uint, cython.cast(cython.uint, state) * 65599 + token)
        key *= cython.cast(cython.uint, 2654435769)
        slot = key >> (32 - SLOT_BITS)
        entry = cython.address(self.transitions[slot])  # type: ignore[attr-defined]
        if entry.state != state or entry.token != token:
            reached = self.new_state()
            entry.score = self.base_score(self.states[state], self.words[token], reached)
            entry.state, entry.token, entry.next_state = state, token, len(self.states)
            self.states.append(reached)
        return entry
