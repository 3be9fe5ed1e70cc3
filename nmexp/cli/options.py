"""Arguments that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nmexp.config import Config


def positive(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def add_experiment(parser: ArgumentParser) -> None:
    parser.add_argument("experiment", type=Path, help="the experiment's INI file")
    parser.add_argument(
        *("-s", "--set"),
        action="append",
        default=[],
        metavar="[SECTION.]KEY=VALUE",
        help="override a key; the section defaults to main",
    )
    parser.add_argument(
        *("-v", "--var"),
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="set a variable of [vars]",
    )


def add_glossary(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--glossary",
        type=Path,
        metavar="FILE",
        help="on each line a source term, a tab, and the term that its translation must have",
    )


def experiment_config(options: Namespace, *, unused_variables_ok: bool = False) -> "Config":
    from nmexp.catalog import CATALOG
    from nmexp.config import read_config

    return read_config(
        options.experiment,
        CATALOG,
        settings=options.set,
        variables=options.var,
        unused_variables_ok=unused_variables_ok,
    )
