"""How the time and memory of `nmexp init` fare as the corpus grows."""

import argparse
import json
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from xml.sax.saxutils import escape

from benchmarks.base_size import command
from benchmarks.budgets import seconds_and_megabytes
from benchmarks.stored_output import lines_of
from nmexp.files import write_lines

LANGUAGES = ("en", "de")
UNIT = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv></tu>'


def sentences(data: Path, language: str, count: int) -> Iterator[str]:
    """A caption joined to one of Tatoeba's sentences gives millions of different lines."""
    first, second = (lines_of(data, f"{n}.{language}") for n in ("multi30k/train", "news/tatoeba"))
    first = [line.replace("\t", " ") for line in first]
    for at in range(count):
        yield f"{first[at % len(first)]} {second[at % (len(second) - 1)]}"


def write_corpus(data: Path, count: int, form: str, folder: Path) -> list[object]:
    """Return the options that name it."""
    sides = [sentences(data, language, count) for language in LANGUAGES]
    if form == "files":
        for language, lines in zip(LANGUAGES, sides, strict=True):
            write_lines(folder / language, lines)
        return ["--source", folder / "en", "--target", folder / "de"]
    pairs = zip(*sides, strict=True)
    if form == "tmx":
        units = (UNIT.format(*map(escape, pair)) for pair in pairs)
        lines = chain(["<tmx><body>"], units, ["</body></tmx>"])
    elif form == "jsonl":
        lines = (json.dumps({"translation": {"en": en, "de": de}}) for en, de in pairs)
    else:
        lines = map("\t".join, pairs)
    write_lines(path := folder / f"pairs.{form}.zst", lines)
    return ["--corpus", path]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with multi30k/ and news/")
    parser.add_argument("--form", choices=["files", "tsv", "jsonl", "tmx"], default="files")
    parser.add_argument("--pairs", type=int, nargs="+", default=[500_000, 5_000_000])
    options = parser.parse_args()
    print("| Pairs | Time | Peak memory |\n|---|---|---|")
    for count in options.pairs:
        with tempfile.TemporaryDirectory() as folder:
            corpus = write_corpus(options.data, count, options.form, Path(folder))
            seconds, megabytes = seconds_and_megabytes(command("init", f"{folder}/new", *corpus))
        print(f"| {count:,} | {seconds:.0f} s | {megabytes:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
