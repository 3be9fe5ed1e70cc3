"""Several systems' translations in, one out, with weights that a development set can tune."""

import logging
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from nmexp.combination.aligners import Aligner
from nmexp.combination.confusion import ConfusionNetwork
from nmexp.combination.fluency import Fluency
from nmexp.combination.selection import Candidates, Selection
from nmexp.combination.tuning import Pool, log_bleu, tuned
from nmexp.combination.words import Sentence
from nmexp.metrics.tokenization import bleu_for

Row = Sequence[Sentence]
"""One sentence, from each system."""
Choice = Selection | ConfusionNetwork

NETWORK_ROUNDS = 3
FLUENCY_WEIGHTS: dict[type[Choice], float] = {Selection: 0.005, ConfusionNetwork: 0.1}

log = logging.getLogger("nmexp")


class Combiner:
    """With an `aligner`, a confusion network on the backbone that selection picks."""

    def __init__(
        self, shares: Sequence[float], aligner: Aligner | None, fluency: Fluency | None = None
    ) -> None:
        self._aligner, self._fluency = aligner, fluency
        own = np.array(shares) / sum(shares)
        self.weights = {
            kind: np.append(kind.first_weights(own), weight)
            for kind, weight in FLUENCY_WEIGHTS.items()
        }

    def combine(self, rows: Iterable[Row]) -> Iterator[str]:
        for row in rows:
            selection = Selection(row)
            choice = self._network(row, selection) if self._aligner else selection
            yield self._best(choice, self._candidates(choice))

    def tune(self, rows: Sequence[Row], references: Sequence[Sequence[str]]) -> None:
        """Each of `references` has a line for each row."""
        selections = list(map(Selection, rows))
        self._tune(selections, references, 1, "selection")
        if self._aligner:
            networks = list(map(self._network, rows, selections))
            self._tune(networks, references, NETWORK_ROUNDS, "the confusion network")

    def _network(self, row: Row, selection: Selection) -> ConfusionNetwork:
        assert self._aligner
        scores = self._candidates(selection).features @ self.weights[Selection]
        return ConfusionNetwork(row, np.argsort(-scores, kind="stable").tolist(), self._aligner)

    def _candidates(self, choice: Choice) -> Candidates:
        texts, features = choice.candidates(self.weights[type(choice)][:-1])
        fluency = self._fluency(texts) if self._fluency else np.zeros(len(texts))
        return Candidates(texts, np.column_stack([features, fluency]))

    def _best(self, choice: Choice, candidates: Candidates) -> str:
        # Rounded, so that a tie goes to the first however the sums fall.
        scores = np.round(candidates.features @ self.weights[type(choice)], 9)
        return candidates.texts[int(scores.argmax())]

    def _tune(
        self, choices: Sequence[Choice], references: Sequence[Sequence[str]], rounds: int, name: str
    ) -> None:
        """Each round searches with the latest weights. The best round's stay, even the first's."""
        kind, tokenize = type(choices[0]), bleu_for(references[0]).tokenizer
        pools = [Pool(each, tokenize) for each in zip(*references, strict=True)]
        first, tried = self.weights[kind], []
        for done in range(rounds + 1):
            statistics = []
            for choice, pool in zip(choices, pools, strict=True):
                candidates = self._candidates(choice)
                statistics.append(pool.statistics(self._best(choice, candidates)))
                if done < rounds:
                    pool.add(candidates)
            bleu = 100 * np.exp(log_bleu(np.sum(statistics, 0))[0])
            tried.append((bleu, self.weights[kind]))
            if done < rounds:
                self.weights[kind] = tuned(pools, first)
        best, self.weights[kind] = max(tried, key=lambda each: each[0])
        log.info("Tuned %s: BLEU %.2f -> %.2f on the development set.", name, tried[0][0], best)
