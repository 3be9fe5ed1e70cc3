"""The commands. Each imports what it needs only when it runs, so that `--help` is instant."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from nmexp.cli import (
    blanks,
    check,
    combine,
    compare,
    export,
    init,
    lm,
    reference,
    report,
    run,
    serve,
    submit,
    sweep,
    train,
    translate,
)
from nmexp.errors import UserError
from nmexp.interruptions import Interrupted

COMMANDS = {
    "init": init,
    "train": train,
    "run": run,
    "translate": translate,
    "serve": serve,
    "export": export,
    "check": check,
    "reference": reference,
    "sweep": sweep,
    "blanks": blanks,
    "submit": submit,
    "lm": lm,
    "compare": compare,
    "combine": combine,
    "report": report,
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="nmexp", description="Machine-translation experiments.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    options = parser.parse_args(arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        with _logging_to_stderr():
            COMMANDS[options.command].run(options)
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except MemoryError:
        print("Out of memory. Use smaller batches, or a smaller model.", file=sys.stderr)
        return 1
    except Interrupted as signal:
        print(f"Stopped by {signal}. The same command resumes.", file=sys.stderr)
        return signal.exit_status
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return 0


def train_main() -> int:
    return main(["train", *sys.argv[1:]])


def run_main() -> int:
    return main(["run", *sys.argv[1:]])


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since the progress bar replaces sys.stderr to stay below the text.
        warning = "Warning: " if record.levelno >= logging.WARNING else ""
        print(f"{warning}{record.getMessage()}", file=sys.stderr, flush=True)


@contextmanager
def _logging_to_stderr() -> Iterator[None]:
    log, handler = logging.getLogger("nmexp"), _Handler(logging.INFO)
    log.setLevel(logging.DEBUG)
    # A library that logs through the root logger gives it a handler, which would repeat our lines.
    log.propagate = False
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.propagate = True
