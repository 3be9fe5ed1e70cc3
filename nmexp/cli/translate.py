"""Translate standard input to standard output, line for line."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from queue import Queue
from threading import Thread
from typing import TYPE_CHECKING

from nmexp.cli.options import add_glossary
from nmexp.errors import UserError
from nmexp.files import decode_lines

if TYPE_CHECKING:
    from nmexp.runtime.translator import Translator

Row = list[str]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "directory",
        type=Path,
        nargs="+",
        help="an export or its model.json, a run directory, or runs to ensemble",
    )
    parser.add_argument("--runner", metavar="SECTION", help="(default: the last runner)")
    parser.add_argument("--weights", type=float, nargs="+", metavar="W", help="one for each run")
    add_glossary(parser)
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--n-best",
        type=int,
        metavar="N",
        help="print each line's N best translations as JSON, with scores and features",
    )
    kind.add_argument(
        "--words",
        action="store_true",
        help="print JSON with each word's confidence and the source word that it comes from",
    )
    kind.add_argument(
        "--score",
        action="store_true",
        help="read a translation after a tab on each line, and print its log-probability as JSON",
    )
    parser.add_argument(
        "--attention", action="store_true", help="print JSON with the tokens and their attention"
    )


def run(options: Namespace) -> None:
    from nmexp import load
    from nmexp.runtime.translator import WINDOW_LINES, aligned_line, n_best_line

    if options.attention and (options.n_best is not None or options.words):
        raise UserError("Give only one of --attention, --n-best and --words.")
    if options.glossary and (options.attention or options.score):
        raise UserError("--score and --attention show the raw model, so they take no --glossary.")
    if sys.stdin is None:
        raise UserError("Standard input is closed. Give the sentences there.")
    translator = load(options.directory, options.runner, options.weights, options.glossary)
    if not options.score:
        translator.check_translates()
    # A stream of its own: Python aborts at exit if a thread is still reading sys.stdin.
    stream = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    columns = [*translator.series, *["translation"] * options.score]
    rows = _in_columns(decode_lines(stream, "standard input"), columns)
    windows = as_they_arrive(rows, WINDOW_LINES)
    results: Iterable[Iterable[str]]
    if options.score or options.attention:
        results = _scored(translator, windows, options)
    elif options.words:
        results = (map(aligned_line, window) for window in translator.align_windows(windows))
    elif options.n_best is None:
        results = translator.translate_windows(windows)
    else:
        ranked = translator.n_best_windows(windows, options.n_best)
        results = (map(n_best_line, window) for window in ranked)
    for lines in results:
        print(*lines, sep="\n", flush=True)


def _in_columns(lines: Iterable[str], columns: Sequence[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if len(columns) == 1 or not line.strip():
            yield [line] * len(columns)
        elif len(row := line.split("\t")) == len(columns):
            yield row
        else:
            raise UserError(
                f"standard input:{number}: expected {len(columns)} columns with tabs between "
                f"them ({', '.join(columns)}), but found {len(row)}."
            )


def _scored(
    translator: "Translator", windows: Iterable[list[Row]], options: Namespace
) -> Iterator[list[str]]:
    first_line = 1
    for rows in windows:
        sources = [row[: len(translator.series)] for row in rows]
        targets = [row[-1] for row in rows] if options.score else None
        found = translator.score(
            sources, targets, attention=options.attention, first_line=first_line
        )
        yield [json.dumps(each._asdict(), ensure_ascii=False) for each in found]
        first_line += len(rows)


def as_they_arrive(lines: Iterator[Row], most: int) -> Iterator[list[Row]]:
    """Whatever has been read so far: a file fills each window, and a pipe never waits for more."""
    queue: Queue[Row | Exception | None] = Queue(most)

    def read() -> None:
        try:
            for line in lines:
                queue.put(line)
            queue.put(None)
        except Exception as error:
            queue.put(error)

    Thread(target=read, daemon=True).start()
    window: list[Row] = []
    while isinstance(item := queue.get(), list):
        window.append(item)
        if len(window) == most or queue.empty():
            yield window
            window = []
    if window:
        yield window
    if item is not None:
        raise item
