import csv
import json
import random
from itertools import pairwise

import pytest
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

from nmexp.cli import main
from nmexp.metrics import bootstrap
from nmexp.metrics.quick_ter import QuickTER
from tests.report.records import REFERENCE, WORDS, noisy


@pytest.fixture
def compared(write, tmp_path):
    def compared(systems, references, *options):
        def files(kind, texts):
            return [str(write(f"{kind}{n}.gz", "\n".join(t) + "\n")) for n, t in enumerate(texts)]

        given = [f"--reference={path}" for path in files("ref", references)]
        result = tmp_path / "result.json"
        assert main(["compare", *given, *files("hyp", systems), f"--json={result}", *options]) == 0
        return json.loads(result.read_text())

    return compared


def test_scores_intervals_tests_and_signatures_are_sacrebleus(compared, capsys):
    systems = [noisy(REFERENCE, share) for share in (0.3, 0.31, 0.5)]
    systems[1][3] = ""
    references = [REFERENCE, [line + " an" for line in noisy(REFERENCE, 0.1)]]
    metrics = {"BLEU": BLEU(), "chrF": CHRF(), "TER": TER()}
    named = [(str(number), lines) for number, lines in enumerate(systems)]
    signatures, expected = PairedTest(named, metrics, references, test_type="bs", n_jobs=1)()

    found, printed = compared(systems, references), capsys.readouterr().out
    for ours, theirs in zip(metrics, signatures, strict=True):
        assert found["signatures"][ours] == str(signatures[theirs]) in printed
        for system, result in zip(found["systems"], expected[theirs], strict=True):
            wanted = {"score": result.score, "margin": result.ci, "p_value": result.p_value}
            assert system["scores"][ours] == pytest.approx(wanted, abs=1e-4)
            assert f"{result.score:.2f} ± {result.ci:.2f}" in printed
    assert found["systems"][1]["length_ratio"] == BLEU().corpus_score(systems[1], references).ratio
    words = [line.split() for line in systems[2]]
    repeats = sum(a == b for line in words for a, b in pairwise(line)) / sum(map(len, words))
    assert found["systems"][2]["repeated_tokens"] == pytest.approx(100 * repeats) != 0


def test_a_system_does_not_differ_from_itself(compared):
    found = compared([noisy(REFERENCE, 0.3)] * 2, [REFERENCE], "--metrics=bleu")
    assert found["systems"][1]["scores"]["BLEU"]["p_value"] == 1


def test_tokenised_and_decomposed_text_is_pointed_out(compared, capsys):
    compared([["sch\u00f6n ."] * 10, ["scho\u0308n."] * 10], [["sch\u00f6n."] * 10])
    first, second = capsys.readouterr().err.splitlines()
    assert "hyp0.gz looks tokenised" in first and "hyp1.gz is not in Unicode's form NFC" in second


# In long lines the band of the search hides best paths, and the limit on trials is reached.
@pytest.mark.parametrize(("longest", "count"), [(12, 100), (90, 8)])
def test_quick_ter_is_ter(longest, count):
    choices = random.Random(1)
    pairs = [
        [" ".join(choices.choices(WORDS[:8], k=choices.randint(0, longest))) for _ in "hr"]
        for _ in range(count)
    ]
    for hypothesis, reference in pairs:
        scores = [each.sentence_score(hypothesis, [reference]) for each in (QuickTER(), TER())]
        assert scores[0].num_edits == scores[1].num_edits


def test_several_cores_count_as_one_does(monkeypatch):
    arguments = QuickTER(), [noisy(REFERENCE, 0.3), REFERENCE], [REFERENCE]
    alone = bootstrap.sentence_statistics(*arguments)
    monkeypatch.setattr(bootstrap, "usable_cores", lambda limit: 2)
    assert (bootstrap.sentence_statistics(*arguments) == alone).all()


@pytest.mark.parametrize(
    ("reference", "hypothesis", "options", "settings"),
    [
        ("我今天想去北京看朋友。", "我今天想去上海看朋友。", [], {"tokenize": "zh"}),
        ("今日は友達に会いたいです。", "明日は友達に会いたいです。", [], {"tokenize": "char"}),
        ("a b c 北京 d e", "a b c 北海 d e", ["--language=zh-CN"], {"tokenize": "zh"}),
        ("A b c d e", "a b c d e", ["--lowercase"], {"lowercase": True}),
        ("a b c d e.", "a b c d e .", ["--tokenize=none"], {"tokenize": "none"}),
    ],
)
def test_tokenisers_and_case(compared, reference, hypothesis, options, settings):
    (found,) = compared([[hypothesis]], [[reference]], "--metrics=bleu,ter", *options)["systems"]
    expected = BLEU(**settings).corpus_score([hypothesis], [[reference]]).score
    assert found["scores"]["BLEU"]["score"] == pytest.approx(expected) != 0
    assert found["scores"]["TER"]["score"] < 50


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-r ref short", "2  ref\n          1  short"),
        ("-r empty empty", "empty: the file is empty"),
        ("-r ref missing", "missing: cannot be read"),
        ("-r ref hyp --metrics bleu,chfr", "Did you mean chrF?"),
        ("-r ref hyp --json hyp", "is an input"),
        ("-r ref hyp --json link", "is an input"),
        ("-r ref hyp --json .", ". is a folder"),
        ("-r ref hyp --json ref/out.json", "is a file, not a folder"),
    ],
)
def test_bad_input_is_refused(write, tmp_path, monkeypatch, capsys, arguments, message):
    texts = {"ref": "a\nb\n", "hyp": "a\nc\n", "short": "a\n", "empty": ""}
    paths = [write(name, text) for name, text in texts.items()]
    (tmp_path / "link").symlink_to("ref")
    monkeypatch.chdir(tmp_path)
    assert main(["compare", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in paths] == list(texts.values())


@pytest.mark.parametrize(
    ("references", "systems"),
    [
        ("A", "Online-B"),
        *(pytest.param(each, "*", marks=pytest.mark.slow) for each in ("A", "B", "all")),
    ],
)
def test_the_official_scores_of_wmt22(shared, tmp_path, references, systems):
    folder, result = shared / "data/wmt22-en-de", tmp_path / "result.json"
    with (folder / "official-scores.tsv").open() as table:
        rows = csv.DictReader(table, delimiter="\t")
        official = {(row["system"], row["metric"]): float(row["score"]) for row in rows}
    given = [f"-r{folder}/reference-{each}.de.gz" for each in references.replace("all", "AB")]
    paths = sorted(folder.glob(f"system-{systems}.de.gz"))
    options = ["--metrics=BLEU,chrF", f"--json={result}"]
    assert main(["compare", *given, *map(str, paths), *options]) == 0
    for path, system in zip(paths, json.loads(result.read_text())["systems"], strict=True):
        name = path.name.removeprefix("system-").removesuffix(".de.gz")
        for metric, found in system["scores"].items():
            expected = official[name, f"{metric.lower()}-{references}"]
            assert f"{found['score']:.2f}" == f"{expected:.2f}"
