"""What every part of a network offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from nmexp.config.effects import keys_affecting
from nmexp.data.vocabulary import Vocabulary
from nmexp.data.vocabulary_sources import VocabularySource
from nmexp.keys import Effect, Incidental, Section, Training
from nmexp.parts.initializers import Initializer

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer


def lasting_settings(part: "Part") -> dict[str, object]:
    """Return the keys of a part that give its weights their meaning."""
    return keys_affecting(part, Effect.WEIGHTS)


@dataclass(frozen=True)
class Builder:
    """What a part may ask for while it makes its layer."""

    vocabulary: Callable[[VocabularySource], Vocabulary]
    layer_of: Callable[["Part"], Any]


@dataclass(kw_only=True, eq=False)
class Part(Section, ABC):
    """A part names its upstream parts but never calls them; the network runs each once."""

    name: str
    reuse: "Part | None" = None
    initializers: Training[Sequence[tuple[str, Initializer]] | None] = None
    load_checkpoint: Training[str | None] = None
    save_checkpoint: Incidental[str | None] = None

    def inputs(self) -> Sequence["Part"]:
        """The parts whose outputs the layer is called with, after the feed."""
        return ()

    @abstractmethod
    def layer(self, builder: Builder) -> "Layer": ...

    @property
    def lender(self) -> "Part | None":
        """The part whose whole layer serves as this one's."""
        return self.reuse

    @property
    def inner_parts(self) -> Sequence["Part"]:
        """Those of its inputs that this part made, and that so belong to its section."""
        return ()

    def with_inner_parts(self) -> list["Part"]:
        return [self, *(each for part in self.inner_parts for each in part.with_inner_parts())]


class SequencePart(Part):
    """A part whose output is `Encoded`: a state for each position."""

    @property
    def width(self) -> int:
        return self._parent.width

    @property
    def summary_width(self) -> int:
        return self.width

    @property
    def origin(self) -> "Part":
        """The embedded sequence whose length sets this one's."""
        return self._parent.origin

    @property
    def states_per_token(self) -> int:
        """Zero if tokens are pooled."""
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
