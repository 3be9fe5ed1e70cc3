"""Running sentences through a CTC network in batches that fit in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from nmexp.data.batching import BatchingScheme, Indices
from nmexp.data.sequences import Field, Ids, Sequences
from nmexp.data.vocabulary import Vocabulary
from nmexp.search.frames import Frames

# A batch's logits are its largest tensor by far.
MAX_LOGITS = 2**26

Item = TypeVar("Item")
Result = TypeVar("Result")


class Backend(ABC):
    batch_tokens: int
    """How many source tokens make an efficient batch."""

    @abstractmethod
    def run(self, sources: Sequence[Ids], width: int, columns: Ids) -> dict[str, np.ndarray]:
        """Each frame's log-probabilities, from padded ids [B, S].

        `blank` is [B, T]. `tokens` and `scores` are [B, T, K], for the `width` best tokens.
        `columns` is [B, T, U], for the tokens that `columns` [B, U] lists.
        """

    def map(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterable[Result]:
        """Do `work`, which calls `run`, for each batch; side by side if that is faster."""
        return map(work, batches)


class Sentence(NamedTuple):
    sources: Sequence[list[int]]  # one for each of the network's inputs
    columns: Sequence[int] = ()


@dataclass(frozen=True)
class FrameReader:
    backend: Backend
    fields: Sequence[Field]  # The first one sets the number of frames.
    target: Vocabulary
    split_factor: int
    batch_size: int | None = None  # in sentences

    def read(
        self, sentences: Sequence[Sentence], width: int, use: Callable[[Frames, np.ndarray], Result]
    ) -> list[Result]:
        """Call `use` with each sentence's frames and columns. Results keep the input's order."""
        sources = [
            Sequences.of(field.framed(sentence.sources[index]) for sentence in sentences)
            for index, field in enumerate(self.fields)
        ]
        columns = Sequences.of(sentence.columns for sentence in sentences)

        def work(rows: Indices) -> list[tuple[int, Result]]:
            ids = [source.select(rows).padded() for source in sources]
            try:
                output = self.backend.run(ids, width, columns.select(rows).padded().clip(min=0))
            except MemoryError:
                if len(rows) == 1:
                    raise
                return [result for half in np.array_split(rows, 2) for result in work(half)]
            results = []
            for place, row in enumerate(rows.tolist()):
                length = int(sources[0].lengths[row])
                real = place, slice(length * self.split_factor)
                blank, tokens, scores = (output[key][real] for key in ("blank", "tokens", "scores"))
                frames = Frames(blank, tokens, scores, length)
                asked = output["columns"][real][:, : columns.lengths[row]]
                results.append((row, use(frames, asked)))
            return results

        done = self.backend.map(work, self._batches(np.max([s.lengths for s in sources], axis=0)))
        by_row = dict(pair for batch in done for pair in batch)
        return [by_row[row] for row in range(len(sentences))]

    def _batches(self, lengths: Indices) -> list[Indices]:
        affordable = MAX_LOGITS // (self.split_factor * len(self.target))
        tokens = max(1, min(self.backend.batch_tokens, affordable))
        scheme = BatchingScheme(batch_size=tokens, token_level_batching=True)
        # Longest first: buffers reach their full size at once, and workers finish together.
        batches = scheme.cut(np.argsort(-lengths, kind="stable"), lengths)
        size = self.batch_size or tokens
        return [batch[at : at + size] for batch in batches for at in range(0, len(batch), size)]
