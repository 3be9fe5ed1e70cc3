"""Reading lines and writing files, the same way everywhere."""

import codecs
import io
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any

from nmexp.compression import appending, unpacked
from nmexp.errors import UserError

MAX_LINE_CHARACTERS = 1_000_000
BLOCK_BYTES = 1 << 16
ABANDONED_AFTER_SECONDS = 24 * 3600
SAVE_AS_UTF8 = "Save it as UTF-8."


def user_path(name: str | os.PathLike[str]) -> Path:
    """With `~` expanded where it names a home; `Path.expanduser` raises where it does not."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def why_unwritable(path: Path) -> str | None:
    """What would stop `path` from being created along with its folders."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir():
        return f"{folder} is a file, not a folder."
    return None if os.access(folder, os.W_OK | os.X_OK) else f"{folder} is not writable."


def why_not_an_output(path: Path, inputs: Iterable[Path]) -> str | None:
    if is_device(path):
        return None
    if path.is_dir():
        return f"{path} is a folder; name a file."
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        return f"{path} is an input, and would be overwritten. Choose another name."
    return (cause := why_unwritable(path)) and f"{path} cannot be written: {cause}"


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """Open a plain or compressed file for reading."""
    try:
        with path.open("rb") as stream, unpacked(stream, str(path)) as content:
            yield content
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {error.strerror}.") from None


def read_lines(
    path: Path, encoding: str = "utf-8", remedy: str = SAVE_AS_UTF8, *, any_ends: bool = False
) -> Iterator[str]:
    """Return the lines of a plain or compressed file. `remedy` ends the error for bad bytes."""
    return chain.from_iterable(_blocks(open_bytes(path), str(path), encoding, remedy, any_ends))


def decode_lines(stream: IO[bytes], name: str) -> Iterator[str]:
    """Return the lines of a plain or compressed UTF-8 stream, each as soon as it arrives."""
    return chain.from_iterable(_blocks(unpacked(stream, name), name, "utf-8", SAVE_AS_UTF8, False))


def _blocks(
    opened: AbstractContextManager[io.BufferedReader],
    name: str,
    encoding: str,
    remedy: str,
    any_ends: bool,
) -> Iterator[list[str]]:
    """Only LF ends a line, as for `wc -l`, unless `any_ends`. Byte order marks are dropped."""
    decoder: Any = codecs.getincrementaldecoder(encoding)()
    if any_ends:
        decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
    count, rest, is_over = 0, "", False
    with opened as stream:
        while not is_over:
            is_over = not (block := stream.read1(BLOCK_BYTES))
            try:
                text = rest + decoder.decode(block, is_over)
            except UnicodeError as error:
                raise _undecodable(error, name, count + 1, encoding, remedy) from None
            *lines, rest = text.split("\n")
            if rest and (is_over or len(rest) > MAX_LINE_CHARACTERS + 1):
                lines.append(rest)
            if lines and not count:
                _check_first_line("".join(text.partition("\n")[:2]), name, remedy)
            if "\r" in text or "\ufeff" in text:
                # Concatenated files have byte order marks in the middle.
                lines = [line.rstrip("\r").lstrip("\ufeff") for line in lines]
            # A block is far shorter than the limit, so only its first line can exceed it.
            if len(rest) > MAX_LINE_CHARACTERS + 1 or lines and len(lines[0]) > MAX_LINE_CHARACTERS:
                raise UserError(
                    f"{name}:{count + 1}: the line is longer than {MAX_LINE_CHARACTERS:,} "
                    "characters. Put one sentence on each line, ended by LF."
                )
            count += len(lines)
            yield lines


def _undecodable(
    error: UnicodeError, name: str, line: int, encoding: str, remedy: str
) -> UserError:
    if not isinstance(error, UnicodeDecodeError):
        return UserError(f"{name}:{line}: not valid {encoding} ({error}). {remedy}")
    line += error.object.count(b"\n", 0, error.start)
    byte = error.object[error.start]
    return UserError(f"{name}:{line}: byte 0x{byte:02x} is not valid {encoding}. {remedy}")


def _check_first_line(line: str, name: str, remedy: str) -> None:
    """Two ways of saving a file that decode without an error, and give nonsense."""
    if sum(character < "\t" for character in line) > max(len(line) / 3, 1):
        raise UserError(f"{name}:1: it is full of control characters, as UTF-16 does. {remedy}")
    # One stray CR is part of its line, as it is for `wc -l`.
    if line.rstrip("\r\n").count("\r") > line.endswith("\n"):
        raise UserError(f"{name}:1: its lines end in CR alone. Save it with LF or CRLF line ends.")


def is_device(path: Path) -> bool:
    """/dev/stdout and its kind, which are written in place and can be read only once."""
    in_dev = path.is_relative_to("/dev") and not path.is_relative_to("/dev/shm")
    return in_dev or path.is_fifo()


@contextmanager
def written_aside(path: Path) -> Iterator[Path]:
    """Yield a temporary name that becomes `path` only if the block succeeds."""
    if is_device(path):
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    # Hosts that share a folder may have equal process numbers.
    aside = path.with_name(f".{os.getpid()}-{os.urandom(4).hex()}.{path.name}")
    try:
        yield aside
        with aside.open("rb") as written:
            os.fsync(written.fileno())
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def remove_abandoned(folder: Path) -> None:
    """What killed processes had written aside. Only age tells, as a writer may be on any host."""
    for path in folder.glob(f".[0-9]*-{'[0-9a-f]' * 8}.*"):
        with suppress(OSError):  # It has just been finished, or is another user's.
            if time.time() - path.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                path.unlink()


@contextmanager
def writing_text(path: Path, encoding: str, errors: str = "strict") -> Iterator[IO[str]]:
    """The file appears whole or not at all, compressed if its name ends in .gz, .xz or the like."""
    with (
        written_aside(path) as aside,
        # Appending spares a redirected /dev/stdout.
        io.TextIOWrapper(appending(aside, path), encoding, errors, newline="\n") as out,
    ):
        yield out


def write_lines(path: Path, lines: Iterable[str]) -> None:
    # Escapes are bytes of the command line.
    with writing_text(path, "utf-8", "surrogateescape") as out:
        out.writelines(f"{line}\n" for line in lines)


def write_versioned(path: Path, version: int, content: Mapping[str, Any]) -> None:
    write_lines(path, [json.dumps({"format": version, **content}, indent=1, ensure_ascii=False)])


def read_versioned(path: Path, version: int) -> dict[str, Any]:
    """A JSON object that `write_versioned` wrote."""
    return parse_versioned("\n".join(read_lines(path)), path, version)


def parse_versioned(text: str, path: Path, version: int) -> dict[str, Any]:
    try:
        content = json.loads(text)
        found = content["format"]
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path}: the file is damaged. Restore it from a copy.") from None
    if found not in range(1, version + 1):
        raise UserError(
            f"{path}: has format {found}, but this nmexp reads up to {version}. Upgrade nmexp."
        )
    return dict(content)
