"""The text layer through each interface, with really trained models."""

import json
import re
from pathlib import Path

import pytest

import nmexp
from tests.toy import command, fails, lines_of, succeeds


@pytest.fixture(scope="module")
def sentences(trained):
    return lines_of(trained.folder / "test.en")


@pytest.fixture(scope="module", params=["ctc", "transformer"])
def run(request, trained, transformer):
    return trained.run if request.param == "ctc" else transformer / "run"


@pytest.fixture(scope="module", params=["run", "export"])
def translator(request, run, tmp_path_factory):
    if request.param == "run":
        return nmexp.load(run)
    export = tmp_path_factory.mktemp("export")
    assert command("export", run, export).returncode == 0
    return nmexp.load(export)


def test_sentences_on_one_line_are_translated_as_if_alone(translator, sentences):
    assert translator.translate([" ".join(sentences)]) == [
        " ".join(translator.translate(sentences))
    ]


def test_a_tag_and_a_link_find_a_nouns_translation(translator, sentences):
    nouns = {"singer": "Sänger", "friend": "Freund", "sofa": "Sofa", "girl": "Mädchen"}
    nouns |= {"woman": "Frau", "guest": "Gast", "book": "Buch", "child": "Kind", "table": "Tisch"}
    pattern = re.compile(rf"\b({'|'.join(nouns)})\b")
    tagged = [pattern.sub(r"<b>\1</b>", line, 1) for line in filter(pattern.search, sentences)]
    landed, linked = [], []
    for line, aligned in zip(tagged, translator.align(tagged), strict=True):
        noun = re.search("<b>(.*)</b>", line)[1]
        if words := [word for word in aligned.words if word.text.startswith(nouns[noun])]:
            landed.append(nouns[noun] in re.search("<b>(.*)</b>", aligned.text)[1])
            linked.append(words[0].source == noun and 0 < words[0].confidence <= 1)
    assert len(landed) >= 10 and min(sum(landed), sum(linked)) >= 0.75 * len(landed)


def test_the_command_takes_a_glossary_and_prints_words(run, write):
    terms = write("terms.tsv", "dog\tKöter\n")
    done = command("translate", run, "--glossary", terms, "--words", stdin=b"The dog sees {x}.\n\n")
    first, second = map(json.loads, done.stdout.splitlines())
    links = {word["text"]: word["source"] for word in first["words"]}
    assert (links["Köter"], links["{x}"], second) == ("dog", "{x}", {"text": "", "words": []})


def test_a_runners_glossary_serves_datasets_runs_and_exports(copied, capsys):
    Path("terms.tsv").write_text("friend\tKöter\n", "utf-8")
    succeeds(capsys, "train", "toy.ini", "-s", "beam.glossary=terms.tsv")
    Path("terms.tsv").unlink()
    succeeds(capsys, "export", "run", "exported")
    sources, scored = lines_of("test.en"), lines_of("run/test.beam")
    wanted = [len(re.findall(r"\bfriend\b", line)) for line in sources]
    assert [line.count("Köter") for line in scored] == wanted and any(wanted)
    assert (
        nmexp.load("run").translate(sources) == nmexp.load("exported").translate(sources) == scored
    )


def test_a_runner_can_switch_the_layer_off(copied, capsys):
    succeeds(capsys, "train", "toy.ini", "-s", "beam.text_layer=False")
    succeeds(capsys, "export", "run", "exported")
    assert nmexp.load("run", "greedy").translate(["The dog 🐕"])[0].endswith("🐕")
    for folder in ("run", "exported"):
        assert "🐕" not in nmexp.load(folder).translate(["The dog 🐕"])[0]
    with pytest.raises(nmexp.UserError, match="needs the text layer"):
        nmexp.load("run", glossary={"dog": "Köter"})


def test_a_faulty_glossary_stops_a_run_before_it_trains(untrained, capsys):
    Path("terms.tsv").write_text("dog\n", "utf-8")
    assert "terms.tsv:1:" in fails(capsys, "train", "toy.ini", "-s", "beam.glossary=terms.tsv")
    assert not list(Path("run").glob("variables*"))


def test_languages_must_be_two_codes(untrained, capsys):
    assert "languages" in fails(capsys, "check", "toy.ini", "-s", 'languages=["en"]')
