"""The training pairs as token ids, without those that cannot be learnt from."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from nmexp.data.batching import BatchingScheme, Indices
from nmexp.data.dataset import Dataset
from nmexp.data.sequences import PADDING, Ids, Sequences
from nmexp.data.workspace import Workspace
from nmexp.errors import UserError
from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.parts.embedded_sequence import EmbeddedSequence, embedded_inputs

Batch = dict[str, Ids]
"""Padded ids, under the name of the part that reads them."""

log = logging.getLogger("nmexp")


def fed_parts(decoders: Sequence[CTCDecoder]) -> list[EmbeddedSequence | CTCDecoder]:
    """The parts that read a series in training, the source first."""
    return [*embedded_inputs(decoders), *decoders]


def token_count(batches: Sequence[Batch], part: str) -> int:
    return sum(int(np.count_nonzero(batch[part] != PADDING)) for batch in batches)


def split_batch(batch: Batch, shards: int) -> list[Batch]:
    """At most `shards` batches of nearly equal size."""
    shards = min(shards, *map(len, batch.values()))
    return [{part: ids[first::shards] for part, ids in batch.items()} for first in range(shards)]


class Update(NamedTuple):
    batches: list[Batch]
    epoch: int


@dataclass(frozen=True)
class Corpus:
    sequences: dict[str, Sequences]  # by part; the first is the source
    counted: Sequence[str]  # the parts whose lengths limit a batch
    scheme: BatchingScheme
    seed: int | None  # None keeps the data's order

    def __len__(self) -> int:
        return len(next(iter(self.sequences.values())).lengths)

    def epoch(self, number: int) -> list[Indices]:
        """The rows of each batch, which depend only on the seed and the epoch."""
        source, *_ = self.sequences
        longest = np.max([self.sequences[part].lengths for part in self.counted or [source]], 0)
        random = None if self.seed is None else np.random.default_rng([self.seed, number])
        return self.scheme.epoch(self.sequences[source].lengths, longest, random)

    def batch(self, rows: Indices) -> Batch:
        return {name: each.select(rows).padded() for name, each in self.sequences.items()}

    def updates(self, batches_per_update: int, epochs: int | None) -> Iterator[Update]:
        pending: list[Batch] = []
        for epoch in count(1) if epochs is None else range(1, epochs + 1):
            for rows in self.epoch(epoch):
                pending.append(self.batch(rows))
                if len(pending) == batches_per_update:
                    yield Update(pending, epoch)
                    pending = []
        if pending:
            yield Update(pending, epoch)


def encode_pairs(
    dataset: Dataset, decoders: Sequence[CTCDecoder], workspace: Workspace, longest: int
) -> dict[str, Sequences]:
    """What each part reads, with whole pairs left out and each reason counted in the log."""
    encoded = {part.name: _encode(part, dataset, workspace) for part in fed_parts(decoders)}
    lengths = np.array([sequences.lengths for sequences in encoded.values()])
    kept = np.ones(lengths.shape[1], bool)
    reasons = []

    def leave_out(unwanted: np.ndarray | np.bool, reason: str) -> None:
        if number := np.count_nonzero(unwanted & kept):
            reasons.append(f"{number:,} of {len(kept):,} training pairs {reason}.")
            kept[unwanted] = False

    leave_out((lengths == 0).any(axis=0), "have a blank side")
    leave_out((lengths > longest).any(axis=0), f"have more than max_train_length={longest} tokens")
    for decoder in decoders:
        target, factor = encoded[decoder.name], decoder.encoder.states_per_token
        source_lengths = np.maximum(encoded[decoder.encoder.origin.name].lengths, 1)
        needed = -(-(target.lengths + target.adjacent_repeats()) // source_lengths)
        leave_out(
            needed > factor,
            f"do not fit {factor} frames per source token; a split factor of "
            f"{needed[kept].max(initial=0)} would keep them",
        )
    if not kept.any():
        raise UserError(f"[{dataset.name}] has nothing to train on. {' '.join(reasons)}")
    for reason in reasons:
        log.info("Left out: %s", reason)
    return {name: sequences.select(np.flatnonzero(kept)) for name, sequences in encoded.items()}


def _encode(
    part: EmbeddedSequence | CTCDecoder, dataset: Dataset, workspace: Workspace
) -> Sequences:
    field = part.field(workspace)
    cut = 0

    def rows() -> Iterator[list[int]]:
        nonlocal cut
        for ids in field.vocabulary.encode_stream(dataset.texts[field.series].lines()):
            cut += len(ids) > (part.max_length or len(ids))
            yield field.framed(ids[: part.max_length]) if ids else []

    sequences = Sequences.of(rows())
    if cut:
        log.warning("[%s] max_length cut %s training sentences.", part.name, f"{cut:,}")
    return sequences
