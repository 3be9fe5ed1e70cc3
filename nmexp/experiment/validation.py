"""Scoring the weights during training. Every runner's series is decoded greedily here."""

import logging

from nmexp.experiment.main import Main
from nmexp.experiment.scoring import Series, score, sources
from nmexp.network.network import Network, TensorFlowBackend
from nmexp.runners.trained_model import Resources
from nmexp.runtime.searches import GreedySearch

log = logging.getLogger("nmexp")


class Validation:
    def __init__(self, main: Main, network: Network, resources: Resources) -> None:
        self._main = main
        self._inputs = {dataset.name: dataset.read() for dataset in main.validation_sets}
        # Runners that differ only in their search would give the same greedy output.
        alike = {(r.decoder, r.postprocess): r for r in main.runners}
        stands_for = {r.output_series: alike[r.decoder, r.postprocess] for r in main.runners}
        self._translators = {
            runner.output_series: runner.translator(
                resources.reader(runner.decoder, TensorFlowBackend(network, runner.decoder)),
                GreedySearch(),
            )
            for runner in alike.values()
        }
        renamed = [e._replace(output=stands_for[e.output].output_series) for e in main.evaluations]
        self._evaluations = [e for at, e in enumerate(renamed) if e not in renamed[at + 1 :]]

    def __call__(self, label: str) -> dict[str, float]:
        scores: dict[str, float] = {}
        for dataset, inputs in self._inputs.items():
            outputs = {
                series: translator.translate(sources(translator, inputs))
                for series, translator in self._translators.items()
            }
            values = {}
            for evaluation in self._evaluations:
                series, name = evaluation.output, evaluation.evaluator.name
                result = score(evaluation, self._translators[series], outputs[series], inputs)
                values[f"{series}/{name}" if len(outputs) > 1 else name] = result.value
            listed = ", ".join(f"{name} {value:.2f}" for name, value in values.items())
            log.info("Greedy [%s] at %s: %s", dataset, label, listed)
            self._preview(inputs, outputs)
            scores |= {f"{dataset}/{name}": value for name, value in values.items()}
        return scores

    def _preview(self, inputs: Series, outputs: Series) -> None:
        """Examples go to the run's log file, and not to the terminal."""
        main = self._main
        shown = [(n, inputs[n]) for n in main.val_preview_input_series or inputs if n in inputs]
        if main.val_preview_output_series != []:
            shown += [("output", lines) for lines in outputs.values()]
        for index in range(main.val_preview_num_examples):
            for name, lines in shown:
                if index < len(lines):
                    log.debug("  %s: %s", name, lines[index])
