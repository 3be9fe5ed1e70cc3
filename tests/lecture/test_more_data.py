"""Language models, other languages and monolingual text."""

import json
from pathlib import Path

import numpy as np
import pytest

import nmexp
from nmexp.catalog import CATALOG
from nmexp.config import read_config
from nmexp.experiment.experiment import Experiment
from nmexp.experiment.preparation import Preparation
from nmexp.network.checkpoint import Checkpoint
from nmexp.training.best import default_checkpoint
from nmexp.training.corpus import Position
from tests.lecture.conftest import COMMON, sentences, write_text
from tests.toy import command, fails, lines_of

LANGUAGE_MODEL = """
[language_model]
class=decoders.{}
data_id="target"
encoders=[]
"""
TRANSFORMER, RECURRENT = "TransformerDecoder\nn_heads_self=2", "Decoder\nrnn_size=16"
ITS_TRAINING = """
[main]
train_dataset=<monolingual>
val_dataset=<monolingual>
runners=[<losses>]
evaluation=[("losses", "target", <perplexity>)]
max_steps=80
[monolingual]
class=dataset.load
series=["target"]
data=["mono"]
[trainer]
decoders=[<language_model>]
[losses]
class=runners.XentRunner
decoder=<language_model>
output_series="losses"
[perplexity]
class=evaluators.PerplexityEvaluator
"""
DUMMY = """
[main]
train_dataset=[<train>, <monolingual>]
trainer=[<trainer>, <monolingual_trainer>]
[monolingual]
extends=<train>
data=[(processors.helpers.dummy_source, "target"), "mono"]
[monolingual_trainer]
extends=<trainer>
datasets=[<monolingual>]
frozen=[<embedded>, <encoder>, "decoder/*/cross_*"]
"""


def weights(run):
    return Checkpoint(default_checkpoint(Path(run))).arrays()


def corpus_of(ini, _):
    return Preparation(Experiment.to_train(read_config(Path(ini), CATALOG))).corpus()


@pytest.mark.parametrize("kind", [TRANSFORMER, pytest.param(RECURRENT, marks=pytest.mark.slow)])
def test_a_language_model_supplies_what_the_pairs_leave_open(train, kind):
    # Which animal follows a colour is only in the monolingual text.
    colours, animals = COMMON[:3], COMMON[3:6]
    right = list(map(" ".join, zip(colours, animals, strict=True)))
    write_text("mono", right * 50)
    write_text("source", [f"{c} runs" for c in colours for _ in animals] * 20)
    write_text("target", [f"{c} {a}" for c in colours for a in animals] * 20)
    write_text("val", [f"{colour} runs" for colour in colours] * 50)
    pairs, model = '[train]\ndata=["source", "target"]\n', LANGUAGE_MODEL.format(kind)
    train(pairs + model + ITS_TRAINING, "lm")
    likely, unlikely = nmexp.load("lm").score([(), ()], ["red cat", "red dog"])
    assert likely.log_probability == pytest.approx(np.log(1 / 3), abs=0.3)
    assert unlikely.log_probability < -3
    with pytest.raises(nmexp.UserError, match="can only --score"):
        nmexp.load("lm").translate(["red"])

    rescoring = """
[main]
runners=[<greedy>, <rescored>]
max_steps=60
[beam]
class=runners.BeamSearchRunner
decoder=<decoder>
output_series="beam"
[rescored]
class=runners.RescoringRunner
runner=<beam>
run="lm"
weights=(0.5, 0)
output_series="rescored"
"""
    train(pairs + rescoring, "plain")
    sources = lines_of("val")[:3]
    assert nmexp.load("plain").translate(sources) == right
    assert nmexp.load("plain", "greedy").translate(sources) != right

    fusion = """load_checkpoint="lm"
[train]
data=["source", "target"]
[tuning]
extends=<train>
data=["val", "mono"]
[fused]
class=decoders.DeepFusion
decoder=<decoder>
language_model=<language_model>
[trainer]
decoders=[<fused>]
var_scopes=["fused/"]
[greedy]
decoder=<fused>
"""
    fusion += "".join(
        f'[{p}]\nload_checkpoint="plain"\n' for p in ("embedded", "encoder", "decoder")
    )
    train(model + fusion, "fused", "train_dataset=<tuning>", "max_steps=30")
    fused = nmexp.load("fused")
    found = [best for (best,) in fused.n_best(sources, 1)]
    assert [best.text for best in found] == right
    assert [best.features["log_probability"] for best in found] == pytest.approx(
        [each.log_probability for each in fused.score(sources, right)], abs=1e-4
    )
    before, after = weights("plain") | weights("lm"), weights("fused")
    assert all(np.array_equal(after[key], before[key]) for key in before)

    if kind == RECURRENT:
        done = command("translate", "lm", "--score", stdin=b"red cat\n")
        assert json.loads(done.stdout)["log_probability"] == pytest.approx(likely.log_probability)


