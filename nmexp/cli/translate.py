"""Translate standard input to standard output, line for line."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from queue import Queue
from threading import Thread

from nmexp.files import decode_lines


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, help="a run directory or an export")
    parser.add_argument("--runner", metavar="SECTION", help="(default: the last runner)")
    parser.add_argument(
        "--n-best",
        type=int,
        metavar="N",
        help="print each line's N best translations as JSON, with scores and features",
    )


def run(options: Namespace) -> None:
    from nmexp import load
    from nmexp.runtime.translator import WINDOW_LINES, n_best_line

    translator = load(options.directory, options.runner)
    # A stream of its own: Python aborts at exit if a thread is still reading sys.stdin.
    stream = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    windows = as_they_arrive(decode_lines(stream, "standard input"), WINDOW_LINES)
    if options.n_best is None:
        results: Iterable[Iterable[str]] = translator.translate_windows(windows)
    else:
        ranked = translator.n_best_windows(windows, options.n_best)
        results = (map(n_best_line, window) for window in ranked)
    for lines in results:
        print(*lines, sep="\n", flush=True)


def as_they_arrive(lines: Iterator[str], most: int) -> Iterator[list[str]]:
    """Whatever has been read so far: a file fills each window, and a pipe never waits for more."""
    queue: Queue[str | Exception | None] = Queue(most)

    def read() -> None:
        try:
            for line in lines:
                queue.put(line)
            queue.put(None)
        except Exception as error:
            queue.put(error)

    Thread(target=read, daemon=True).start()
    window: list[str] = []
    while isinstance(item := queue.get(), str):
        window.append(item)
        if len(window) == most or queue.empty():
            yield window
            window = []
    if window:
        yield window
    if item is not None:
        raise item
