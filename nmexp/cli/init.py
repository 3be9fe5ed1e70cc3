"""Write a commented experiment that is sized to your corpus, or else the demo."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from nmexp.errors import UserError
from nmexp.files import is_device


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="gets experiment.ini and data/")
    parser.add_argument("--source", type=Path, metavar="FILE", help="a sentence on each line")
    parser.add_argument("--target", type=Path, metavar="FILE", help="their translations")


def run(options: Namespace) -> None:
    from nmexp.scaffold.experiment import write_experiment

    corpus = options.source, options.target
    if any(corpus) and not all(corpus):
        raise UserError("Give both --source and --target, or neither for the demo.")
    for path in filter(None, corpus):
        if is_device(path):
            raise UserError(f"{path} can be read only once. Save it as a file first.")
    ini = write_experiment(options.folder, corpus if all(corpus) else None)
    print(f"Wrote {ini}. To train it:\n  nmexp-train {shlex.quote(str(ini))}")
