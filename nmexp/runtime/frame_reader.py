"""Running sentences through a CTC network in batches that fit in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from nmexp.data.batching import BatchingScheme, Indices
from nmexp.data.sequences import Field, Ids, Sequences
from nmexp.data.vocabulary import Vocabulary
from nmexp.search.frames import Classes, Floats, Frames, Reach

# A batch's logits are its largest tensor by far.
MAX_LOGITS = 20_000_000

Item = TypeVar("Item")
Result = TypeVar("Result")
Sentence = Sequence[list[int]]
"""Token ids for each of a network's inputs."""


class Backend(ABC):
    batch_tokens: int
    """How many source tokens make an efficient batch."""

    @abstractmethod
    def run(self, sources: Sequence[Ids], read: Callable[[Floats], Result]) -> Result:
        """Lend `read` the logits [B * T, V + 1] of padded ids [B, S]; it must not keep them."""

    def map(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterable[Result]:
        """Do `work`, which calls `run`, for each batch; side by side if that is faster."""
        return map(work, batches)


@dataclass(frozen=True)
class FrameReader:
    backend: Backend
    fields: Sequence[Field]  # The first one sets the number of frames.
    target: Vocabulary
    split_factor: int
    batch_size: int | None = None  # in sentences

    @cached_property
    def _classes(self) -> Classes:
        return Classes(len(self.target) + 1, len(self.target), self.target.control)

    def frames(self, logits: Floats, reach: Reach) -> Frames:
        return self._classes.frames(logits, len(logits) // self.split_factor, reach)

    def read(
        self, sentences: Sequence[Sentence], use: Callable[[int, Floats], Result]
    ) -> list[Result]:
        """Lend `use` each sentence's position and logits [T, V + 1]. Results keep their order."""
        sources = [
            Sequences.of(field.framed(sentence[index]) for sentence in sentences)
            for index, field in enumerate(self.fields)
        ]
        frame_counts = (sources[0].lengths * self.split_factor).tolist()

        def work(rows: Indices) -> dict[int, Result]:
            def use_each(batch: Floats) -> dict[int, Result]:
                by_sentence = batch.reshape(len(rows), -1, batch.shape[-1])
                pairs = zip(rows.tolist(), by_sentence, strict=True)
                return {row: use(row, logits[: frame_counts[row]]) for row, logits in pairs}

            try:
                return self.backend.run([each.select(rows).padded() for each in sources], use_each)
            except MemoryError:
                if len(rows) == 1:
                    raise
            return work(rows[: len(rows) // 2]) | work(rows[len(rows) // 2 :])

        by_row: dict[int, Result] = {}
        batches = self._batches(np.max([each.lengths for each in sources], axis=0))
        for results in self.backend.map(work, batches):
            by_row |= results
        return [by_row[row] for row in range(len(sentences))]

    def _batches(self, lengths: Indices) -> list[Indices]:
        affordable = MAX_LOGITS // (self.split_factor * len(self.target))
        tokens = max(1, min(self.backend.batch_tokens, affordable))
        scheme = BatchingScheme(batch_size=tokens, token_level_batching=True)
        # Longest first: buffers reach their full size at once, and workers finish together.
        batches = scheme.cut(np.argsort(-lengths, kind="stable"), lengths)
        size = self.batch_size or tokens
        return [batch[at : at + size] for batch in batches for at in range(0, len(batch), size)]
