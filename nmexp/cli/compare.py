"""Score any systems' translations, and test each against the first."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from nmexp.errors import UserError
from nmexp.files import is_device, why_not_an_output, write_versioned

if TYPE_CHECKING:
    from nmexp.metrics.comparison import Compared
    from nmexp.report.table import Table

FORMAT = 1


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "systems",
        type=Path,
        nargs="+",
        metavar="HYP",
        help="translations, one on each line, plain or compressed; the first file is the baseline",
    )
    parser.add_argument(
        *("-r", "--reference"),
        type=Path,
        action="append",
        required=True,
        metavar="REF",
        help="repeat the option for several references",
    )
    parser.add_argument(
        "--metrics",
        default="BLEU,chrF,TER",
        metavar="NAME,...",
        help="any of BLEU, chrF, chrF++ and TER (default: %(default)s)",
    )
    parser.add_argument(
        "--language",
        default="",
        metavar="CODE",
        help="the target language; zh, ja and ko select sacreBLEU's tokenisers for them",
    )
    parser.add_argument(
        "--tokenize",
        choices=["13a", "intl", "zh", "ja-mecab", "ko-mecab", "char", "none"],
        help="BLEU's tokeniser (default: 13a; zh or char for a script without spaces)",
    )
    parser.add_argument("--lowercase", action="store_true", help="ignore case in BLEU and chrF")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")


def run(options: Namespace) -> None:
    from nmexp.metrics import comparison
    from nmexp.metrics.tokenization import bleu_for
    from nmexp.report.formats import terminal

    paths = [*options.reference, *options.systems]
    if options.json and (cause := why_not_an_output(options.json, paths)):
        raise UserError(f"--json: {cause}")
    texts = comparison.read_parallel(paths, len(options.reference))
    references, systems = texts[: len(options.reference)], texts[len(options.reference) :]
    bleu = bleu_for(texts[0], options.tokenize, options.language, options.lowercase)
    metrics = comparison.metrics_named(options.metrics.replace(" ", "").split(","), bleu)
    if "TER" in metrics:
        comparison.check_lengths_for_ter(paths, texts)
    comparison.warn_of_forms(paths, texts, bleu)
    compared = comparison.compare(systems, references, metrics, bleu)

    stream = sys.stderr if options.json and is_device(options.json) else sys.stdout
    table = _table(options.systems, compared, len(texts[0]))
    print(*terminal(table, styled=stream.isatty()), sep="\n", end="", file=stream)
    if options.json:
        content = asdict(compared)
        named = zip(options.systems, content["systems"], strict=True)
        content["systems"] = [{"file": str(path), **system} for path, system in named]
        about = {"references": list(map(str, options.reference)), "sentences": len(texts[0])}
        write_versioned(options.json, FORMAT, about | content)


def _table(paths: Sequence[Path], compared: "Compared", sentences: int) -> "Table":
    from nmexp.report.table import SIGNIFICANT, Column, Span, Table, p_value_text

    folder = os.path.commonpath([path.absolute().parent for path in paths])
    columns = [Column("system", [str(path.absolute().relative_to(folder)) for path in paths])]
    notes = ["± is half the 95% confidence interval."]
    for metric in compared.signatures:
        found = [system.scores[metric] for system in compared.systems]
        best = (min if metric == "TER" else max)(each.score for each in found)
        scores = [Span(f"{each.score:.2f}", each.score == best) for each in found]
        margins = [Span(f" ± {each.margin:.2f}") for each in found]
        columns.append(Column(metric, list(zip(scores, margins, strict=True))))
        if tests := [p_value_text(each.p_value) for each in found if each.p_value]:
            columns.append(Column("p ", ["", *tests]))
    if len(paths) > 1:
        notes.append(f"p: paired bootstrap test against the first system; * p < {SIGNIFICANT}.")
    columns += [
        Column("length", [f"{system.length_ratio:.3f}" for system in compared.systems]),
        Column("repeats", [f"{system.repeated_tokens:.2f}%" for system in compared.systems]),
    ]
    notes += [
        "length: tokens over the reference's. repeats: tokens equal to the one before; "
        f"{compared.repeated_tokens_of_references:.2f}% in the reference.",
        *(f"{metric}: {signature}" for metric, signature in compared.signatures.items()),
    ]
    return Table.of(f"{sentences:,} sentence{'s' * (sentences > 1)}", columns, 1, notes)
