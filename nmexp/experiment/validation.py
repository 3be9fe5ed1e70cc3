"""Scoring the weights during training, with the network alone whatever a runner's search."""

import logging

from nmexp.experiment.main import Main
from nmexp.experiment.scoring import postprocessed, score
from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.parts.decoder import Decoder
from nmexp.runners.greedy_runner import GreedyRunner
from nmexp.runners.models import LiveModel
from nmexp.runners.runner import Runner, TranslatingRunner
from nmexp.runtime.translator import Series

log = logging.getLogger("nmexp")


class Validation:
    def __init__(self, main: Main, model: LiveModel) -> None:
        self._main, self._workspace = main, model.resources.workspace
        self._inputs = [
            (dataset.name, dataset.read(self._workspace.derived))
            for dataset in main.validation_sets
        ]
        # Runners that differ only in their search would give the same greedy output.
        greedy = {(r.decoder, r.postprocess): _greedy(r) for r in main.translating_runners}
        searches = dict.fromkeys(_search_name(decoder) for decoder, _ in greedy)
        self._searches = " and ".join(searches).capitalize() or "Scored"
        self._same_as = {name: name for name in main.lines_written} | {
            name: greedy[runner.decoder, runner.postprocess].output_series
            for runner in main.translating_runners
            for name in runner.lines_written
        }
        evaluations = [each for each in main.evaluations if each.output in self._same_as]
        runners: list[Runner] = [*greedy.values()]
        runners += [
            runner
            for runner in main.runners
            if not isinstance(runner, TranslatingRunner)
            and any(each.output in runner.lines_written for each in evaluations)
        ]
        self._producers = [runner.open(model) for runner in runners]

        keys = [each._replace(output=self._same_as[each.output]) for each in evaluations]
        distinct = [each for at, each in enumerate(evaluations) if keys[at] not in keys[at + 1 :]]
        names = [evaluation.evaluator.name for evaluation in distinct]
        self._evaluations = {
            name if names.count(name) == 1 else f"{evaluation.output}/{name}": evaluation
            for name, evaluation in zip(names, distinct, strict=True)
        }

    def __call__(self, label: str) -> tuple[float, dict[str, float]]:
        """The last evaluation's merit on the last dataset, and all the scores."""
        scores: dict[str, float] = {}
        for dataset, inputs in self._inputs:
            made = {n: lines for each in self._producers for n, lines in each(inputs, ()).items()}
            outputs = {name: made[same] for name, same in self._same_as.items() if same in made}
            outputs |= (later := postprocessed(self._main, inputs, outputs))
            listed = []
            for name, evaluation in self._evaluations.items():
                value = score(evaluation, self._main, self._workspace, inputs, outputs).value
                scores[f"{dataset}/{name}"] = value
                listed.append(f"{name} {value:.2f}")
            log.info("%s [%s] at %s: %s", self._searches, dataset, label, ", ".join(listed))
            self._preview(inputs, made | later)
        return -value if self._main.lower_is_better else value, scores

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


def _search_name(decoder: Decoder) -> str:
    width = decoder.beam_width if isinstance(decoder, CTCDecoder) else 1
    return "greedy" if width == 1 else f"beam {width}"


def _greedy(runner: TranslatingRunner) -> GreedyRunner:
    return GreedyRunner(
        name=runner.name,
        output_series=runner.output_series,
        decoder=runner.decoder,
        max_input_tokens=runner.max_input_tokens,
        postprocess=runner.postprocess,
        text_layer=False,
    )
