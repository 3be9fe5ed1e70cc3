import gzip
import json
import random

import pytest
from sacrebleu import BLEU

import nmexp
from nmexp.cli import main
from nmexp.combination.aligners import ALIGNERS
from nmexp.files import read_lines
from nmexp.runtime.translator import n_best_line
from tests.toy import fails, lines_of, succeeds

METHODS = [["--method=mbr"], *([f"--align={name}"] for name in ALIGNERS)]


@pytest.fixture
def files(write):
    def files(prefix, *texts):
        contents = ("".join(f"{line}\n" for line in lines) for lines in texts)
        return [write(f"{prefix}{at}", content) for at, content in enumerate(contents)]

    return files


@pytest.fixture
def combine(capsys):
    def combine(*arguments):
        assert main(["combine", *map(str, arguments)]) == 0
        return capsys.readouterr().out.split("\n")[:-1]

    return combine


@pytest.mark.parametrize("method", METHODS[:2])
def test_tuning_learns_to_trust_one_system_over_two_that_agree(files, combine, method):
    draws = random.Random(0)
    right = [" ".join(draws.sample("abcdefghijklmnop", 8)) for _ in range(60)]
    wrong = [line.replace(line[6], "x") for line in right]
    test, dev = (
        files(n, wrong[s], wrong[s], right[s]) for n, s in [("t", slice(20)), ("d", slice(20, 60))]
    )
    assert combine(*test, *method) == wrong[:20]
    tuning = "--dev", *dev, "--dev-reference", dev[2]
    assert combine(*test, *method, *tuning) == right[:20]


@pytest.mark.parametrize("method", METHODS[:2])
def test_a_language_model_breaks_a_tie(files, combine, capsys, tmp_path, method):
    (text,) = files("lm", ["the dog runs", "the cats run", "a dog runs"] * 5)
    succeeds(capsys, "lm", text, "--output", tmp_path / "lm.arpa", "--order=3")
    systems = files("s", ["the dog run"], ["the dog runs"])
    assert combine(*systems, *method) == ["the dog run"]
    assert combine(*systems, *method, "--lm", tmp_path / "lm.arpa") == ["the dog runs"]


@pytest.mark.parametrize("method", METHODS)
def test_a_thousand_words_in_any_order_are_combined(files, combine, method):
    draws = random.Random(0)
    words = [f"w{draws.randrange(30)}" for _ in range(1000)]
    lines = [" ".join(words), " ".join(words[:300])]
    shuffled = [" ".join(draws.sample(line.split(), len(line.split()))) for line in lines]
    assert combine(*files("s", shuffled, lines, lines), *method) == lines


def test_a_ctc_and_an_autoregressive_system_are_combined(trained, transformer, files, combine):
    sources, references = (lines_of(trained.folder / name) for name in ("test.en", "test.de"))
    lists = [nmexp.load(run).n_best(sources, 3) for run in (trained.run, transformer / "run")]
    output = combine(*files("s", *(map(n_best_line, each) for each in lists)), "--n-best=3")
    alone = [[ranked[0].text for ranked in each] for each in lists]
    scores = [BLEU().corpus_score(lines, [references]).score for lines in (output, *alone)]
    assert scores[0] > min(scores[1:]) and output not in alone


def test_files_as_people_save_them_give_the_same(write, combine):
    text = "Ein Café öffnet.\n\nJa, gut.\n"
    saved = [
        write("a.gz", text),
        write("b", "\ufeff" + text.replace("\n", "\r\n")),
        write("c", text.replace("é", "e\u0301").rstrip()),
    ]
    assert combine(write("other", "x\ny\nz\n"), *saved) == text.splitlines()


def test_bad_input_is_refused_with_its_cause(files, capsys):
    one, two, long, listed = files("s", ["a"], ["a", "b"], ["a " * 10_001], [json.dumps([1])])
    for arguments, message in [
        ((one, two), f"1  {one}\n          2  {two}"),
        ((one, one, "--dev", one, one, "--dev-reference", two), "has 1 lines, but"),
        ((one, long), f"{long}:1: more than 10,000 words"),
        ((listed, "--n-best=2"), f"{listed}:1: expected a line of `nmexp translate --n-best`"),
        ((one, one, "--weights", 1, "nan"), "a number above 0 for each of the 2"),
        ((one, one, "--dev", one, "--dev-reference", one), "a file for each of the 2"),
        ((one,), "at least two"),
    ]:
        assert message in fails(capsys, "combine", *arguments)


def test_nine_real_systems_combined_beat_the_best_of_them(shared, files, combine):
    folder = shared / "data/wmt22-en-de"
    systems = [list(read_lines(path)) for path in sorted(folder.glob("system-*"))]
    reference = gzip.decompress((folder / "reference-A.de.gz").read_bytes()).decode().splitlines()
    odd, even = ([lines[first::2] for lines in systems] for first in (0, 1))
    tuning = "--dev", *files("odd", *odd), "--dev-reference", *files("r", reference[::2])
    bleu = BLEU(references=[reference[1::2]])
    output = combine(*files("even", *even), "--method=mbr", *tuning)
    assert bleu.corpus_score(output, None).score > max(
        bleu.corpus_score(x, None).score for x in even
    )