def test_a_tag_chooses_the_language_of_every_piece_of_a_line(train):
    write_text("text", sentences(600, 0, lambda draws: "runs."))
    write_text("upper", map(str.upper, lines_of("text")))
    train("""
[main]
train_dataset=[<train>, <loud>]
[train]
series=["plain", "source", "target"]
data=["text", (<to_quiet>, "plain"), "text"]
[loud]
extends=<train>
data=["text", (<to_loud>, "plain"), "upper"]
[to_quiet]
class=processors.LanguageTag
language="quiet"
[to_loud]
extends=<to_quiet>
language="loud"
[words]
class=vocabulary.train_sentencepiece
data=["text", "upper"]
languages=["quiet", "loud"]
[frames]
class=model.sequence_split.SequenceSplitter
parent=<encoder>
factor=2
[decoder]
class=decoders.CTCDecoder
encoder=<frames>
[greedy]
max_input_tokens=5
""")
    lines = ["red cat runs.", "<2loud> red cat runs.", "", "<2loud> red cat runs. blue dog runs."]
    assert nmexp.load("run").translate(lines) == [
        *("red cat runs.", "RED CAT RUNS.", "", "RED CAT RUNS. BLUE DOG RUNS.")
    ]


def test_each_task_trains_its_own_decoder_on_its_own_series(train):
    write_text("reversed", (" ".join(line.split()[::-1]) for line in lines_of("text")))
    train("""
[main]
train_dataset=[<train>, <second_task>]
trainer=[<trainer>, <second_trainer>]
runners=[<greedy>, <second_runner>]
max_steps=500
[second_task]
extends=<train>
series=["source", "reversed"]
data=["text", "reversed"]
[second_decoder]
extends=<decoder>
data_id="reversed"
[second_trainer]
extends=<trainer>
decoders=[<second_decoder>]
datasets=[<second_task>]
[second_runner]
extends=<greedy>
decoder=<second_decoder>
output_series="second"
""")
    assert nmexp.load("run", "greedy").translate(["red X cat"]) == ["red <unk> cat"]
    assert nmexp.load("run").translate(["red X cat"]) == ["cat <unk> red"]


def test_copied_text_joins_the_pairs_in_the_share_of_its_weight(experiment):
    write_text("mono", ["sleeps sleeps"] * 2048)
    copied = '[copied]\nextends=<train>\ndata=["mono", "mono"]\nweight=0.25\n'
    corpus = corpus_of(*experiment(copied + "[main]\ntrain_dataset=[<train>, <copied>]"))
    batches = [update.batches[0] for update in corpus.updates(1, 1, Position())]
    rows = [pair for b in batches for pair in zip(b["embedded"], b["decoder"], strict=True)]
    copies = [(source, target) for source, target in rows if target[0] == target[1]]
    assert (len(rows), len(copies)) == (1500 + 512, 512)
    assert all(np.array_equal(source[:3], target[:3]) for source, target in copies)


def test_a_dummy_source_batch_leaves_the_encoder_and_its_attention_unchanged(experiment, train):
    write_text("mono", sentences(1500, 1))
    updates = list(corpus_of(*experiment(DUMMY)).updates(1, 1, Position()))
    tasks = [update.tasks[0] for update in updates]
    for task, update in zip(tasks, updates, strict=True):
        assert (update.batches[0]["embedded"].shape[1] == 2) == (task == 1)
    # After a real batch, so that Adam's momentum could move them too.
    real = next(step for step in range(1, len(tasks)) if tasks[step - 1 : step + 1] == [0, 1])
    train(DUMMY, "run", f"max_steps={real}", "adam.learning_rate=0.01")
    before = weights("run")
    train(DUMMY, "run", f"max_steps={real + 1}", "adam.learning_rate=0.01")
    same = {key for key, array in weights("run").items() if np.array_equal(array, before[key])}
    assert same == {key for key in before if not key.startswith("decoder/") or "/cross_" in key}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("train_dataset=<train>", "names [monolingual], which is not in train_dataset"),
        ("trainer=<monolingual_trainer>", "none gets [train]"),
        ("decoder.encoders=[]", "reads no source"),
        ('monolingual_trainer.frozen=["decodr/*"]', "decodr/* matches no weight"),
    ],
)
def test_what_cannot_work_is_refused(experiment, capsys, setting, message):
    write_text("mono", ["red"])
    assert message in fails(capsys, "train", *experiment(DUMMY), "-s", setting)
