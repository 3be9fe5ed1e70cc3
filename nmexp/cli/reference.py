"""List the keys of a class, of [main], [sweep] or [cluster], or of everything, in Markdown."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from nmexp.errors import UserError

INTRODUCTION = """# INI reference

The output of `nmexp reference`, which reads the signatures that check a file. With a NAME, it
prints one entry. Each section may also have a `name`. The other pages say what the keys mean.
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="such as main or decoders.CTCDecoder")


def run(options: Namespace) -> None:
    from nmexp.config.mistakes import Invalid

    try:
        print("\n".join(_lines(options.name)).rstrip())
    except Invalid as error:
        raise UserError(str(error)) from None


def _lines(name: str | None) -> Iterator[str]:
    from nmexp.catalog import TARGETS
    from nmexp.catalog.reference import entries, entry, is_value
    from nmexp.experiment.main import Main
    from nmexp.jobs.cluster import Cluster
    from nmexp.sweep.plan import Options

    sections = {"main": Main, "sweep": Options, "cluster": Cluster}
    if name is not None:
        yield from entry(f"[{name}]", sections[name], []) if name in sections else entries([name])
        return
    yield from (INTRODUCTION, "## Sections without a class", "")
    for title, schema in sections.items():
        yield from entry(f"[{title}]", schema, [])
    names = sorted(each[0] for each in TARGETS.values())
    yield from ("## Classes", "", *entries([each for each in names if not is_value(each)]))
    yield from ("## Values", "", *(f"- `{each}`" for each in names if is_value(each)))
