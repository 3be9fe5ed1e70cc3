"""Untrained models of the thesis's base size: nmexp's CTC export, and a CTranslate2 Transformer."""

import dataclasses
import subprocess
import sys
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

import nmexp
from benchmarks import CACHE, ROOT, search_rows, stored_output
from nmexp.data.vocabulary import Subwords
from nmexp.runtime.ctc import CTCEngine, WeightedSearch
from nmexp.runtime.translator import Translator
from nmexp.search.beam import Hypothesis
from nmexp.search.frames import Frames

RUN, EXPORT, PEER = CACHE / "base-run", CACHE / "base", CACHE / "base-ctranslate2"
WIDTH, HIDDEN, DEPTH, HEADS = 512, 2048, 6, 8


def command(*arguments: object) -> list[str]:
    return [str(Path(sys.executable).with_name("nmexp")), *map(str, arguments)]


def prepare(data: Path) -> None:
    if not EXPORT.exists():
        variables = "-v", f"data={data}/multi30k", "-v", f"out={RUN}"
        subprocess.run(command("train", ROOT / "benchmarks/base.ini", "-f", *variables), check=True)
        subprocess.run(command("export", RUN, EXPORT), check=True)
    search_rows.prepare(data)


def subwords() -> Subwords:
    return Subwords(next(EXPORT.glob("*.model")))


@dataclass
class RealSearch:
    """Searches as many frames of a trained model's output as the untrained network gave."""

    search: WeightedSearch
    stored: Frames
    starts: np.ndarray  # of the stored sentences

    def __post_init__(self) -> None:
        self.reach, self.feature_names = self.search.reach, self.search.feature_names
        self._calls = count()

    def best(self, frames: Frames, count: int) -> list[Hypothesis]:
        start = self.starts[next(self._calls) % len(self.starts)]
        real = (table[start : start + len(frames.blank)] for table in self.stored[:3])
        return self.search.best(Frames(*real, frames.source_length), count)


def translator(data: Path, beam_size: int | None) -> Translator:
    """Greedy without a `beam_size`."""
    greedy = nmexp.load(EXPORT)
    if beam_size is None:
        return greedy
    search = search_rows.tuned_search(data, beam_size)
    examples = stored_output.load_split(data, "test2016", search.reach.width).examples
    blank, tokens, scores = zip(*(example.frames[:3] for example in examples), strict=True)
    stored = Frames(*map(np.concatenate, (blank, tokens, scores)), 0)
    # The last sentences start nothing, so that a long slice never runs off the end.
    starts = np.cumsum([0, *map(len, blank[:-50])])
    return dataclasses.replace(
        greedy, engine=CTCEngine(greedy.engine.reader, RealSearch(search, stored, starts))
    )


def prepare_peer() -> None:
    """A pre-norm Transformer with the same vocabulary, in int8."""
    from ctranslate2 import specs

    if (PEER / "model.bin").exists():
        return
    random, tokens = np.random.default_rng(0), list(subwords().tokens)

    def matrix(rows: int, columns: int) -> np.ndarray:
        return random.normal(0, columns**-0.5, (rows, columns)).astype(np.float32)

    def fill(block: specs.LayerSpec, *shapes: tuple[int, int]) -> None:
        block.layer_norm.gamma = np.ones(WIDTH, np.float32)
        block.layer_norm.beta = np.zeros(WIDTH, np.float32)
        is_feed_forward = hasattr(block, "linear_0")
        linears = (
            [block.linear_0, block.linear_1] if is_feed_forward else getattr(block, "linear", [])
        )
        for linear, shape in zip(linears, shapes, strict=True):
            linear.weight = matrix(*shape)
            if is_feed_forward:
                linear.bias = np.zeros(shape[0], np.float32)

    spec = specs.TransformerSpec.from_config(DEPTH, HEADS)
    for stack in (spec.encoder, spec.decoder):
        fill(stack)
        for layer in stack.layer:
            fill(layer.self_attention, (3 * WIDTH, WIDTH), (WIDTH, WIDTH))
            fill(layer.ffn, (HIDDEN, WIDTH), (WIDTH, HIDDEN))
            if stack is spec.decoder:
                fill(layer.attention, (WIDTH, WIDTH), (2 * WIDTH, WIDTH), (WIDTH, WIDTH))
    vectors = matrix(len(tokens), WIDTH)
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = vectors
    spec.decoder.projection.weight = vectors
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.validate()
    spec.optimize(quantization="int8")
    PEER.mkdir(exist_ok=True)
    spec.save(str(PEER))
