"""Ways in which a score could be wrong without any sign of it."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import nmexp
from nmexp.cli import main
from nmexp.files import write_lines
from nmexp.network.checkpoint import Checkpoint
from nmexp.records import Results
from tests.toy import QUICK, command, command_line, fails, lines_of, succeeds

RUN = "run", "toy.ini", "datasets.ini"
FEW_STEPS = *QUICK, "-s", "max_steps=3"


def printed(capsys, *arguments):
    assert main(list(map(str, arguments))) == 0
    return capsys.readouterr().out


def own_module(text):
    """Each test's module has its own name, since Python imports a name only once."""
    name = f"own{random.Random(text).randrange(10**9)}"
    Path(f"{name}.py").write_text(text, "utf-8")
    return name


def write_chinese():
    """Each German word becomes a Chinese character."""
    characters = {}
    for split in ("train", "val", "test"):
        lines = [re.findall(r"\w+", line) for line in lines_of(f"{split}.de")]
        spelt = (
            "".join(characters.setdefault(word, chr(0x4E00 + len(characters))) for word in line)
            for line in lines
        )
        write_lines(Path(f"{split}.de"), (f"{line}？" for line in spelt))


def test_chinese_is_validated_tuned_and_tested_as_compare_scores_it(untrained, capsys):
    write_chinese()
    metrics = ", ".join(f'("beam", "target", evaluators.{name})' for name in ("TER", "BLEU"))
    settings = f"evaluation=[{metrics}]", "beam.backend=tensorflow"
    log = succeeds(capsys, "train", "toy.ini", *(f"--set={each}" for each in settings))
    assert float(re.findall(r"at step 300: .*BLEU ([\d.]+)", log)[0]) > 5
    assert float(re.findall(r"Tuned .* -> ([\d.]+)", log)[0]) > 5
    succeeds(capsys, "compare", "run/test.beam", "-r", "test.de", "--json", "compared.json")
    (compared,) = json.loads(Path("compared.json").read_text("utf-8"))["systems"]
    for name, score in Results.read(Path("run")).outputs[1].scores.items():
        assert score == pytest.approx(compared["scores"][name]["score"])
    assert all(line.endswith("？") for line in lines_of("run/test.beam")[:5])


def test_a_corrected_metric_resumes_and_chooses_the_checkpoint_again(copied, capsys):
    name = own_module("""from nmexp.metrics.evaluators import BLEU, Evaluator, Score
class Worst(Evaluator):
    def score(self, hypotheses, references):
        return Score(-BLEU.score(hypotheses, references).value)
""")
    with Path("toy.ini").open("a") as ini:
        ini.write(f"[worst]\nclass={name}.Worst\n")
    steps = {path.name: Checkpoint(path).step for path in Path("run").glob("variables.data.[01]")}
    log = succeeds(
        capsys, "train", "toy.ini", *QUICK, "-s", 'evaluation=[("greedy", "target", <worst>)]'
    )
    assert "scored again" in log
    assert lines_of("run/variables.data.best") == [min(steps, key=steps.get)]


def test_translate_and_export_use_the_language_model_that_was_scored_last(copied, capsys):
    shutil.copy("train.de", "mono.de")
    own, outputs = lines_of("mono.de"), []
    backwards = [" ".join(reversed(line.split())) for line in own]
    for text in (own, backwards, own):
        write_lines(Path("mono.de"), text)
        succeeds(capsys, "train", "toy.ini", "-s", "lm.data=mono.de", "-s", "beam.weights=[2, 3]")
        outputs.append(lines_of("run/test.beam"))
        succeeds(capsys, "export", "run", export := f"export{len(outputs)}")
        for folder in ("run", export):
            assert nmexp.load(folder).translate(lines_of("test.en")) == outputs[-1]
    assert outputs[0] == outputs[2] != outputs[1]


def test_a_run_whose_data_has_moved_never_needs_it(copied, capsys):
    Path("moved").mkdir()
    sources, ini = lines_of("test.en"), Path("toy.ini").read_text("utf-8")
    for path in [*Path().glob("*.en"), *Path().glob("*.de")]:
        path.rename(Path("moved", path))
    Path("toy.ini").write_text(re.sub(r'"(\w+\.(en|de))"', r'"moved/\1"', ini), "utf-8")
    succeeds(capsys, "train", "toy.ini")
    shutil.rmtree("moved")
    succeeds(capsys, "export", "run", "exported")
    assert nmexp.load("run").translate(sources) == lines_of("run/test.beam")


def test_a_feature_that_keeps_its_key_in_a_private_attribute_is_tuned_again(copied, capsys):
    name = own_module("""from nmexp.search import Feature
class TooLong(Feature):
    def __init__(self, limit: int):
        self._limit = limit
    def value(self, prefix):
        return len(prefix.tokens) > self._limit
""")
    with Path("toy.ini").open("a") as ini:
        ini.write(f"[long]\nclass={name}.TooLong\n")
    settings = "-s", "beam.features=[<long>]", "-s", "beam.beam_size=2"
    logs = [succeeds(capsys, *RUN, *settings, "-s", f"long.limit={n}") for n in (5, 50, 5)]
    assert ["Tuning" in log for log in logs] == [True, True, False]


