"""What a translator needs of a model and its search, and the batching that they all share."""

import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from difflib import SequenceMatcher
from typing import Protocol, TypeVar

import numpy as np

from nmexp.data.batching import BatchingScheme, Indices
from nmexp.data.sequences import Field, Sequences
from nmexp.data.vocabulary import Vocabulary
from nmexp.errors import UserError, line_list
from nmexp.text.model import Candidate, Found

Item = TypeVar("Item")
Result = TypeVar("Result")
Sentence = Sequence[list[int]]
"""Token ids for each of a network's inputs."""

UNWRITTEN = -8.0  # the log-probability that stands for "not written"

log = logging.getLogger("nmexp")


class Engine(Protocol):
    @property
    def fields(self) -> Sequence[Field]: ...

    @property
    def target(self) -> Vocabulary: ...

    @property
    def feature_names(self) -> Sequence[str]: ...

    def best(self, sentences: Sequence[Sentence], count: int, scored: bool) -> list[list[Found]]:
        """At least one translation of each. Unless `scored`, only their order need be right."""

    def token_scores(
        self, sentences: Sequence[Sentence], translations: Sequence[Sequence[int]]
    ) -> list[np.ndarray]:
        """Return the log-probability of each token of each translation, given its sentence."""


class Workers:
    may_pad = True
    """Whether padding leaves the results as they are, so that a batch may mix lengths."""

    def map(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterable[Result]:
        """Do `work` for each batch; side by side if that is faster."""
        return map(work, batches)


class ThreadWorkers(Workers):
    def __init__(self, count: int) -> None:
        self._threads = ThreadPoolExecutor(count)

    def map(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterable[Result]:
        return self._threads.map(work, batches)


def in_batches(
    work: Callable[[Indices, list[Sequences]], Sequence[Result]],
    fields: Sequence[Field],
    sentences: Sequence[Sentence],
    workers: Workers,
    most_tokens: int,
    most_sentences: int | None,
) -> list[Result]:
    """Give `work` the positions and the ids of sentences of similar length, and keep the order.

    A batch that does not fit in memory is tried again in halves.
    """
    sources = [
        Sequences.of(field.framed(sentence[index]) for sentence in sentences)
        for index, field in enumerate(fields)
    ]

    def attempt(rows: Indices) -> dict[int, Result]:
        try:
            results = work(rows, [each.select(rows) for each in sources])
            return dict(zip(rows.tolist(), results, strict=True))
        except MemoryError:
            if len(rows) == 1:
                raise
        return attempt(rows[: len(rows) // 2]) | attempt(rows[len(rows) // 2 :])

    lengths = np.max([each.lengths for each in sources], axis=0)
    scheme = BatchingScheme(batch_size=max(most_tokens, 1), token_level_batching=True)
    size = most_sentences or len(sentences)
    # Longest first: buffers reach their full size at once, and workers finish together.
    order = np.lexsort([-each.lengths for each in sources] * (not workers.may_pad) + [-lengths])
    shapes = np.array([each.lengths[order] for each in sources])
    changes = np.flatnonzero(np.diff(shapes).any(axis=0) & (not workers.may_pad)) + 1
    batches = [
        batch[at : at + size]
        for alike in np.split(order, changes)
        for batch in scheme.cut(alike, lengths)
        for at in range(0, len(batch), size)
    ]
    by_row: dict[int, Result] = {}
    for results in workers.map(attempt, batches):
        by_row |= results
    return [by_row[row] for row in range(len(sentences))]


def scores_by_translating(
    engine: Engine, sentences: Sequence[Sentence], translations: Sequence[Sequence[int]]
) -> list[np.ndarray]:
    """For a model that cannot score a given text: a token is likely if it writes it again."""
    scores = []
    for tokens, ranked in zip(translations, engine.best(sentences, 1, False), strict=True):
        again = list(ranked[0].tokens) if ranked else []
        own = np.array([UNWRITTEN * max(1 - again.count(t) / tokens.count(t), 0) for t in tokens])
        # Of several equal tokens, the order tells which ones are written again.
        for start, _, size in SequenceMatcher(None, tokens, again, False).get_matching_blocks():
            own[start : start + size] = 0
        scores.append(own)
    return scores


def report_cuts(lines: Sequence[Sequence[Found | Candidate]], first_line: int) -> None:
    """`lines` holds each line's hypotheses, best first."""
    cuts: dict[int, str] = {}
    for number, ranked in enumerate(lines, first_line):
        if not ranked:
            raise UserError(
                f"The network gave no finite probability for line {number}. If its training "
                "diverged, use an earlier checkpoint."
            )
        if setting := ranked[0].cut_by:
            cuts[number] = setting
    if cuts:
        log.warning(
            "%d of %d translations were cut short by %s: %s.",
            *(len(cuts), len(lines), min(cuts.values()), line_list(list(cuts), most=5)),
        )
