import json

import pytest

from nmexp.cli import main
from tests.corpora import invented_pairs, sgml, text
from tests.toy import fails, succeeds

REFERENCE = [target for _, target in invented_pairs(8)]
SYSTEM = [f"{line.rpartition(' ')[0]} & so" for line in REFERENCE]


def wmt_xml(**versions):
    """`versions` has the sentences of each element, with its translator or system after a _."""
    parts = []
    for name, lines in versions.items():
        role, _, author = name.partition("_")
        key = {"src": "x", "ref": "translator", "hyp": "system"}[role]
        segments = "".join(f'<seg id="{at}">{each}</seg>' for at, each in enumerate(lines, 1))
        parts.append(f'<{role} lang="de" {key}="{author}"><p>{segments}</p></{role}>')
    body = "".join(parts).replace("&", "&amp;")
    return f'<?xml version="1.0"?>\n<dataset id="t"><doc id="a">{body}</doc></dataset>'


@pytest.fixture
def scores(capsys, tmp_path):
    def scores(reference, system):
        succeeds(capsys, "compare", "-r", reference, system, "--json", tmp_path / "out.json")
        stored = json.loads((tmp_path / "out.json").read_text())
        return stored["sentences"], stored["systems"][0]["scores"]

    return scores


@pytest.fixture
def plain(scores, write):
    return scores(write("reference", text(REFERENCE)), write("system", text(SYSTEM)))


def test_the_segments_of_sgml_files_are_scored_in_any_order_of_documents(scores, plain, write):
    reference = write("ref.sgm", sgml({"a": REFERENCE[:4], "b": REFERENCE[4:]}))
    system = write("hyp.sgm.gz", sgml({"b": SYSTEM[4:], "a": SYSTEM[:4]}, "tstset"))
    assert scores(reference, system) == scores(reference, write("hyp", text(SYSTEM))) == plain


def test_a_missing_segment_is_named(capsys, write):
    reference, system = write("r", sgml({"a": REFERENCE})), write("s", sgml({"a": SYSTEM[:-1]}))
    assert "lacks segment 8 of the document a" in fails(capsys, "compare", "-r", reference, system)


def test_wmt_xml_gives_the_text_of_each_role_or_name(scores, plain, write, capsys):
    path = write("one.xml", wmt_xml(src=["x"] * 8, ref_A=REFERENCE, hyp_mine=SYSTEM))
    assert scores(path, path) == plain
    path = write("two.xml", wmt_xml(src=["x"] * 8, ref_A=SYSTEM, ref_B=REFERENCE, hyp_mine=SYSTEM))
    assert "holds these texts: src, A, B, mine" in fails(capsys, "compare", "-r", path, path)
    assert scores(f"{path}#B", path) == plain


def test_plain_sentences_keep_their_markup(scores, write):
    path = write("marked", text(["<doc> is a tag.", "So is <b>."]))
    assert scores(path, path)[0] == 2


def test_blank_lines_at_the_end_of_one_file_change_no_score(scores, plain, write):
    reference, system = write("r", text(REFERENCE)), write("s", text(SYSTEM))
    assert scores(write("r2", text([*REFERENCE, "", " "])), system) == plain
    assert scores(reference, write("s2", text([*SYSTEM, ""]))) == plain


def test_combining_reads_segments_and_ignores_blank_lines_at_the_end(write, capsys):
    first = write("a.sgm", sgml({"a": SYSTEM}, "tstset"))
    second, reference = write("b", text([*SYSTEM, ""])), write("r", text([*REFERENCE, "", ""]))
    tuning = "--dev", first, second, "--dev-reference", reference
    assert main(list(map(str, ["combine", first, second, *tuning]))) == 0
    assert capsys.readouterr().out == text(SYSTEM)