OWN_PART = """from dataclasses import dataclass
import keras, tensorflow as tf
from nmexp.nn.basic import Layer
from nmexp.parts.part import SequencePart

class Own(Layer):
    def __init__(self, width):
        super().__init__()
        {weights}
    def call(self, feed, encoded):
        states = encoded.states
        {call}
        return encoded._replace(states=states)

@dataclass(kw_only=True)
class Part(SequencePart):
    parent: SequencePart
    {keys}
    def inputs(self):
        return [self.parent]
    def layer(self, builder):
        return Own(self.width)
"""


def with_own_part(weights="pass", call="pass", keys=""):
    name = own_module(OWN_PART.format(weights=weights, call=call, keys=keys))
    return (
        "-s",
        f"own.class={name}.Part",
        "-s",
        "own.parent=<encoder>",
        "-s",
        "state_split.parent=<own>",
    )


def test_every_weight_of_an_own_layer_is_trained_and_saved(untrained, capsys):
    new = "self.add_weight(shape=(width,), initializer='zeros')"
    settings = with_own_part(
        f"self.dense = keras.layers.Dense(width, kernel_initializer='zeros'); self._hidden = {new}"
        f"; self.pair, self.named = ({new},), {{'a': {new}}}"
        "; self.stack = keras.Sequential([keras.layers.Dense(width, kernel_initializer='zeros')])",
        "states += self.dense(states) + self.stack(states) + self._hidden + self.pair[0]"
        " + self.named['a']",
    )
    succeeds(capsys, "train", "toy.ini", *FEW_STEPS, *settings)
    arrays = Checkpoint(Path("run/variables.data.final")).arrays()
    own = [array for key, array in arrays.items() if key.startswith("own/")]
    assert len(own) == 7 and all(array.any() for array in own)
    assert len(nmexp.load("run").translate(["The car."])) == 1


def test_the_losses_that_a_layer_adds_count(untrained, capsys):
    weights = (
        "self.pulled = self.add_weight(shape=(), initializer='zeros'); self.shrunk = "
        "self.add_weight(shape=(), initializer='ones', regularizer=keras.regularizers.L2(1))"
    )
    settings = with_own_part(weights, "self.add_loss(tf.square(self.pulled - 1))")
    succeeds(capsys, "train", "toy.ini", *FEW_STEPS, *settings)
    arrays = Checkpoint(Path("run/variables.data.final")).arrays()
    assert arrays["own/pulled"] > 0 and arrays["own/shrunk"] < 1


def test_a_weight_that_could_not_be_saved_is_refused(untrained, capsys):
    settings = with_own_part("self.raw = tf.Variable(1.0, name='raw')", "states *= self.raw")
    assert "neither trained nor saved" in fails(capsys, "train", "toy.ini", *FEW_STEPS, *settings)


def test_a_new_key_of_an_own_part_is_a_difference_unless_it_is_at_its_default(untrained, capsys):
    succeeds(capsys, "train", "toy.ini", *FEW_STEPS, *with_own_part())
    later = *with_own_part(keys="scale: float = 1.0"), *FEW_STEPS
    assert "Already finished" in succeeds(capsys, "train", "toy.ini", *later)
    Path("datasets.ini").write_text(re.sub("outputs=.*", "", Path("datasets.ini").read_text()))
    for verb in (("train", "toy.ini"), RUN):
        refusal = fails(capsys, *verb, *later, "-s", "own.scale=2")
        assert "[own] scale was not set, and is now 2" in refusal


def test_a_key_without_effect_is_named_and_cannot_pass_for_an_ablation(untrained, capsys):
    Path("one.ini").write_text('extends="toy.ini"\n[decoder]\ndecode_layer_index=1\n')
    assert "one.ini:3: [decoder] decode_layer_index: the key is accepted" in succeeds(
        capsys, "check", "one.ini"
    )
    assert "has no effect" in fails(capsys, "check", "toy.ini", "-s", "manager.num_sessions=2")
    for axis in (
        "decoder.decode_layer_index=[1, 4]",
        "train.buffer_size=[1, 4]",
        'lm.memory=["1G", "2G"]',
    ):
        Path("grid.ini").write_text(
            f'extends="toy.ini"\n[sweep]\noutput="grid"\n[axis x]\n{axis}\n'
        )
        assert re.search("has no effect|changes any result", fails(capsys, "sweep", "grid.ini"))


def test_the_page_adds_a_divided_search_up_to_its_score(copied, capsys):
    features = "[search.MeanLanguageModel, search.BlankRatio]"
    succeeds(
        capsys,
        "train",
        "toy.ini",
        "-s",
        f"beam.features={features}",
        "-s",
        "beam.weights=[0.3, -0.1]",
    )
    succeeds(capsys, "report", "run")
    page = Path("run/report/report.html").read_text("utf-8")
    rows = json.loads(re.search(r'"features":(\[\["ctc",[^{}]*?"mean_lm".*?\]\])', page)[1])
    ((best,),) = nmexp.load("run").n_best(lines_of("test.en")[:1], 1)
    assert sum(value * weight for _, value, weight in rows) == pytest.approx(best.score, abs=1e-3)


