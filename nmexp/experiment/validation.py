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
        self._inputs = [(dataset.name, dataset.read()) for dataset in main.validation_sets]
        # Runners that differ only in their search would give the same greedy output.
        alike = {(r.decoder, r.postprocess): r for r in main.runners}
        self._same_as = {
            r.output_series: alike[r.decoder, r.postprocess].output_series for r in main.runners
        }
        self._translators = {
            runner.output_series: runner.translator(
                resources.reader(runner.decoder, TensorFlowBackend(network, runner.decoder)),
                GreedySearch(),
            )
            for runner in alike.values()
        }
        keys = [e._replace(output=self._same_as[e.output]) for e in main.evaluations]
        distinct = [e for at, e in enumerate(main.evaluations) if keys[at] not in keys[at + 1 :]]
        names = [evaluation.evaluator.name for evaluation in distinct]
        self._evaluations = {
            name if names.count(name) == 1 else f"{evaluation.output}/{name}": evaluation
            for name, evaluation in zip(names, distinct, strict=True)
        }

    def __call__(self, label: str) -> tuple[float, dict[str, float]]:
        """The last evaluation's score on the last dataset, and all the scores."""
        scores: dict[str, float] = {}
        for dataset, inputs in self._inputs:
            outputs = {
                series: translator.translate(sources(translator, inputs))
                for series, translator in self._translators.items()
            }
            listed = []
            for name, evaluation in self._evaluations.items():
                series = self._same_as[evaluation.output]
                value = score(evaluation, self._translators[series], outputs[series], inputs).value
                scores[f"{dataset}/{name}"] = value
                listed.append(f"{name} {value:.2f}")
            log.info("Greedy [%s] at %s: %s", dataset, label, ", ".join(listed))
            self._preview(inputs, outputs)
        return value, scores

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
