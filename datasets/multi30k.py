"""Fetch Multi30k: image captions in English, German and Czech, for research and education.

Writes train, val and test2016 in .en.gz, .de.gz and .cs.gz, and mono.de.gz for a language model.
"""

import argparse
import gzip
import http.client
import os
import sys
import urllib.request
import zlib
from pathlib import Path

REPOSITORY = "https://raw.githubusercontent.com/multi30k/dataset/master"
TIMEOUT_SECONDS = 60

LANGUAGES = ("en", "de", "cs")
TRAINING_IMAGES = 29_000
# Our name for a split, the repository's name, and its lines.
SPLITS = (
    ("train", "train", TRAINING_IMAGES),
    ("val", "val", 1_014),
    ("test2016", "test_2016_flickr", 1_000),
)
# Five more German captions of each training image, written without seeing the English.
CAPTIONS = [f"data/task2/raw/train.{number}.de.gz" for number in range(1, 6)]


class FetchError(Exception):
    """A failure that is reported without a traceback."""


def fetch_all(directory: Path, mirror: str) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for name, remote_name, count in SPLITS:
        for language in LANGUAGES:
            if is_missing(path := directory / f"{name}.{language}.gz"):
                url = f"{mirror}/data/task1/raw/{remote_name}.{language}.gz"
                write(path, download(url, count))
    if is_missing(path := directory / "mono.de.gz"):
        parts = [download(f"{mirror}/{part}", TRAINING_IMAGES) for part in CAPTIONS]
        # These lines are aligned with nothing, so blank ones can go.
        write(path, [line for part in parts for line in part if line.strip()])


def is_missing(path: Path) -> bool:
    if path.exists():
        print(f"{path}: already there")
    return not path.exists()


def download(url: str, count: int) -> list[bytes]:
    """The `count` lines of a gzip file. Blank lines after them are dropped."""
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            packed = response.read()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise FetchError(
            f"{url}: cannot be fetched ({error}). Check the connection, or give another copy of "
            "the repository with --mirror URL. Files already fetched are kept."
        ) from None
    try:
        lines = gzip.decompress(packed).removesuffix(b"\n").split(b"\n")
    except (OSError, EOFError, zlib.error) as error:
        raise FetchError(
            f"{url}: not a whole gzip file ({error}). Try again, or use another --mirror."
        ) from None
    if len(lines) < count or any(line.strip() for line in lines[count:]):
        raise FetchError(
            f"{url}: has {len(lines):,} lines, but Multi30k has {count:,}. Use another --mirror."
        )
    return lines[:count]


def write(path: Path, lines: list[bytes]) -> None:
    """Write aside, then rename, so that a file that exists is whole."""
    aside = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        aside.write_bytes(gzip.compress(b"\n".join(lines) + b"\n", compresslevel=6, mtime=0))
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)
    print(f"{path}: {len(lines):,} lines")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, metavar="DIR", help="where to put the files")
    parser.add_argument(
        "--mirror",
        default=REPOSITORY,
        metavar="URL",
        help="the root of a copy of github.com/multi30k/dataset (default: %(default)s)",
    )
    arguments = parser.parse_args()
    try:
        fetch_all(arguments.directory, arguments.mirror.rstrip("/"))
    except FetchError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{arguments.directory}: cannot be written: {error.strerror}.")


if __name__ == "__main__":
    main()
