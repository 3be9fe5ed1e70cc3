"""Translate over HTTP, with a page that shows the runners' translations side by side."""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from nmexp.cli.options import add_glossary
from nmexp.errors import UserError

if TYPE_CHECKING:
    from nmexp.runtime.translator import Translator


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, help="a run directory, or an export")
    parser.add_argument(
        "--runner", action="append", default=[], metavar="SECTION", help="repeatable (default: all)"
    )
    add_glossary(parser)
    parser.add_argument("--host", default="127.0.0.1", help="(default: %(default)s)")
    parser.add_argument("--port", type=int, default=5000, help="0 takes a free one (default: 5000)")


def run(options: Namespace) -> None:
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise UserError("The server is an extra. Add it: pip install 'nmexp[serve]'.")
    from nmexp.server.app import listen, serve

    with listen(options.host, options.port) as listener:
        translators = _translators(options.directory, options.runner)
        if options.glossary:
            translators = {
                n: each.with_glossary(options.glossary) for n, each in translators.items()
            }
        serve(translators, listener)


def _translators(directory: Path, sections: list[str]) -> dict[str, "Translator"]:
    from nmexp.runtime.manifest import export_at, exported_runner, open_export

    if export := export_at(directory):
        return {name: open_export(export, name) for name in sections or [exported_runner(export)]}
    from nmexp.experiment.loading import open_runners

    return open_runners(directory, sections)
