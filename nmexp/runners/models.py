"""Weights as runners see them: those in training, a checkpoint, or an ensemble of checkpoints."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from nmexp.errors import UserError
from nmexp.network.checkpoint import Checkpoint, blueprint
from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.parts.decoder import AutoregressiveDecoder, Decoder
from nmexp.parts.parallel_decoders import ParallelDecoder
from nmexp.parts.part import Part
from nmexp.runners.resources import Resources
from nmexp.runtime.frame_reader import Backend, FrameReader
from nmexp.runtime.parallel import ParallelModel
from nmexp.runtime.stepwise import StepModel

if TYPE_CHECKING:
    from nmexp.network.network import Network
    from nmexp.network.step_model import Member

BackendName = Literal["tensorflow", "float32", "int8"]

# Part of a converted graph's fingerprint; raise it when the graph's inputs or outputs change.
GRAPH_FORMAT = 3

log = logging.getLogger("nmexp")


class Model(ABC):
    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self._readers: dict[tuple[str, BackendName], FrameReader] = {}
        self._step_models: dict[tuple[str, bool], StepModel] = {}
        self._parallel_models: dict[tuple[str, bool], ParallelModel] = {}

    @abstractmethod
    def network(self, part: Part) -> "Network":
        """One that can compute `part`."""

    def reader(self, decoder: CTCDecoder, backend: BackendName) -> FrameReader:
        key = decoder.name, backend
        if key not in self._readers:
            self._readers[key] = self._reader(decoder, backend)
        return self._readers[key]

    def step_model(self, decoder: AutoregressiveDecoder) -> StepModel:
        # By name, as each cell of a sweep has its own copy of the section.
        if (key := (decoder.name, decoder.supress_unk)) not in self._step_models:
            members = self.members(decoder)
            from nmexp.network.step_model import TensorFlowStepModel

            target = self.resources.workspace.vocabulary(decoder.vocabulary)
            self._step_models[key] = TensorFlowStepModel(members, target)
        return self._step_models[key]

    def parallel_model(self, decoder: ParallelDecoder) -> ParallelModel:
        if (key := (decoder.name, decoder.supress_unk)) not in self._parallel_models:
            network, resources = self.network(decoder), self.resources
            from nmexp.network.parallel_model import TensorFlowParallelModel

            sides = resources.fields(decoder), resources.workspace.vocabulary(decoder.vocabulary)
            self._parallel_models[key] = TensorFlowParallelModel(network, decoder, *sides)
        return self._parallel_models[key]

    def members(self, decoder: AutoregressiveDecoder) -> list["Member"]:
        network = self.network(decoder)
        from nmexp.network.step_model import Member

        return [Member(network, decoder, self.resources.fields(decoder))]

    def _reader(self, decoder: CTCDecoder, backend: BackendName) -> FrameReader:
        return self.resources.reader(decoder, self._backend(decoder, backend))

    def _backend(self, decoder: CTCDecoder, name: BackendName) -> Backend:
        network = self.network(decoder)
        from nmexp.network.ctc_backend import tensorflow_backend

        return tensorflow_backend(network, decoder)


class LiveModel(Model):
    def __init__(self, resources: Resources, network: "Network") -> None:
        super().__init__(resources)
        self._network = network

    def network(self, part: Part) -> "Network":
        return self._network


class TrainedModel(Model):
    def __init__(self, resources: Resources, checkpoint: Checkpoint) -> None:
        super().__init__(resources)
        self.checkpoint = checkpoint

    def check_fits(self, part: Part) -> None:
        self.checkpoint.check_fits(blueprint([part], self.resources.workspace))

    def network(self, part: Part) -> "Network":
        self.check_fits(part)
        from nmexp.network.network import Network
        from nmexp.nn.devices import use_cores

        use_cores(self.resources.threads, sharded=isinstance(part, AutoregressiveDecoder))
        network = Network([part], self.resources.workspace)
        network.assign(self.checkpoint.arrays())
        return network

    def _backend(self, decoder: CTCDecoder, name: BackendName) -> Backend:
        if name == "tensorflow":
            return super()._backend(decoder, name)
        from nmexp.runtime.litert import LiteBackend

        def make(output: Path) -> None:
            from nmexp.export.litert import convert

            log.info("Converting the network to LiteRT in %s.", name)
            convert(self.network(decoder), decoder, output, int8=name == "int8")

        self.check_fits(decoder)
        settings = [GRAPH_FORMAT, self.checkpoint.digest, decoder.name]
        graph = self.resources.workspace.derived.get(f"{name}.tflite", settings, [], make)
        return LiteBackend(graph, self.resources.threads)


class Voter(NamedTuple):
    model: TrainedModel
    decoder: Decoder | None  # None if it is a checkpoint of the experiment at hand
    weight: float


class Ensemble(TrainedModel):
    """Runners that only look into a network see the first voter's."""

    def __init__(self, resources: Resources, voters: Sequence[Voter]) -> None:
        super().__init__(resources, voters[0].model.checkpoint)
        self._voters = voters

    def _backend(self, decoder: CTCDecoder, name: BackendName) -> Backend:
        self._check_is_one_model()
        return super()._backend(decoder, name)

    def parallel_model(self, decoder: ParallelDecoder) -> ParallelModel:
        self._check_is_one_model()
        return super().parallel_model(decoder)

    def _check_is_one_model(self) -> None:
        for model, *_ in self._voters:
            if model.checkpoint.digest != self.checkpoint.digest:
                raise _not_stepwise(self.checkpoint, model.checkpoint)

    def members(self, decoder: AutoregressiveDecoder) -> list["Member"]:
        wanted, checked = self.resources.workspace.vocabulary(decoder.vocabulary), []
        for model, own, weight in self._voters:
            if not isinstance(own := own or decoder, AutoregressiveDecoder):
                raise _not_stepwise(self.checkpoint, model.checkpoint)
            model.check_fits(own)
            found = model.resources.workspace.vocabulary(own.vocabulary)
            if found.digest != wanted.digest:
                pairs = enumerate(zip(wanted.tokens, found.tokens, strict=False))
                first = [f" Token {at} is {b!r}, not {a!r}." for at, (a, b) in pairs if a != b][:1]
                raise UserError(
                    f"{model.checkpoint.path} has another target vocabulary than "
                    f"[{decoder.name}]: {len(found):,} tokens against {len(wanted):,}."
                    f"{''.join(first)} The models of an ensemble must be trained with the same."
                )
            checked.append((model, own, weight))
        return [model.members(own)[0]._replace(weight=weight) for model, own, weight in checked]


def _not_stepwise(first: Checkpoint, other: Checkpoint) -> UserError:
    return UserError(
        f"{first.path} and {other.path} cannot form an ensemble: the positions of a "
        "non-autoregressive model align with no other's. For checkpoints of one run, use its "
        "variables.data.avg."
    )
