import random
from pathlib import Path

import numpy as np
import pytest

import nmexp
from nmexp.data.folds import FoldReader
from nmexp.nn import tf
from nmexp.nn.gates import MOSTLY_OPEN, Gate
from tests.lecture.conftest import COMMON, write_text
from tests.toy import fails, lines_of

SYSTEMS = """
[train]
series=["source", "first", "second", "target"]
data=["source", "first", "second", "target"]
[first]
extends=<embedded>
data_id="first"
embeddings_source=<embedded>
[second]
extends=<first>
data_id="second"
[first_encoder]
extends=<encoder>
input_sequence=<first>
[second_encoder]
extends=<first_encoder>
input_sequence=<second>
reuse=<first_encoder>
[main]
max_steps=250
"""
COMBINERS = {
    "decoder": "[decoder]\ntranslations=[<first_encoder>, <second_encoder>]\n",
    "encoder": """[combined]
class=encoders.CombinedEncoder
encoder=<encoder>
translations=[<first_encoder>, <second_encoder>]
n_heads=2
[decoder]
encoders=[<combined>]
""",
}


@pytest.mark.parametrize("place", COMBINERS)
def test_a_combiner_takes_from_each_system_what_it_knows(train, capsys, place):
    # The source tells the verb. One of the systems, in turn, has the noun.
    draws = random.Random(0)
    rows = [(draws.choice(COMMON[:6]), draws.choice(COMMON[6:]), at % 2) for at in range(600)]
    write_text("source", (verb for _, verb, _ in rows))
    write_text("first", (noun if turn else "?" for noun, _, turn in rows))
    write_text("second", ("?" if turn else noun for noun, _, turn in rows))
    write_text("target", (f"{noun} {verb}" for noun, verb, _ in rows))
    plain = '[train]\ndata=["source", "target"]\n[words]\nmax_size=13\n'
    train(plain, "system", "max_steps=1")
    log = train(SYSTEMS + COMBINERS[place], "run", "decoder.load_checkpoint=system")
    assert ("for its new inputs" in log) == (place == "decoder")
    lines = list(zip(*(lines_of(name)[:60] for name in ("source", "first", "second")), strict=True))
    # Either system alone leaves 58% at best.
    assert np.mean(np.array(nmexp.load("run").translate(lines)) == lines_of("target")[:60]) > 0.8
    assert "cannot be exported" in fails(capsys, "export", "run", "export")


def test_the_gate_is_the_papers():
    draws, gate = np.random.default_rng(0), Gate(4)
    kernel, a, b = (draws.normal(size=s).astype(np.float32) for s in [(8, 4), (3, 4), (3, 4)])
    gate.linear.kernel.assign(kernel)
    g = 1 / (1 + np.exp(-np.hstack([a, b]) @ kernel - MOSTLY_OPEN))
    np.testing.assert_allclose(gate(tf.constant(a), tf.constant(b)), g * a + (1 - g) * b, atol=1e-5)


def test_a_fold_and_the_rest_share_no_line_and_lose_none(write):
    path: Path = write("lines", "".join(f"{n}\n" for n in range(10)))
    folds = [list(FoldReader(fold=fold, folds=3).lines(path)) for fold in (1, 2, 3)]
    assert sorted(sum(folds, [])) == list("0123456789")
    assert len({int(line) % 3 for line in folds[0]}) > 1
    assert set(FoldReader(fold=2, folds=3, rest=True).lines(path)) == {*folds[0], *folds[2]}
