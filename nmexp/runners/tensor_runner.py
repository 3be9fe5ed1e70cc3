"""Runners that show what a network computes: tensors, attention, and each frame's class."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nmexp.data.sequences import Sequences
from nmexp.errors import require
from nmexp.keys import NoEffect
from nmexp.parts.attentions import AttentionPart
from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.parts.decoder import AutoregressiveDecoder, Decoder
from nmexp.parts.part import Part, SequencePart
from nmexp.runners.greedy_runner import GreedyRunner
from nmexp.runners.models import Model
from nmexp.runners.runner import Producer, Runner
from nmexp.runtime.forcing import check_whole, own_tokens
from nmexp.runtime.translator import Series

TENSORS: dict[type, list[str]] = {
    SequencePart: ["output", "temporal_states", "temporal_mask"],
    CTCDecoder: ["logits", "logprobs", "probs"],
    AutoregressiveDecoder: [
        *("runtime_logits", "runtime_logprobs", "runtime_probs", "attention"),
        *("train_logits", "train_logprobs"),
    ],
}


def _tensor_reader(
    model: Model, part: Part, name: str, keep: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> Callable[[Series], list[np.ndarray]]:
    """A sentence at a time, so that no tensor holds padding. A blank one gets an empty array."""
    network, fields = model.network(part), model.resources.fields(part)
    from nmexp.network.tensors import tensor_graph
    from nmexp.network.workers import call, ids

    graph = tensor_graph(network, part, name)

    def labels_of(inputs: Series, sources: dict[int, Any]) -> list[list[int]]:
        if not isinstance(part, AutoregressiveDecoder):
            return [[] for _ in sources]
        target = part.field(model.resources.workspace)
        if name.startswith("train_"):
            labels = target.vocabulary.encode([inputs[part.data_id][row] for row in sources])
            check_whole([[each] for each in labels], [row + 1 for row in sources])
        else:
            engine = GreedyRunner(name="", output_series="", decoder=part).engine(model)
            labels = own_tokens(engine, list(sources.values()))
        return list(map(target.framed, labels))

    def read(inputs: Series) -> list[np.ndarray]:
        assert network  # The graph does not keep its weights alive.
        lines = list(zip(*(f.vocabulary.encode(inputs[f.series]) for f in fields), strict=True))
        check_whole(lines, range(1, len(lines) + 1))
        sources = {row: source for row, source in enumerate(lines) if any(source)}
        arrays = [np.zeros(0, np.float32)] * len(lines)
        for (row, source), labels in zip(sources.items(), labels_of(inputs, sources), strict=True):
            sides = [*(f.framed(side) for f, side in zip(fields, source, strict=True)), labels]
            padded = ids(*(Sequences.of([side]).padded() for side in sides))
            arrays[row] = keep(np.asarray(call(graph, *padded)))
        return arrays

    return read


@dataclass(kw_only=True, eq=False)
class TensorRunner(Runner):
    """Writes a NumPy archive with the key LINE/PART/TENSOR, or LINE if there is one tensor."""

    modelparts: Sequence[Part]
    tensors: Sequence[str]
    tensors_by_name: Sequence[str] = ()
    batch_dims: NoEffect[Sequence[int]] = ()
    batch_dims_by_name: NoEffect[Sequence[int]] = ()
    select_session: NoEffect[int | None] = None
    single_tensor: NoEffect[bool] = False

    def __post_init__(self) -> None:
        require(
            ("tensors", 0 < len(self.tensors) == len(self.modelparts), "name one for each part."),
            ("tensors_by_name", not self.tensors_by_name, "graph names are gone; use tensors."),
        )
        for part, name in zip(self.modelparts, self.tensors, strict=True):
            known = [n for kind, names in TENSORS.items() if isinstance(part, kind) for n in names]
            cause = f"[{part.name}] has no tensor {name}. It has: {', '.join(known) or 'none'}."
            require(("tensors", name in known, cause))

    @property
    def parts(self) -> Sequence[Part]:
        return self.modelparts

    @property
    def series_read(self) -> list[str]:
        pairs = zip(self.modelparts, self.tensors, strict=True)
        taught = [p.data_id for p, name in pairs if isinstance(p, Decoder) and "train_" in name]
        return [*super().series_read, *taught]

    @property
    def lines_written(self) -> list[str]:
        return []

    @property
    def series_written(self) -> list[str]:
        return [self.output_series]

    def open(self, model: Model) -> Producer:
        readers = {
            f"/{part.name}/{name}" * (len(self.tensors) > 1): _tensor_reader(model, part, name)
            for part, name in zip(self.modelparts, self.tensors, strict=True)
        }

        def produce(inputs: Series, wanted: Collection[str]) -> dict[str, list[Any]]:
            if self.output_series not in wanted:
                return {}
            rows = zip(*(read(inputs) for read in readers.values()), strict=True)
            return {self.output_series: [dict(zip(readers, row, strict=True)) for row in rows]}

        return produce


def representation_runner(
    name: str,
    output_series: str,
    encoder: Part,
    attribute: str = "output",
    select_session: int | None = None,
) -> TensorRunner:
    return TensorRunner(
        name=name, output_series=output_series, modelparts=[encoder], tensors=[attribute]
    )


def logits_runner(
    name: str, output_series: str, decoder: Decoder, normalize: bool = True
) -> TensorRunner:
    prefix = "runtime_" if isinstance(decoder, AutoregressiveDecoder) else ""
    tensor = prefix + ("probs" if normalize else "logits")
    return representation_runner(name, output_series, decoder, tensor)


def alignment_runner(
    name: str,
    output_series: str,
    decoder: AutoregressiveDecoder,
    attention: AttentionPart | None = None,
) -> TensorRunner:
    own = [part for part in decoder.inputs() if isinstance(part, AttentionPart)]
    cause = f"only the first attention of [{decoder.name}] can be written; list this one first."
    require(
        ("decoder", decoder.attended, f"[{decoder.name}] has no attention. Give it one."),
        ("attention", attention is None or [attention] == own[:1], cause),
    )
    return representation_runner(name, output_series, decoder, "attention")


@dataclass(kw_only=True, eq=False)
class CTCDebugRunner(Runner):
    """Writes each frame's best class."""

    decoder: CTCDecoder

    @property
    def parts(self) -> Sequence[Part]:
        return [self.decoder]

    def open(self, model: Model) -> Producer:
        read = _tensor_reader(model, self.decoder, "logits", lambda logits: logits.argmax(-1))
        names = [*model.resources.workspace.vocabulary(self.decoder.vocabulary).tokens, "<BLANK>"]

        def produce(inputs: Series, wanted: Collection[str]) -> dict[str, list[Any]]:
            lines = [" ".join(names[best] for best in each) for each in read(inputs)]
            return {self.output_series: lines}

        return produce
