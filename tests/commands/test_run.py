import json
import shutil
from pathlib import Path

import pytest

import nmexp
from nmexp.errors import UserError
from nmexp.metrics.evaluators import BLEU
from tests.commands.test_train import scores_of
from tests.toy import DATASETS, command, fails, lines_of, succeeds

RUN = "run", "toy.ini", "datasets.ini"


def test_run_reproduces_trainings_scores_without_its_data(trained, copied, capsys):
    for path in [*copied.glob("train.*"), *copied.glob("val.*")]:
        path.unlink()
    log = succeeds(capsys, *RUN, "--json", "scores.json")
    assert json.loads(Path("scores.json").read_text()) == [scores_of(trained)]
    assert lines_of("again.beam") == lines_of("run/test.beam")
    assert "Tuning" not in log and "Converting" not in log


def test_editing_only_the_runners_section_switches_to_beam_search(copied, capsys):
    keys = 'class=runners.CTCBeamSearchRunner\nlanguage_model=<lm>\nbackend="int8"'
    ini = Path("toy.ini")
    ini.write_text(ini.read_text().replace('backend="tensorflow"', keys))
    succeeds(capsys, *RUN)
    assert lines_of("again.greedy") == lines_of("run/test.beam") != lines_of("run/test.greedy")


@pytest.mark.parametrize(
    "setting",
    [
        "beam.beam_size=3",
        "beam.features=[search.MeanLanguageModel, search.BlankRatio, search.TrailingBlanks]",
        "beam.tuner=search.RandomSearch",
        "beam.tuner=search.GridSearch",
        "beam.divide_by_frames=True",
        "lm.order=4",
    ],
)
def test_weights_are_tuned_again_once_when_they_no_longer_match(copied, capsys, setting):
    arguments = *RUN, "-s", setting, "-s", "greedy.backend=int8"
    assert "Tuning" in succeeds(capsys, *arguments)
    assert "Tuning" not in succeeds(capsys, *arguments)


def test_another_checkpoint_gets_its_own_weights(copied, capsys, write):
    other = "0" if lines_of("run/variables.data.best") != ["variables.data.0"] else "1"
    write(
        "datasets.ini", DATASETS.replace("]\n", f']\nvariables=["run/variables.data.{other}"]\n', 1)
    )
    log = succeeds(capsys, *RUN)
    assert "Converting" in log and "Tuning" in log


def test_a_users_feature_steers_the_search_and_is_tuned_again_when_edited(copied, write):
    code = """from nmexp.search import Feature
class Stops(Feature):
    def value(self, prefix):
        return float(prefix.pieces.count("."))
"""
    write("mine.py", code)
    settings = "-s", "beam.features=[mine.Stops]", "-s", "greedy.backend=int8"
    assert command(*RUN, *settings, "-s", "beam.weights=[-100]").returncode == 0
    assert "." in Path("run/test.beam").read_text() and "." not in Path("again.beam").read_text()
    assert b"Tuning" in command(*RUN, *settings).stderr
    write("mine.py", code.replace('"."', '","'))
    assert b"Tuning" in command(*RUN, *settings).stderr


def test_the_lm_command_makes_the_model_that_the_section_does(copied, capsys):
    (subwords,), (made,) = Path().glob("run/derived/*.model"), Path().glob("run/derived/*.arpa")
    keys = "--order", "3", "--prune", "0", "0", "1", "--subwords", subwords
    succeeds(capsys, "lm", "train.de", *keys, "--output", "own.arpa")
    assert Path("own.arpa").read_bytes() == made.read_bytes()
    outputs = []
    for model in ("own.arpa", "<lm>"):
        succeeds(capsys, *RUN, "-s", f"beam.language_model={model}", "-s", "beam.weights=[1, 2]")
        outputs.append(lines_of("again.beam"))
    assert outputs[0] == outputs[1]


def test_n_best_lists_are_ranked_and_start_with_the_output(copied, capsys):
    succeeds(capsys, *RUN, "-s", "beam.n_best=3", "-s", "beam.weights=[0.5, 2]")
    for line, best in zip(lines_of("again.nbest"), lines_of("again.beam"), strict=True):
        ranked = json.loads(line)
        assert ranked[0]["text"] == best and len(ranked) == 3
        assert ranked == sorted(ranked, key=lambda each: -each["score"])
        ctc, lm, count = ranked[1]["features"].values()
        assert ranked[1]["score"] == pytest.approx(ctc + 0.5 * lm + 2 * count, abs=1e-3)


def test_a_moved_run_translates_from_anywhere(trained, tmp_path, monkeypatch, capsys):
    shutil.copytree(trained.run, tmp_path / "moved")
    for name in ("test.en", "test.de", "datasets.ini"):
        shutil.copy(trained.folder / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    assert nmexp.load("moved").translate(lines_of("test.en")) == lines_of("moved/test.beam")
    succeeds(capsys, "run", "moved/experiment.ini", "datasets.ini", "-s", "beam.beam_size=4")
    assert lines_of("again.greedy") == lines_of("moved/test.greedy")


def test_a_changed_model_is_refused_even_if_its_shapes_agree(copied, capsys):
    assert "[encoder] n_heads was 2, and is now 4" in fails(capsys, *RUN, "-s", "encoder.n_heads=4")


def test_a_damaged_checkpoint_is_named(copied):
    for path in Path("run").glob("variables.data.[01a]*"):
        path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(UserError, match=r"variables\.data\.\w+: not a whole nmexp checkpoint"):
        nmexp.load("run")


def test_an_output_may_not_replace_an_input(copied, capsys, write):
    write("datasets.ini", DATASETS.replace("again.beam", "./test.de"))
    assert "datasets.ini:8: [test] outputs: test.de is an input" in fails(capsys, *RUN)
    write("datasets.ini", DATASETS)
    assert "--json: test.de is an input" in fails(capsys, *RUN, "--json", "test.de")


def test_a_plain_runner_takes_a_beam_width_and_a_postprocessor(copied, capsys, write):
    write("shouting.py", "def shout(lines):\n    return [[w.upper() for w in x] for x in lines]")
    settings = ["greedy.backend=int8", "decoder.beam_width=10", "beam.weights=[0, 0]"]
    settings.append("greedy.postprocess=shouting.shout")
    succeeds(capsys, *RUN, *(f"--set={each}" for each in settings))
    assert lines_of("again.greedy") == [line.upper() for line in lines_of("again.beam")]


def test_a_variable_that_neither_file_uses_is_refused(copied, capsys):
    assert "-v dta: neither file" in fails(capsys, *RUN, "-v", "dta=x")


def test_case_39_references_are_scored_untouched(copied, capsys, write):
    from sacrebleu import corpus_bleu

    references = lines_of("run/test.beam")
    references[:2] = ["Ｕｎｂｅｋａｎｎｔ\u00a0🦒 ½", "a\u2028b\u0085c"]
    write("test.de", "\ufeff" + "\r\n".join(references))
    succeeds(capsys, *RUN, "--json", "scores.json")
    expected = corpus_bleu(lines_of("again.beam"), [references]).score
    assert json.loads(Path("scores.json").read_text())[0]["beam/BLEU"] == expected < 100


def test_case_39_every_line_counts_and_lengths_must_agree():
    references = ["one two three four", "five six seven eight", "nine ten more words"]
    assert BLEU.score([references[0], "a b c d", "e f g h"], references).value == pytest.approx(
        100 / 3
    )
    assert BLEU.score(["", "", ""], references).value == 0
    with pytest.raises(UserError, match="got 3 for 1"):
        BLEU.score(references[:1], references)
