"""Write one runner of a run as a self-contained model that needs no TensorFlow."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from nmexp.interruptions import Interruptions


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, help="a run directory")
    parser.add_argument("output", type=Path, help="the folder to create")
    parser.add_argument("--runner", metavar="SECTION", help="(default: the last runner)")
    parser.add_argument(
        "--format",
        choices=["litert", "ctranslate2"],
        help="(default: litert for a CTC model, ctranslate2 for an autoregressive Transformer)",
    )
    parser.add_argument("--int8", action="store_true", help="quantise the weights")


def run(options: Namespace) -> None:
    from nmexp.experiment.loading import export_run

    with Interruptions().caught():
        export_run(
            options.directory,
            options.runner,
            options.output,
            kind=options.format,
            int8=options.int8,
        )
