"""Running sentences through a CTC network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nmexp.data.batching import Indices
from nmexp.data.sequences import Field, Ids, Sequences
from nmexp.data.vocabulary import Vocabulary
from nmexp.runtime.engine import Result, Sentence, Workers, in_batches
from nmexp.search.frames import Classes, Floats, Frames, Reach, log_softmax
from nmexp.search.tuners import Example

SMALLEST_SHARE = 32  # tokens


class Backend(Workers, ABC):
    batch_tokens: int
    """How many source tokens make an efficient batch."""
    batch_logits = 20_000_000
    """How many logits a batch may have. They are its largest tensor by far."""
    shares = 1
    """Into how many batches a few sentences are cut, so that no worker is idle."""

    @abstractmethod
    def run(self, sources: Sequence[Ids], read: Callable[[Floats], Result]) -> Result:
        """Lend `read` the logits [B * T, V + 1] of padded ids [B, S]; it must not keep them."""

    def top(self, sources: Sequence[Ids], classes: Classes, reach: Reach, scored: bool) -> Frames:
        """What a search needs of the B * T frames: log-probabilities if `scored`, or logits."""
        return self.run(
            sources,
            lambda logits: classes.frames(log_softmax(logits) if scored else logits, 0, reach),
        )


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

    def read(
        self, sentences: Sequence[Sentence], use: Callable[[int, Floats], Result]
    ) -> list[Result]:
        """Lend `use` each sentence's position and logits [T, V + 1]. Results keep their order."""

        def work(rows: Indices, sources: list[Sequences]) -> list[Result]:
            return self.backend.run(
                [each.padded() for each in sources],
                lambda logits: list(map(use, rows.tolist(), self._unpadded(logits, sources[0]))),
            )

        return self._in_batches(work, sentences)

    def examples(
        self, sentences: Sequence[Sentence], references: Sequence[list[int]], reach: Reach
    ) -> list[Example]:
        """What it takes to search each sentence and to align its reference."""

        def example(position: int, logits: Floats) -> Example:
            scores, reference = log_softmax(logits), np.array(references[position], np.int32)
            frames = self._classes.frames(scores, len(scores) // self.split_factor, reach)
            frames = frames._replace(source=self._text_of(sentences[position]))
            return Example(frames, reference, scores[:, reference])

        return self.read(sentences, example)

    def read_top(
        self,
        sentences: Sequence[Sentence],
        reach: Reach,
        scored: bool,
        use: Callable[[Frames], Result],
    ) -> list[Result]:
        """Like `read` for a search, so that whole distributions need not leave a GPU."""

        def work(rows: Indices, sources: list[Sequences]) -> list[Result]:
            top = self.backend.top(
                [each.padded() for each in sources], self._classes, reach, scored
            )
            tables = (self._unpadded(table, sources[0]) for table in top[:3])
            texts = (self._text_of(sentences[row]) for row in rows.tolist())
            return list(map(use, map(Frames, *tables, sources[0].lengths.tolist(), texts)))

        return self._in_batches(work, sentences)

    def _text_of(self, sentence: Sentence) -> str:
        return self.fields[0].vocabulary.decode(sentence[0])

    def _unpadded(self, rows: np.ndarray, source: Sequences) -> list[np.ndarray]:
        stride = len(rows) // len(source.lengths)
        counts = (source.lengths * self.split_factor).tolist()
        return [rows[at * stride : at * stride + count] for at, count in enumerate(counts)]

    def _in_batches(
        self,
        work: Callable[[Indices, list[Sequences]], list[Result]],
        sentences: Sequence[Sentence],
    ) -> list[Result]:
        affordable = self.backend.batch_logits // (self.split_factor * len(self.target))
        tokens = min(self.backend.batch_tokens, affordable)
        if self.backend.shares > 1:
            share = sum(len(sentence[0]) for sentence in sentences) // self.backend.shares
            tokens = min(tokens, max(share, SMALLEST_SHARE))
        return in_batches(work, self.fields, sentences, self.backend, tokens, self.batch_size)
