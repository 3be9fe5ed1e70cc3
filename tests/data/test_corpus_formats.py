import lzma

import pytest

from nmexp.data.columns import tsv_reader
from nmexp.data.dataset import Dataset
from nmexp.data.json_lines import JsonLinesReader
from nmexp.data.parallel import BLOCK_LINES
from nmexp.data.segments import SegmentReader
from nmexp.data.tmx import tmx_reader
from nmexp.errors import UserError
from tests.corpora import json_lines, sgml, tmx, tsv

PAIRS = [("Tom & I", "Tom & ich"), ('Say "<b>".', "Sag „<b>“.")]

MEMORY = """<?xml version="1.0" encoding="UTF-16"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="en-US"/><body>
<tu><prop type="x">not text</prop>
  <tuv xml:lang="DE-de"><note>nor this</note><seg>Ein <hi>großer</hi><!-- c --> Hund</seg></tuv>
  <tuv xml:lang="en-US"><seg>A <bpt i="1">&lt;b></bpt>big<ept i="1">&lt;/b></ept>
     dog<ph>{1}</ph></seg></tuv></tu>
<tu><tuv lang="en-GB"><seg>Alone</seg></tuv></tu>
</body></tmx>"""


@pytest.mark.parametrize(
    ("content", "reader", "key", "values"),
    [
        (tsv(PAIRS), "plain_text_reader.tsv_reader", "column", (1, 2)),
        (tmx(PAIRS), "tmx_reader", "language", ("en", "de")),
        (json_lines(PAIRS), "jsonl_reader", "key", ("en", "de")),
        (json_lines(PAIRS, within="translation"), "jsonl_reader", "key", ("en", "de")),
        (json_lines(PAIRS, within="text"), "jsonl_reader", "key", ("text.en", "text.de")),
    ],
    ids=["tsv", "tmx", "flat", "hugging face", "nested"],
)
def test_a_dataset_reads_both_sides_from_one_file(section, write, content, reader, key, values):
    write("pairs.xz", lzma.compress(content.encode()))
    source, target = (f'"{each}"' if isinstance(each, str) else each for each in values)
    data = section(
        f"""
        [data]
        class=dataset.load
        series=["source", "target"]
        data=[("pairs.xz", <left>), ("pairs.xz", <right>)]
        [left]
        class=readers.{reader}
        {key}={source}
        [right]
        extends=<left>
        {key}={target}
        """
    )
    assert list(zip(*data.read().values(), strict=True)) == PAIRS


def test_a_translation_memory_gives_its_text_without_formatting(write):
    path = write("memory.tmx", MEMORY.encode("utf-16"))
    assert list(tmx_reader("en").lines(path)) == ["A big dog", "Alone"]
    assert list(tmx_reader("de").lines(path)) == ["Ein großer Hund", ""]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (tmx(PAIRS, ("fr", "de")), "has no text in en. Name one of its languages: fr, de"),
        (tmx(PAIRS, ("en-US", "en-GB")), "memory:2: en could be en-US or en-GB"),
        (tmx(PAIRS).replace("&lt;", "&"), "memory:3: the file is not well-formed XML"),
        (tmx(PAIRS)[:-20], "memory:3: the file is not well-formed XML"),
        ("<html/>", "has no <tu> elements"),
    ],
    ids=["absent", "ambiguous", "ampersand", "cut", "other"],
)
def test_a_bad_translation_memory_is_refused(write, content, message):
    with pytest.raises(UserError, match=message):
        list(tmx_reader("en").lines(write("memory", content)))


def test_each_json_line_is_one_sentence(write):
    content = '{"id": "a\\r\\n b"}\n\n{"id": null}\n{"translation": {"id": "Ya"}, "id": "7"}\n'
    assert list(JsonLinesReader(key="id").lines(write("a", content))) == ["a b", "", "", "Ya"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"en": "a"', "the line is not a JSON object"),
        ('["a"]', "the line is not a JSON object"),
        ('{"de": "a"}', "there is no key en, only de"),
        ('{"en": ["a"]}', "which is not text"),
        ('{"en": "\\ud83d"}', "half of a surrogate pair"),
    ],
)
def test_a_bad_json_line_is_named(write, line, message):
    with pytest.raises(UserError, match=f"a:2: .*{message}"):
        list(JsonLinesReader(key="en").lines(write("a", f'{{"en": "a"}}\n{line}\n')))


def test_sgml_gives_its_segments(write):
    path = write("a.sgm", sgml({"a": ["AT&T &amp; 1 < 2", ""], "b": ["two\nlines &#228;&copy"]}))
    assert list(SegmentReader().lines(path)) == ["AT&T & 1 < 2", "", "two lines ä&copy"]
    with pytest.raises(UserError, match="a.sgm:4: this <seg> is never closed"):
        list(SegmentReader().lines(write("a.sgm", path.read_text().replace("</seg>", "", 1))))


def test_quoted_dialogue_is_not_taken_for_a_spreadsheets_quotes(write, caplog):
    list(tsv_reader(2).lines(write("table", 'a\t他说"好"。\nb\t"几点了?""十点。"\n')))
    assert not caplog.records


@pytest.mark.parametrize("count", [2, BLOCK_LINES])
def test_blank_lines_at_the_end_of_one_file_change_nothing(write, tmp_path, count):
    for name, end in {"1.en": "\n \n", "1.de": "", "2.en": "", "2.de": "\r\n"}.items():
        write(name, f"\n{name[0]}" * (count - 1) + f"\n{end}")
    texts = [str(tmp_path / "*.en"), str(tmp_path / "*.de")]
    data = Dataset(name="data", series=["en", "de"], data=texts)
    expected = ["", *"1" * (count - 1), "", *"2" * (count - 1)]
    assert data.read() == {"en": expected, "de": expected} and data.count_lines() == 2 * count
    assert list(data.lines("en")) == list(data.lines("de")) == expected
    write("2.de", (tmp_path / "2.de").read_text() + "more\n")
    with pytest.raises(UserError, match=rf"2\.en has {count:,} lines, but \S+ has {count + 2:,}"):
        data.count_lines()
