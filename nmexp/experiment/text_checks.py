"""Reading an experiment's datasets before training, to refuse those whose lines do not pair up."""

import logging
from itertools import product
from pathlib import Path

from nmexp.data.dataset import Dataset
from nmexp.data.slips import REMEDY, Sides, Slip, Survey, survey
from nmexp.data.text import Text
from nmexp.errors import UserError
from nmexp.experiment.experiment import Experiment
from nmexp.experiment.main import Main
from nmexp.files import read_versioned, write_versioned
from nmexp.parts.embedded_sequence import embedded_inputs
from nmexp.records import RESULTS

FORMAT = 1
CACHED_FROM_BYTES = 4_000_000
# Sentence aligners lose their way for a few lines here and there in every large corpus.
NEGLIGIBLE_SHARE = 1 / 5000

log = logging.getLogger("nmexp")


def check_texts(experiment: Experiment, *, afresh: bool = False, make: bool = True) -> None:
    """Unless it may `make` them, this skips texts that are generated or that another run writes."""
    main = experiment.main
    for dataset in [*main.training_sets, *main.validation_sets, *main.test_datasets]:
        if not (make or all(map(_is_given, dataset.texts.values()))):
            continue
        if dataset in main.training_sets:
            sides = [] if _resumes(experiment) and not afresh else _translated_sides(main, dataset)
            lines, slips = _cached_survey(experiment, dataset, sides)
            _refuse_slips(dataset, lines, slips)
        else:
            lines = dataset.count_lines()
        if lines == 0 and dataset not in main.test_datasets:
            texts = ", ".join(map(str, dataset.texts.values()))
            raise UserError(f"[{dataset.name}] has no sentences: {texts} hold no lines.")


def _is_given(text: Text) -> bool:
    return type(text) is Text


def _resumes(experiment: Experiment) -> bool:
    directory = experiment.directory
    is_replaced = experiment.main.overwrite_output_dir and (directory.path / RESULTS).exists()
    return directory.has_weights() and not is_replaced


def _translated_sides(main: Main, dataset: Dataset) -> list[Sides]:
    """Pair each text that the model reads with each text that it learns to write."""
    decoders = main.decoders_of(dataset) if dataset.check_slips else []
    inputs = dataset.sources_of(each.data_id for each in embedded_inputs(decoders))
    outputs = dataset.sources_of(each.data_id for each in decoders)
    places = {name: at for at, (name, text) in enumerate(dataset.texts.items()) if _is_given(text)}
    named = (pair for pair in product(inputs, outputs) if len(places.keys() & pair) == 2)
    return [(places[source], places[target]) for source, target in named]


def _cached_survey(experiment: Experiment, dataset: Dataset, sides: list[Sides]) -> Survey:
    """A large corpus is read only once."""
    texts, cache = list(dataset.texts.values()), experiment.cache
    size = sum(path.stat().st_size for text in texts for path in text.paths())
    if cache is None or size < CACHED_FROM_BYTES:
        return survey(dataset.parallel, sides)

    def write(path: Path) -> None:
        write_versioned(path, FORMAT, survey(dataset.parallel, sides)._asdict())

    stored = read_versioned(cache.get("survey.json", sides, texts, write), FORMAT)
    return Survey(stored["lines"], [Slip(*each) for each in stored["slips"]])


def _refuse_slips(dataset: Dataset, lines: int, slips: list[Slip]) -> None:
    for slip in slips:
        if slip.rows > NEGLIGIBLE_SHARE * lines:
            raise UserError(
                f"[{dataset.name}] {slip.described(dataset.parallel)} {REMEDY} If the lines are "
                f"not meant to translate each other, set check_slips=False in [{dataset.name}]."
            )
    if slips:
        log.warning(
            "[%s] has short slips in %s of its %s lines, which `nmexp init` would drop. %s",
            dataset.name,
            f"{sum(slip.rows for slip in slips):,}",
            f"{lines:,}",
            slips[0].described(dataset.parallel),
        )
