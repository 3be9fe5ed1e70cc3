import gzip
import io
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmexp.data.text import Reader, as_text
from nmexp.errors import UserError
from nmexp.files import (
    MAX_LINE_CHARACTERS,
    decode_lines,
    read_lines,
    remove_abandoned,
    write_lines,
    written_aside,
)

SEPARATORS = "a\u2028b\u2029c\u0085d\ve\ff\x1cg"


@pytest.mark.parametrize("name", ["text", "text.gz"])
@pytest.mark.parametrize("content", ["a\rb\nc\n", "a\rb\r\nc\r\n", "a\rb\nc"])
def test_case_01_only_a_line_feed_ends_a_line(write, name, content):
    assert list(read_lines(write(name, content))) == ["a\rb", "c"]


def test_case_02_unicode_separators_stay_inside_their_line(write):
    assert list(read_lines(write("text", f"{SEPARATORS}\n"))) == [SEPARATORS]


@given(st.text())
def test_lines_are_counted_as_wc_does(text):
    text = f"first\n{text}"
    lines = list(decode_lines(io.BytesIO(text.encode()), "text"))
    assert len(lines) == text.count("\n") + (text[-1:] not in ("", "\n"))


def test_case_03_byte_order_marks_are_dropped_even_mid_file(write):
    assert list(read_lines(write("text", "\ufeffa\n\ufeffb\n"))) == ["a", "b"]


def test_case_03_utf16_needs_the_readers_encoding_key(write):
    path = write("text", "ä\r\nb\r\n".encode("utf-16"))
    with pytest.raises(UserError, match=r"text:1: .*encoding="):
        list(as_text(str(path)).lines())
    assert list(as_text((str(path), Reader("utf-16"))).lines()) == ["ä", "b"]


def test_case_07_nul_does_not_change_the_count(write):
    assert list(read_lines(write("text", "a\0b\nc\n"))) == ["a\0b", "c"]


@pytest.mark.parametrize("before", [2, 5000])
def test_case_07_a_bad_byte_is_reported_with_its_line(write, before):
    path = write("text", "příliš\n".encode() * before + b"x\xc3\nlast\n")
    with pytest.raises(UserError, match=f"text:{before + 1}: byte 0xc3"):
        list(read_lines(path))


def test_case_07_a_truncated_gzip_file_is_refused(tmp_path):
    (path := tmp_path / "text.gz").write_bytes(gzip.compress(b"line\n" * 100)[:-9])
    with pytest.raises(UserError, match="text.gz: the compressed file is damaged"):
        list(read_lines(path))


def test_a_line_past_the_limit_is_refused(write):
    longest = "a" * MAX_LINE_CHARACTERS
    with pytest.raises(UserError, match="text:2: the line is longer"):
        list(read_lines(write("text", f"{longest}\r\n{longest}a\n")))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(write):
    path = write("text", "old\n")

    def lines():
        yield "new"
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        write_lines(path, lines())
    assert [(each, each.read_text()) for each in path.parent.iterdir()] == [(path, "old\n")]


def test_a_gz_name_is_written_compressed(tmp_path):
    write_lines(tmp_path / "out.gz", ["ä"])
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == "ä\n".encode()


def test_only_what_was_written_aside_a_day_ago_is_removed(tmp_path):
    with written_aside(tmp_path / "live") as live, written_aside(tmp_path / "dead") as dead:
        users = [tmp_path / ".1.notes", tmp_path / "pairs.ids"]
        for path, hours in [(live, 23), (dead, 25), *((path, 25) for path in users)]:
            path.touch()
            os.utime(path, (time.time() - hours * 3600,) * 2)
        remove_abandoned(tmp_path)
        assert set(tmp_path.iterdir()) == {live, *users}
        dead.touch()
