"""The validation set's references, against which a tuner scores translations."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


class References:
    """Counts the matches of each translation once, however often a tuner meets it again."""

    def __init__(
        self, texts: Sequence[str], decode: Callable[[Sequence[int]], str], metric: Any
    ) -> None:
        """`metric` is sacreBLEU's BLEU, and `decode` turns token ids into text."""
        self._decode, self._metric = decode, metric
        self._counted = [
            metric._extract_reference_info([metric._preprocess_segment(text)]) for text in texts
        ]
        self._known: dict[tuple[int, tuple[int, ...]], list[int]] = {}

    def statistics(self, position: int, tokens: Sequence[int]) -> list[int]:
        """Return the two lengths, the matching n-grams of each order, and all those n-grams."""
        if (key := (position, tuple(tokens))) not in self._known:
            text = self._metric._preprocess_segment(self._decode(tokens))
            self._known[key] = self._metric._compute_segment_statistics(
                text, self._counted[position]
            )
        return self._known[key]

    def bleu(self, positions: Sequence[int], translations: Sequence[Sequence[int]]) -> float:
        """Return the BLEU of one translation for each of these sentences."""
        if not positions:
            return 0.0
        total = np.sum(list(map(self.statistics, positions, translations)), axis=0)
        return float(self._metric._compute_score_from_stats(total.tolist()).score)
