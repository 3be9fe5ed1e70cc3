import random
from pathlib import Path

import pytest

from tests.toy import succeeds

# The task is to copy. A name occurs once, so no vocabulary of min_freq=2 has it.
COMMON = ["red", "green", "blue", "cat", "dog", "bird", "runs", "sleeps"]
BASE = """
[DEFAULT]
vocabulary=<words>
embedding_size=32
ff_hidden_size=32
depth=1

[main]
output="run"
train_dataset=<train>
trainer=<trainer>
batch_size=48
max_steps=250
runners=[<greedy>]

[train]
class=dataset.load
series=["source", "target"]
data=["text", "text"]

[words]
class=vocabulary.from_dataset
datasets=[<train>]
series_ids=["source", "target"]
max_size=12

[embedded]
class=model.sequence.EmbeddedSequence
data_id="source"
scale_embeddings_by_depth=True
add_end_symbol=True

[encoder]
class=encoders.TransformerEncoder
input_sequence=<embedded>
n_heads=2

[decoder]
class=decoders.TransformerDecoder
encoders=[<encoder>]
data_id="target"
n_heads_self=2

[trainer]
class=trainers.CrossEntropyTrainer
decoders=[<decoder>]
optimizer=<adam>
global_clip_norm=1.0

[adam]
class=tf.train.AdamOptimizer
learning_rate=<schedule>
weight_decay=0.01

[schedule]
class=functions.linear_decay
learning_rate=0.008
warmup_steps=20

[greedy]
class=runners.GreedyRunner
decoder=<decoder>
output_series="output"
"""


def sentences(count, seed, name=lambda draws: "".join(draws.choices("KLMNOPQRS", k=4))):
    draws = random.Random(seed)
    for _ in range(count):
        words = draws.sample(COMMON, draws.randint(1, 3))
        words.insert(draws.randint(0, len(words)), name(draws))
        yield " ".join(words)


def write_text(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8")


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    """Writes NAME.ini, which is the base with these sections, and whose run is NAME."""
    monkeypatch.chdir(tmp_path)
    write_text("text", sentences(1500, 0))
    Path("base.ini").write_text(BASE)

    def experiment(sections, name="run"):
        Path(f"{name}.ini").write_text(f'extends="base.ini"\n{sections}', "utf-8")
        return f"{name}.ini", f"--set=output={name}"

    return experiment


@pytest.fixture
def train(experiment, capsys):
    def train(sections, name="run", *settings):
        options = (f"--set={setting}" for setting in settings)
        return succeeds(capsys, "train", *experiment(sections, name), *options)

    return train
