"""A tiny experiment on synthetic text, and ways to run commands on it."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from nmexp.catalog import CATALOG
from nmexp.cli import main
from nmexp.config import read_config
from nmexp.data.synthetic import sentence_pairs
from nmexp.experiment.experiment import Experiment

ROOT = Path(__file__).resolve().parents[1]
SIZES = {"train": 3000, "val": 60, "test": 60}

INI = f"""extends="{ROOT / "experiments" / "demo.ini"}"

[main]
output="run"
max_steps=300
max_minutes=None
validation_period=100
tf_manager=<manager>
evaluation=[
    ("greedy", "target", evaluators.TER),
    ("greedy", "target", evaluators.ChrF),
    ("greedy", "target", evaluators.BLEU),
    ("beam", "target", evaluators.BLEU),
]
precision="float32"
inspected_sentences=4
test_datasets=[<synthetic_test>]

[manager]
class=tf_manager.TensorFlowManager
save_n_best=2

[train]
data=["train.en", "train.de"]

[val]
data=["val.en", "val.de"]

[synthetic_test]
data=["test.en", "test.de"]
outputs=[("greedy", "run/test.greedy"), ("beam", "run/test.beam")]

[vocabulary]
data=["train.en", "train.de"]

[lm]
data="train.de"
order=3

[batches]
batch_size=500

[input_sequence]
embedding_size=32

[encoder]
depth=1
ff_hidden_size=64
n_heads=2

[state_split]
projection_size=96

[schedule]
learning_rate=1.5e-2
warmup_steps=100

[greedy]
backend="tensorflow"
"""

DATASETS = """[main]
test_datasets=[<test>]

[test]
class=dataset.load
series=["source", "target"]
data=["test.en", "test.de"]
outputs=[("greedy", "again.greedy"), ("beam", "again.beam"), ("beam.nbest", "again.nbest")]
"""

# Training with no conversion or tuning after it.
QUICK = ["-s", "runners=[<greedy>]", "-s", 'evaluation=[("greedy", "target", evaluators.BLEU)]']
QUICK += ["-s", "test_datasets=[]"]

# The same data and encoder, with an autoregressive decoder.
TRANSFORMER = [
    *("decoder.class=decoders.TransformerDecoder", "decoder.encoders=[<encoder>]"),
    *("decoder.embeddings_source=<input_sequence>", "decoder.depth=1", "decoder.ff_hidden_size=64"),
    *("decoder.n_heads_self=2", "decoder.n_heads_enc=2", "decoder.label_smoothing=0.1"),
    *("beam.class=runners.BeamSearchRunner", "beam.beam_size=4"),
]


class Trained(NamedTuple):
    folder: Path
    stdout: str
    stderr: str

    @property
    def run(self):
        return self.folder / "run"


def write_experiment(folder):
    for split, size in SIZES.items():
        sides = zip(*sentence_pairs(split, size), strict=True)
        for language, lines in zip(("en", "de"), sides, strict=True):
            (folder / f"{split}.{language}").write_text("\n".join(lines) + "\n", "utf-8")
    (folder / "toy.ini").write_text(INI, "utf-8")
    (folder / "datasets.ini").write_text(DATASETS, "utf-8")


def experiment(*settings):
    return Experiment.to_train(read_config(Path("toy.ini"), CATALOG, settings=settings))


def lines_of(path):
    return Path(path).read_text("utf-8").split("\n")[:-1]


def command_line(*arguments):
    return [str(Path(sys.executable).with_name("nmexp")), *map(str, arguments)]


def command(*arguments, cwd=None, stdin=b"", **environment):
    """Run the installed command in a process of its own."""
    return subprocess.run(
        command_line(*arguments),
        cwd=cwd,
        input=stdin,
        capture_output=True,
        env=os.environ | environment,
    )


def succeeds(capsys, *arguments):
    """Run a command in this process, and return its log."""
    status = main(list(map(str, arguments)))
    log = capsys.readouterr().err
    assert status == 0, log
    return log


def fails(capsys, *arguments):
    assert main(list(map(str, arguments))) == 1
    return capsys.readouterr().err
