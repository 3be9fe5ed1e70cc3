"""Files as people save them give what a clean one does, or a message with the cause."""

import csv
import io
from contextlib import suppress
from unicodedata import normalize

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nmexp.combination.files import Outputs
from nmexp.data.alignments import parse_links
from nmexp.data.columns import csv_reader, tsv_reader
from nmexp.data.derived import DerivedFiles
from nmexp.data.processors.bpe import BPEPreprocessor
from nmexp.data.word_lists import NematusWordList, T2TWordList, WordListFile
from nmexp.errors import UserError
from nmexp.files import read_lines
from nmexp.server.requests import parse_request
from tests.toy import fails

TEXT = "Grüße, Welt\nYes\n"
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "doubled cr": lambda text: text.replace("\n", "\r\r\n"),
    "two marks": lambda text: f"\ufeff\ufeff{text}",
    "no last end": str.rstrip,
}
rewrites_one_file = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def words(path, **keys):
    return WordListFile(name="words", path=str(path), **keys).words()


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_marks_and_line_ends_change_nothing(write, save):
    assert list(read_lines(write("text", save(TEXT)))) == TEXT.splitlines()
    assert list(tsv_reader(2).lines(write("table", save("a\tb\nc\td\n")))) == ["b", "d"]
    assert words(write("list", save("Word\tCount\nfür\t3\nder\t2\n"))) == ["für", "der"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT.replace("\n", "\r").encode(), "end in CR alone"),
        ("A dog.\r\nYes\r\n".encode("utf-16-le"), "as UTF-16 does"),
        ("A dog.\r\nYes\r\n".encode("utf-16-be"), "as UTF-16 does"),
        ("Привет мир\nПока\n".encode("utf-16-le"), "as UTF-16 does"),
        (b"A dog.\rA cat.\rA man.\n", "end in CR alone"),
        (TEXT.encode("cp1252"), "0xfc is not valid utf-8"),
    ],
)
def test_what_would_be_misread_is_refused(write, content, cause):
    with pytest.raises(UserError, match=f"text:1: .*{cause}"):
        list(read_lines(write("text", content)))


def test_a_table_may_have_a_header_blank_rows_and_stray_spaces(write):
    path = write("table", 'en,de\nHi, Hallo \n\n"Yes, please","Ja, bitte" \nNo,Nein,\n\n')
    found = csv_reader(2, contains_header=True).lines(path)
    assert list(found) == ["Hallo", "", "Ja, bitte", "Nein", ""]


def test_a_row_whose_columns_have_shifted_is_refused(write):
    with pytest.raises(UserError, match="table:2: the row has 3 cells, but line 1 has 2"):
        list(csv_reader(2).lines(write("table", "Hi,Hallo\nYes, please,Ja bitte\n")))


def test_the_header_sets_the_width_and_a_tab_too_many_is_a_warning(write, caplog):
    path = write("table", "\nen\tde\na\tb\tnote\nc\td\t \n")
    assert list(tsv_reader(2, contains_header=True).lines(path)) == ["b", "d"]
    assert "table:3" in caplog.text and len(caplog.records) == 1


def test_a_spreadsheets_quotes_in_a_tab_separated_file_are_pointed_out(write, caplog):
    list(tsv_reader(2).lines(write("table", 'a\t"Er sagt ""ja""."\n')))
    assert "quotechar" in caplog.text


@rewrites_one_file
@given(st.lists(st.tuples(*[st.text('aé,";\t', min_size=1)] * 2), min_size=1))
def test_any_table_that_the_csv_module_writes_is_read_back(write, rows):
    csv.writer(stream := io.StringIO()).writerows(rows)
    assert list(csv_reader(2).lines(write("table", stream.getvalue()))) == [b for _, b in rows]


def test_word_lists_as_people_make_them(write, caplog):
    assert words(write("list", '\nword\tcount\nder \t5\n für\t3\n""""\t1\n')) == ["der", "für", '"']
    assert (
        words(write("list", "der 5\nfür 3\n")) == ["für"] and "contains_header=False" in caplog.text
    )
    for content, cause in [
        ("W;N\nder;5\nfür;3\n", "Use tabs"),
        ("\n  9 a\n  5 der\n  3 für\n", "words first"),
    ]:
        with pytest.raises(UserError, match=cause):
            words(write("list", content))


@pytest.mark.parametrize("listed", ["NFC", "NFD"])
def test_a_word_is_known_however_its_accents_are_stored(write, tmp_path, listed):
    path = write("list", normalize(listed, "Word\nfür\n"))
    vocabulary = WordListFile(name="words", path=str(path)).open(DerivedFiles(tmp_path))
    assert vocabulary.encode(["für fu\u0308r für\u00a0 fur"]) == [[4, 4, 4, 3]]


def test_ter_refuses_a_line_that_would_fill_the_memory(write, capsys):
    path = write("text", "a\n" + "b " * 30_000)
    assert "text:2: TER takes lines of at most" in fails(capsys, "compare", path, "-r", path)


PIECES = [*'a é1-,;\t\r\n"{}[]:#\0', '"text"', '"source"', "\\ud800", "#version: 0.2", "</w>"]


@rewrites_one_file
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join).map(str.encode) | st.binary())
def test_no_content_makes_a_parser_crash(write, content):
    path = write("file", content)
    for parse in (
        lambda: list(csv_reader(2).lines(path)),
        lambda: list(tsv_reader(1).lines(path)),
        lambda: list(Outputs([path], 2).rows()),
        lambda: BPEPreprocessor(merge_file=str(path))(["a"]),
        lambda: parse_request(content, ["source"]),
        *(
            k(name="words", path=str(path)).words
            for k in (WordListFile, T2TWordList, NematusWordList)
        ),
    ):
        with suppress(UserError):
            assert parse() is not None
    with suppress(ValueError):
        assert all(max(link) < 2 for link in parse_links(content.decode("latin-1"), 2, 2))
