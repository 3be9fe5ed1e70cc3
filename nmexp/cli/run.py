"""Translate and score the datasets of a second INI file with a trained experiment."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from nmexp.cli.options import add_experiment, experiment_config
from nmexp.errors import UserError, suggest
from nmexp.files import is_device, user_path


def add_arguments(parser: ArgumentParser) -> None:
    add_experiment(parser)
    parser.add_argument("datasets", type=Path, help="an INI file whose [main] has test_datasets")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the scores here")
    parser.add_argument(
        "-g", "--grid", action="store_true", help="take only this array task's lines of the dataset"
    )


def run(options: Namespace) -> None:
    from nmexp.catalog import CATALOG
    from nmexp.cli.results import print_results
    from nmexp.config import read_config
    from nmexp.experiment.experiment import Experiment
    from nmexp.experiment.file_checks import why_not_to_write
    from nmexp.experiment.scoring import run_datasets
    from nmexp.files import write_lines
    from nmexp.jobs.grid import DatasetSlice, lines_of_this_task, with_offset

    experiment = Experiment.to_run(experiment_config(options, unused_variables_ok=True))
    config = read_config(options.datasets, CATALOG, variables=options.var, unused_variables_ok=True)
    datasets = experiment.datasets(config)
    used = experiment.config.used_variables | config.used_variables
    for name in (variable.partition("=")[0].strip().lower() for variable in options.var):
        if name not in used:
            raise UserError(f"-v {name}: neither file uses the variable.{suggest(name, used)}")

    files = [experiment.config, config]
    if options.json and (cause := why_not_to_write(options.json, experiment.directory, files)):
        raise UserError(f"--json: {cause}")

    for dataset in datasets.test_datasets if options.json and not is_device(options.json) else ():
        if options.json.resolve() in (path.resolve() for _, path in dataset.output_paths):
            raise UserError(f"--json: [{dataset.name}] writes {options.json}. Choose another name.")

    test_sets, scores = datasets.test_datasets, options.json
    if options.grid:
        lines = lines_of_this_task()
        test_sets = [DatasetSlice.of(test_sets, lines)]
        scores = scores and with_offset(scores, lines)

    resources = experiment.resources()
    resources.batch_size = datasets.batch_size or resources.batch_size
    model = experiment.trained(
        resources, list(map(user_path, datasets.variables)), datasets.weights
    )
    results = run_datasets(experiment.main, model, test_sets)
    if scores:
        write_lines(scores, [json.dumps([result.metrics() for result in results], indent=1)])
    print_results(results)
