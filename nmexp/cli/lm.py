"""Estimate a Kneser-Ney language model, as KenLM's lmplz would."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from nmexp.errors import UserError
from nmexp.lm.budget import DEFAULT_MEMORY


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", help="plain or compressed files of sentences")
    parser.add_argument("--output", type=Path, required=True, metavar="FILE.arpa")
    parser.add_argument("--order", type=int, default=5, help="(default: 5)")
    parser.add_argument(
        "--prune",
        type=int,
        nargs="+",
        default=[],
        metavar="COUNT",
        help="for each order, leave out n-grams seen at most this often, such as 0 0 1",
    )
    parser.add_argument(
        "--subwords",
        type=Path,
        metavar="MODEL",
        help="segment raw text with this SentencePiece model; otherwise spaces separate tokens",
    )
    parser.add_argument(
        "--memory",
        default=DEFAULT_MEMORY,
        metavar="SIZE",
        help="the most memory to use, such as 500M (default: %(default)s)",
    )
    parser.add_argument(
        "--temp-dir",
        type=Path,
        metavar="FOLDER",
        help="where temporary files go (default: beside the output)",
    )


def run(options: Namespace) -> None:
    from nmexp.data.text import Text
    from nmexp.data.vocabulary import Subwords, split_words
    from nmexp.files import read_lines, why_not_an_output
    from nmexp.lm.estimate import estimate

    paths = Text(tuple(options.text)).paths()
    inputs = [*paths, *filter(None, [options.subwords])]
    if cause := why_not_an_output(options.output, inputs):
        raise UserError(cause)
    lines = (line for path in paths for line in read_lines(path))
    sentences = (
        Subwords(options.subwords).segment(lines) if options.subwords else map(split_words, lines)
    )
    estimate(
        sentences,
        options.output,
        order=options.order,
        prune=options.prune,
        memory=options.memory,
        temp_dir=options.temp_dir,
    )
