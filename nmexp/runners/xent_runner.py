"""Runners that score a dataset's references."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from nmexp.parts.decoder import AutoregressiveDecoder
from nmexp.parts.part import Part
from nmexp.runners.greedy_runner import GreedyRunner
from nmexp.runners.models import Model
from nmexp.runners.runner import Producer, Runner, rows_of
from nmexp.runtime.translator import Series


@dataclass(kw_only=True, eq=False)
class XentRunner(Runner):
    """Writes the natural-log loss of each token of the reference, and of `</s>`."""

    decoder: AutoregressiveDecoder

    @property
    def parts(self) -> Sequence[Part]:
        return [self.decoder]

    @property
    def series_read(self) -> list[str]:
        return [*super().series_read, self.decoder.data_id]

    @property
    def scorer(self) -> GreedyRunner:
        return GreedyRunner(
            name=self.name, output_series=self.output_series, decoder=self.decoder, text_layer=False
        )

    def numbers(self, losses: list[float]) -> list[float]:
        return losses

    def open(self, model: Model) -> Producer:
        translator = self.scorer.translator(model)

        def produce(inputs: Series, wanted: Collection[str]) -> dict[str, list[Any]]:
            found = translator.score(
                rows_of(inputs, translator.series), inputs[self.decoder.data_id]
            )
            losses = ([-score for score in each.token_log_probabilities] for each in found)
            lines = [" ".join(f"{number:.6g}" for number in self.numbers(each)) for each in losses]
            return {self.output_series: lines}

        return produce


class PerplexityRunner(XentRunner):
    def numbers(self, losses: list[float]) -> list[float]:
        return [math.exp(sum(losses) / len(losses))] if losses else []
