"""Combine any systems' translations into one, on standard output."""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from nmexp.cli.options import positive
from nmexp.errors import UserError

USUAL_ALIGNER = "ter"
MAX_RANKS = 100
LM_SAMPLE_LINES = 2000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "systems",
        type=Path,
        nargs="+",
        metavar="HYP",
        help="each system's translations, plain or compressed; the first wins ties",
    )
    parser.add_argument(
        "--method",
        choices=["mbr", "confusion"],
        default="confusion",
        help="choose a whole sentence, or vote word by word (default: %(default)s)",
    )
    parser.add_argument(
        "--align",
        choices=["wer", "ter", "wra", "ihmm", "incihmm"],
        help=f"how a confusion network is built (default: {USUAL_ALIGNER})",
    )
    parser.add_argument("--weights", type=float, nargs="+", metavar="W", help="one for each HYP")
    parser.add_argument(
        "--n-best",
        type=positive,
        metavar="N",
        help="the files come from `nmexp translate --n-best`; the N best of each line vote",
    )
    parser.add_argument("--lm", type=Path, metavar="FILE", help="an ARPA file or a KenLM binary")
    parser.add_argument("--subwords", type=Path, metavar="MODEL", help="as given to `nmexp lm`")
    parser.add_argument(
        "--dev",
        type=Path,
        nargs="+",
        default=[],
        metavar="HYP",
        help="tune on these translations of a development set, in the same order of systems",
    )
    parser.add_argument(
        "--dev-reference", type=Path, action="append", default=[], metavar="REF", help="repeatable"
    )


def run(options: Namespace) -> None:
    from nmexp.combination.aligners import ALIGNERS
    from nmexp.combination.combiner import Combiner
    from nmexp.combination.files import Outputs
    from nmexp.combination.fluency import Fluency
    from nmexp.data.parallel import has_surplus

    _check(options)
    outputs, fluency = Outputs(options.systems, options.n_best), None
    if options.lm:
        fluency = Fluency(options.lm, options.subwords, outputs.columns[0][:LM_SAMPLE_LINES])
    weights = options.weights or [1.0] * len(options.systems)
    combiner = Combiner(
        [weight / rank for weight in weights for rank in range(1, (options.n_best or 1) + 1)],
        ALIGNERS[options.align or USUAL_ALIGNER] if options.method == "confusion" else None,
        fluency,
    )
    if options.dev:
        dev = Outputs(options.dev, options.n_best)
        rows = list(dev.rows())
        references = Outputs(options.dev_reference, None, len(options.dev_reference)).columns
        if has_surplus([*dev.columns, *references]):
            raise UserError(
                f"{options.dev[0]} has {len(rows):,} lines, but {options.dev_reference[0]} has "
                f"{len(references[0]):,}. Each needs one line for each sentence."
            )
        combiner.tune(rows[: len(references[0])], [each[: len(rows)] for each in references])
    for line in combiner.combine(outputs.rows()):
        print(line)


def _check(options: Namespace) -> None:
    count, weights = len(options.systems), options.weights
    for is_wrong, cause in (
        (count * (options.n_best or 1) < 2, "Give at least two systems' files."),
        ((options.n_best or 1) > MAX_RANKS, f"--n-best can be at most {MAX_RANKS}."),
        (options.align and options.method == "mbr", "--align goes with --method confusion."),
        (options.subwords and not options.lm, "--subwords goes with --lm."),
        (bool(options.dev) != bool(options.dev_reference), "Give both --dev and --dev-reference."),
        (
            len(options.dev) not in (0, count),
            f"--dev needs a file for each of the {count} systems.",
        ),
        (
            weights and not (len(weights) == count and 0 < min(weights) <= sum(weights) < math.inf),
            f"--weights needs a number above 0 for each of the {count} systems.",
        ),
    ):
        if is_wrong:
            raise UserError(cause)