def test_combination_takes_a_language_model_of_the_runs_subwords(copied, capsys):
    (subwords,) = Path().glob("run/derived/*.model")
    succeeds(capsys, "lm", "train.de", "--subwords", subwords, "--output", "own.arpa")
    for name in ("greedy", "beam"):
        write_lines(Path(name), lines_of(f"run/test.{name}")[:5])
    combined = printed(
        capsys, "combine", "greedy", "beam", "--lm", "own.arpa", "--subwords", subwords
    )
    assert len(combined.splitlines()) == 5


def test_overlap_is_counted_beside_the_score_even_without_the_data(copied, capsys):
    sources, references = lines_of("test.en"), lines_of("test.de")
    sources[:3] = [line.upper() for line in lines_of("train.en")[:3]]
    write_lines(Path("test.en"), sources)
    write_lines(Path("mono.de"), [*references[10:17], *lines_of("train.de")])
    expected = "Overlap for beam: of 60 sentences, 3 in the training text and 7 in the language"
    settings = "-s", "lm.data=mono.de", "-s", "beam.weights=[0, 0]"
    assert expected in printed(capsys, "train", "toy.ini", *settings)
    assert re.search(
        r"in training +in LM.*\n.*\ngreedy .* 3 +– .*\nbeam .* 3 +7 ",
        printed(capsys, "report", "run"),
    )
    for name in ("train.en", "train.de", "mono.de"):
        Path(name).unlink()
    assert expected in printed(capsys, *RUN, *settings)


def test_losing_much_of_the_corpus_stops_the_run_and_names_the_factor(untrained, capsys):
    settings = "-s", "state_split.factor=1", "-s", "state_split.projection_size=32"
    refusal = fails(capsys, "train", "toy.ini", *FEW_STEPS, *settings)
    assert "would lose" in refusal and "factor=2, which fits" in refusal
    succeeds(capsys, "train", "toy.ini", *FEW_STEPS, *settings, "-s", "max_left_out=1")


@pytest.mark.parametrize("name", ["variables.data.best", "derived/tuning-*.jsonl"])
def test_a_damaged_file_of_a_run_is_named(copied, capsys, name):
    (path,) = Path("run").glob(name)
    path.write_bytes(path.read_bytes()[:30] if "tuning" in name else b"")
    with pytest.raises(nmexp.UserError, match=f"{path}.* damaged"):
        nmexp.load("run")


def test_a_validation_score_that_is_not_a_number_is_the_worst(untrained, capsys):
    name = own_module("""from nmexp.metrics.evaluators import Evaluator, Score
scores = iter([float("nan"), 1.0, float("nan")])
class Flaky(Evaluator):
    def score(self, hypotheses, references):
        return Score(next(scores, 0.0))
""")
    settings = f"flaky.class={name}.Flaky", 'evaluation=[("greedy", "target", <flaky>)]'
    succeeds(
        capsys,
        "train",
        "toy.ini",
        *FEW_STEPS,
        "-s",
        "validation_period=1",
        *(f"--set={s}" for s in settings),
    )
    assert Checkpoint(Path("run", *lines_of("run/variables.data.best"))).step == 2


def test_scores_never_overwrite_translations(copied, capsys):
    assert "writes again.beam" in fails(capsys, *RUN, "--json", "again.beam")


def test_a_pipe_is_quiet(trained):
    assert command("translate", trained.run, stdin=b"The car.\n").stderr == b""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_export_leaves_nothing_for_good(copied, capsys, number):
    with subprocess.Popen(command_line("export", "run", "first", "--runner", "greedy")) as export:
        wait_for(lambda: list(Path().glob("first*/.lock")))
        export.send_signal(number)
    assert not Path("first").exists()
    assert bool(list(Path().glob("first*"))) == (number == signal.SIGKILL)
    succeeds(capsys, "export", "run", "second")
    assert not list(Path().glob("*first*")) and not Path("second/.lock").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the worker through /proc")
def test_a_killed_sweep_takes_its_worker_along_and_a_rerun_finishes(untrained, capsys):
    sweep = 'extends="toy.ini"\n[sweep]\noutput="grid"\n[axis x]\nbeam.beam_size=[1, 2]\n'
    Path("grid.ini").write_text(sweep + '[beam]\nbackend="tensorflow"\n[main]\nmax_steps=100\n')
    with subprocess.Popen(command_line("sweep", "grid.ini")) as parent:
        wait_for(lambda: list(Path().glob("grid/models/*/experiment.log")))
        (worker,) = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split()
        os.kill(parent.pid, signal.SIGKILL)
    log = succeeds(capsys, "sweep", "grid.ini")
    assert "Model 1 of 1" in log and len(list(Path().glob("grid/cells/*/results.json"))) == 2
    status = Path(f"/proc/{worker}/status")
    assert not status.exists() or "zombie" in status.read_text()
