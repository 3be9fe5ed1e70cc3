"""Opening trained runs for translation or export."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from nmexp.data.text import Reader
from nmexp.data.writers import Writer
from nmexp.errors import UserError
from nmexp.experiment.experiment import Experiment
from nmexp.experiment.main import Main
from nmexp.experiment.processing import ExperimentProcessing, tokenizer_of, writer_of
from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.parts.parallel_decoders import ParallelDecoder
from nmexp.runners.beam_runner import BeamSearchRunner
from nmexp.runners.ctc_beam_runner import CTCBeamSearchRunner
from nmexp.runners.greedy_runner import GreedyRunner
from nmexp.runners.models import Model
from nmexp.runners.runner import TranslatingRunner
from nmexp.runtime.manifest import exporting
from nmexp.runtime.translator import Translator
from nmexp.training.best import PREFIX

log = logging.getLogger("nmexp")


def open_runs(
    directories: Sequence[Path], section: str | None, weights: Sequence[float] | None
) -> Translator:
    """Several form an ensemble, searched by a runner of the first."""
    first = directories[0]
    experiment = Experiment.stored_in(first.parent if first.name.startswith(PREFIX) else first)
    runner = experiment.runner(section)
    model = experiment.trained(experiment.resources(sealed=True), directories, weights)
    return _translator(experiment.main, runner, model)


def open_runners(directory: Path, sections: Sequence[str]) -> dict[str, Translator]:
    """By output series, and on one model. Without `sections`, all that translate."""
    experiment = Experiment.stored_in(directory)
    runners = list(map(experiment.runner, sections)) or experiment.main.translating_runners
    model = experiment.trained(experiment.resources(sealed=True))
    return {
        runner.output_series: _translator(experiment.main, runner, model)
        for runner in runners or [experiment.runner(None)]
    }


def _translator(main: Main, runner: TranslatingRunner, model: Model) -> Translator:
    translator = runner.translator(model)
    if main.usual_dataset is None:
        return translator
    derived = model.resources.workspace.derived
    processing = ExperimentProcessing(main, main.usual_dataset, derived, runner, translator.series)
    return dataclasses.replace(translator, processing=processing)


def export_run(
    directory: Path, section: str | None, output: Path, *, kind: str | None, int8: bool
) -> None:
    """`kind` is the format, which follows from the decoder if it is not given."""
    experiment = Experiment.stored_in(directory)
    main, runner = experiment.main, experiment.runner(section)
    decoder = runner.decoder
    if not isinstance(runner, GreedyRunner | CTCBeamSearchRunner | BeamSearchRunner):
        raise UserError(f"[{runner.name}] cannot be exported. Name a greedy or a beam --runner.")
    if isinstance(decoder, ParallelDecoder):
        raise UserError(f"[{decoder.name}] has no export. Translate from the run directory.")
    fitting = "litert" if isinstance(decoder, CTCDecoder) else "ctranslate2"
    if kind not in (None, fitting):
        raise UserError(f"[{decoder.name}] cannot be run by {kind}. Use --format {fitting}.")
    if runner.postprocess or main.postprocess:
        raise UserError(f"[{runner.name}] postprocess is Python code, which an export cannot hold.")
    _warn_of_lost_processing(main, runner)

    with exporting(output, runner.name, runner.max_input_tokens) as export:
        model = experiment.trained(experiment.resources(sealed=True))
        export.hold_text_layer(runner.text_settings(model.resources))
        if isinstance(decoder, CTCDecoder):
            assert isinstance(runner, GreedyRunner | CTCBeamSearchRunner)
            runner.backend = "int8" if int8 else runner.backend
            # The float32 graph computes what TensorFlow does, so the tuned weights still hold.
            reader = model.reader(decoder, "int8" if runner.backend == "int8" else "float32")
            export.hold_ctc(reader, runner.ctc_search(model))
        else:
            from nmexp.export.ctranslate2 import convert

            assert isinstance(runner, GreedyRunner | BeamSearchRunner)
            workspace = model.resources.workspace
            convert(decoder, lambda: model.network(decoder), workspace, export.folder, int8=int8)
            target = workspace.vocabulary(decoder.vocabulary)
            fields, rank = model.resources.fields(decoder), min(runner.ranks.values())
            export.hold_transformer(fields, target, *runner.stepwise_search(), rank)


def _warn_of_lost_processing(main: Main, runner: TranslatingRunner) -> None:
    if dataset := main.usual_dataset:
        for series in dict.fromkeys(runner.series_read):
            if series not in dataset.texts or tokenizer_of(dataset, series) is not Reader.tokenize:
                log.warning(
                    "An export holds no preprocessor: give it text like the series %s.", series
                )
    if type(writer_of(main, runner)).detokenize is not Writer.detokenize:
        log.warning("An export holds no writer: its output is still tokenised.")
