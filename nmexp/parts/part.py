"""What every part of a network offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from nmexp.data.vocabulary import Vocabulary
from nmexp.data.vocabulary_sources import VocabularySource

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer

TRAINING_ONLY = {"training_only": True}
"""Field metadata for a key that may change without making a checkpoint mean something else."""


@dataclass(frozen=True)
class Builder:
    """What a part may ask for while it makes its layer."""

    vocabulary: Callable[[VocabularySource], Vocabulary]
    layer_of: Callable[["Part"], Any]


@dataclass(kw_only=True, eq=False)
class Part(ABC):
    """A part names its upstream parts but never calls them; the network runs each once."""

    name: str

    def inputs(self) -> Sequence["Part"]:
        """The parts whose outputs the layer is called with, after the feed."""
        return ()

    @abstractmethod
    def layer(self, builder: Builder) -> "Layer": ...


class SequencePart(Part):
    """A part whose output is `Encoded`: a state for each position."""

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    def origin(self) -> "Part":
        """The embedded sequence whose length sets this one's."""
        return self._parent.origin

    @property
    def states_per_token(self) -> int:
        return self._parent.states_per_token

    @property
    def _parent(self) -> "SequencePart":
        parent = self.inputs()[0]
        assert isinstance(parent, SequencePart)
        return parent


def in_running_order(outputs: Iterable[Part]) -> list[Part]:
    """The given parts and all that they need, each after its inputs."""
    ordered: dict[Part, None] = {}

    def visit(part: Part) -> None:
        if part not in ordered:
            for upstream in part.inputs():
                visit(upstream)
            ordered[part] = None

    for output in outputs:
        visit(output)
    return list(ordered)
