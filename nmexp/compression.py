"""Streams that are compressed with gzip, xz, bzip2 or zstd, or that are a zip of one file."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

from nmexp.errors import UserError

SUFFIXES = (".gz", ".xz", ".bz2", ".zst")
ZIP_MAGIC, TAR_MAGIC, TAR_MAGIC_OFFSET = b"PK\x03\x04", b"ustar", 257
MOST_NAMES_LISTED = 5


@contextmanager
def unpacked(stream: IO[bytes], name: str) -> Iterator[io.BufferedReader]:
    """Yield the content of the stream, whether it is compressed or not."""
    from xopen import xopen

    with ExitStack() as stack:
        source: Any = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
        with _reporting_damage(name):
            if source.peek(len(ZIP_MAGIC)).startswith(ZIP_MAGIC):
                source = stack.enter_context(_only_member(source, name))
            source = stack.enter_context(xopen(source, "rb", threads=0))
        content: io.BufferedReader = io.BufferedReader(_Checked(source, name))
        if content.peek().startswith((TAR_MAGIC + b"\0", TAR_MAGIC + b"  \0"), TAR_MAGIC_OFFSET):
            raise UserError(f"{name} is a tar archive. Unpack it, and name a file from it.")
        yield content


def appending(path: Path, name: Path) -> IO[bytes]:
    """Open `path` for appending, compressed as the suffix of `name` says."""
    from xopen import xopen

    if name.suffix not in SUFFIXES:
        return path.open("ab")
    return xopen(path, "ab", threads=0, format=name.suffix[1:])


def _only_member(stream: IO[bytes], name: str) -> IO[bytes]:
    if not stream.seekable():
        raise UserError(f"{name} is a zip archive, which cannot be read from a pipe. Unpack it.")
    archive = zipfile.ZipFile(stream)
    members = [each for each in archive.namelist() if not _is_clutter(each)]
    if len(members) != 1:
        listed = ", ".join(
            members[:MOST_NAMES_LISTED] + ["..."] * (len(members) > MOST_NAMES_LISTED)
        )
        raise UserError(
            f"{name} is a zip archive of {len(members):,} files ({listed}). Unpack it, and name "
            "a file from it."
        )
    if archive.getinfo(members[0]).flag_bits & 1:
        raise UserError(f"{name} is a zip archive with a password. Unpack it first.")
    return archive.open(members[0])


def _is_clutter(member: str) -> bool:
    """Return whether this is a folder, or one of the hidden files that macOS adds."""
    return member.endswith("/") or PurePath(member).name.startswith(("._", ".DS_Store"))


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:  # Each decompressor has its own classes of error.
        if getattr(error, "errno", None):
            raise
        suffix = PurePath(name).suffix
        rename = f" or, if it is plain text, drop {suffix} from its name" * (suffix in SUFFIXES)
        raise UserError(
            f"{name}: the compressed file is damaged or cut short ({error}). Copy it again{rename}."
        ) from None


class _Checked(io.RawIOBase):
    """Tells a decompressor's errors from those of the code that uses its output."""

    def __init__(self, source: io.BufferedIOBase, name: str) -> None:
        self._source, self._name = source, name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _reporting_damage(self._name):
            # Unlike readinto1, read1 never waits for a pipe while it has bytes to give.
            block = self._source.read1(len(buffer))
        buffer[: len(block)] = block
        return len(block)
