"""Writing DIR/experiment.ini, and the data that it names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from nmexp.config.values import render
from nmexp.errors import UserError
from nmexp.files import write_lines
from nmexp.scaffold import summary
from nmexp.scaffold.cleaning import CleanedCorpus, Fate
from nmexp.scaffold.folder import DATA, INI, RUN, staged
from nmexp.scaffold.inputs import Layout, plain_text
from nmexp.scaffold.sizing import Measures, measure
from nmexp.scaffold.splits import (
    FEWEST_SENTENCES,
    MONOLINGUAL,
    OwnSet,
    hold_out,
    write_monolingual,
    write_splits,
)


@dataclass(frozen=True, kw_only=True)
class Request:
    """Each set of pairs is a source and a target file, or one file that holds both."""

    corpus: Sequence[Path]
    validation: Sequence[Path] = ()
    test: Sequence[Path] = ()
    monolingual: Sequence[Path] = ()
    layout: Layout = Layout()
    model: str = "ctc"
    keep: frozenset[Fate] = frozenset()


def write_demo(folder: Path) -> None:
    lines = (files(__package__) / "demo.ini").read_text("utf-8").splitlines()
    paths = _paths(folder)
    own = {'data="data/demo"': f"data={paths['data']}", 'out="runs/demo"': f"out={paths['out']}"}
    with staged(folder) as stage:
        write_lines(stage / INI, (own.get(line, line) for line in lines))


def write_experiment(folder: Path, request: Request) -> list[str]:
    """Return the lines of a summary for the user."""
    given = request.layout.corpus(request.corpus)
    languages = request.layout.languages or given.languages
    # Another file may list the same languages in another order.
    own = _own_sets(request, replace(request.layout, languages=languages))
    monolingual = list(map(plain_text, request.monolingual))
    keep = request.keep
    if languages and languages[0] == languages[1]:
        keep |= {Fate.COPIES}  # In editing, a sentence may rightly stay as it is.
    with staged(folder) as stage:
        corpus = CleanedCorpus(given.texts, stage, keep)
        held = hold_out(corpus, own)
        lines = list(summary.of_corpus(corpus, given.description))
        if held is None or not corpus.count(Fate.TRAIN):
            cause = f"Too few different sentences remain: at least {FEWEST_SENTENCES} are needed."
            raise UserError("\n".join([*lines, f"{cause} Give more pairs, one on each line."]))
        write_splits(corpus, own, stage / DATA)
        lines += summary.of_splits(corpus, own)
        if monolingual:
            lines.append(summary.of_monolingual(write_monolingual(monolingual, held, stage / DATA)))
        ini = rendered(folder, request, measure(corpus, stage), languages)
        if monolingual and MONOLINGUAL not in ini:
            lines.append(
                f"This model has no language model, so it does not use {DATA}/{MONOLINGUAL}. "
                "That text is ready for back-translation."
            )
        write_lines(stage / INI, [ini])
    return lines


def rendered(
    folder: Path, request: Request, measures: Measures, languages: Sequence[str] | None
) -> str:
    templates = Environment(
        loader=PackageLoader("nmexp", "scaffold"), undefined=StrictUndefined, trim_blocks=True
    )
    return templates.get_template(f"models/{request.model}.jinja").render(
        **_paths(folder),
        corpus=measures,
        size=measures.size,
        languages=languages and render(list(languages)),
        monolingual=MONOLINGUAL if request.monolingual else None,
        check_slips=Fate.SLIPS not in request.keep,
    )


def _paths(folder: Path) -> dict[str, str]:
    """They are absolute, so that the experiment trains from any working directory."""
    return {
        key: render(str(folder.absolute() / name)) for key, name in [("data", DATA), ("out", RUN)]
    }


def _own_sets(request: Request, layout: Layout) -> dict[Fate, OwnSet]:
    given = {Fate.VALIDATION: request.validation, Fate.TEST: request.test}
    own = {
        split: OwnSet.read(layout.corpus(paths).texts, check_slips=Fate.SLIPS not in request.keep)
        for split, paths in given.items()
        if paths
    }
    if own.keys() == given.keys():
        own[Fate.VALIDATION] = own[Fate.VALIDATION].without(own[Fate.TEST])
    return own
