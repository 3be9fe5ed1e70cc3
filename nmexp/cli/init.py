"""Write a commented experiment that is sized to your corpus, or else the demo."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from nmexp.errors import UserError
from nmexp.interruptions import Interruptions
from nmexp.scaffold import MODELS

NEED_A_CORPUS = ("columns", "languages", "validation", "test", "monolingual", "model", "keep")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="gets experiment.ini and data/")
    parser.add_argument("--source", type=Path, metavar="FILE", help="a sentence on each line")
    parser.add_argument("--target", type=Path, metavar="FILE", help="their translations")
    parser.add_argument(
        "--corpus", type=Path, metavar="FILE", help="both sides, as TSV, CSV, TMX or JSON Lines"
    )
    parser.add_argument(
        "--columns",
        nargs=2,
        metavar=("SOURCE", "TARGET"),
        help="the sides in a file of pairs: numbers from 1, headings or keys; 2 1 swaps them",
    )
    parser.add_argument(
        "--languages",
        nargs=2,
        metavar=("SOURCE", "TARGET"),
        help="codes such as en de, which also choose the sides in a file that names them",
    )
    for name, meaning in [
        ("validation", "a source and a target file, or a file of pairs (default: held out)"),
        ("test", "likewise"),
        ("monolingual", "more text in the target language, for the language model"),
    ]:
        parser.add_argument(
            f"--{name}", type=Path, nargs="+", action="extend", metavar="FILE", help=meaning
        )
    parser.add_argument("--model", choices=MODELS, help="(default: ctc)")
    parser.add_argument(
        "--keep",
        nargs="+",
        action="extend",
        choices=["duplicates", "copies", "ratios", "slips"],
        help="kinds of pairs that are otherwise dropped",
    )


def run(options: Namespace) -> None:
    with Interruptions().caught():  # so that a signal leaves no temporary files
        from nmexp.scaffold.cleaning import Fate
        from nmexp.scaffold.experiment import Request, write_demo, write_experiment
        from nmexp.scaffold.folder import INI
        from nmexp.scaffold.inputs import Layout

        if corpus := _corpus(options):
            request = Request(
                corpus=corpus,
                validation=options.validation or (),
                test=options.test or (),
                monolingual=options.monolingual or (),
                layout=Layout(options.columns, options.languages),
                model=options.model or Request.model,
                keep=frozenset(Fate[kind.upper()] for kind in options.keep or ()),
            )
            print(*write_experiment(options.folder, request), sep="\n")
        else:
            write_demo(options.folder)
    ini = options.folder / INI
    print(f"Wrote {ini}. To train it:\n  nmexp-train {shlex.quote(str(ini))}")


def _corpus(options: Namespace) -> list[Path]:
    """Return the files of the corpus, if the options agree with each other."""
    from nmexp.data.processors.tags import language_rule

    sides = list(filter(None, [options.source, options.target]))
    corpus = [options.corpus] if options.corpus else sides
    sets = [corpus, options.validation or [], options.test or []]
    for is_wrong, cause in [
        (options.corpus and sides, "Give either --corpus, or --source and --target."),
        (
            len(sides) == 1,
            "Give both --source and --target, or else one file of pairs as --corpus.",
        ),
        *(
            (
                getattr(options, name) and not corpus,
                f"--{name} needs --corpus, or --source and --target.",
            )
            for name in NEED_A_CORPUS
        ),
        (
            max(map(len, sets)) > 2,
            "--validation and --test each take a source and a target file, or one file of pairs.",
        ),
        (
            options.columns and 1 not in map(len, sets),
            "--columns chooses the sides in one file of pairs. Give that file as --corpus.",
        ),
        *(
            (not holds, f"--languages: {cause}")
            for _, holds, cause in (language_rule("", each) for each in options.languages or ())
        ),
    ]:
        if is_wrong:
            raise UserError(cause)
    return corpus
