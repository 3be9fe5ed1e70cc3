"""Tables, figures and an HTML page about a run, a sweep, or a folder of them."""

import logging
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from nmexp.cli.options import positive
from nmexp.errors import UserError

log = logging.getLogger("nmexp")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="subfolders are searched too")
    parser.add_argument("--output", type=Path, metavar="FOLDER", help="(default: DIR/report)")
    for option, metavar, meaning in (
        ("--where", "AXIS=LABEL", "keep only these cells, series, datasets, seeds, runs or sweeps"),
        ("--baseline", "AXIS=LABEL", "test against the first row with this label"),
        ("--columns", "AXIS", "add matrices with this axis, or with series, as their columns"),
    ):
        parser.add_argument(
            option, action="append", default=[], metavar=metavar, help=f"{meaning}; repeatable"
        )
    parser.add_argument(
        "--together", action="store_true", help="put all sweeps and runs in the same tables"
    )
    parser.add_argument(
        "--examples",
        type=positive,
        default=0,
        metavar="N",
        help="show the N sentences in which the systems differ most",
    )
    parser.add_argument(
        "--lines",
        type=lambda text: list(map(positive, text.split(","))),
        default=[],
        metavar="3,17",
        help="show these sentences, counted from 1",
    )


def run(options: Namespace) -> None:
    from nmexp.report.documents import terminal_report
    from nmexp.report.reading import is_inside
    from nmexp.report.sections import Choices, read_sections
    from nmexp.report.table import printable
    from nmexp.report.writing import ELSEWHERE, PAGE, write_report

    output = options.output or options.folder / "report"
    if not (options.output or is_inside(output, options.folder)):
        raise UserError(f"{output} is a link that leads outside {options.folder}. {ELSEWHERE}")
    choices = Choices(
        where=options.where,
        baseline=options.baseline,
        columns=options.columns,
        examples=options.examples,
        lines=options.lines,
        together=options.together,
    )
    try:
        sections = read_sections(options.folder, choices)
    except UserError as error:  # It may quote a record.
        raise UserError(printable(str(error))) from None
    try:
        print(*terminal_report(sections, styled=sys.stdout.isatty()), sep="\n", flush=True)
    finally:  # Even if `head` has had enough.
        write_report(options.folder.resolve().name, sections, output)
    log.info("Wrote %s, and beside it the tables and figures.", output / PAGE)
