"""The recurrent encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from nmexp.errors import require
from nmexp.keys import Training
from nmexp.parts.part import Builder, Part, SequencePart
from nmexp.ranges import KeepProbability, PositiveInt

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer

CellName = Literal["GRU", "NematusGRU", "LSTM"]
Direction = Literal["forward", "backward", "bidirectional"]
LayerSetting = (
    tuple[PositiveInt] | tuple[PositiveInt, Direction] | tuple[PositiveInt, Direction, CellName]
)


class _Shape(NamedTuple):
    size: int
    direction: str
    cell: str


@dataclass(kw_only=True, eq=False)
class RecurrentEncoder(SequencePart):
    """Neural Monkey's dialects give the layers as `rnn_size`, `rnn_layers` or `rnn_sizes`.

    A residual connection skips each layer that keeps the width.
    """

    input_sequence: SequencePart
    rnn_size: PositiveInt | None = None
    rnn_layers: Sequence[LayerSetting] = ()
    rnn_sizes: Sequence[PositiveInt] = ()
    rnn_directions: Sequence[Direction] = ()
    rnn_cell: CellName = "GRU"
    rnn_direction: Direction = "bidirectional"
    join_directions: Literal["concatenate", "mean"] = "concatenate"
    add_residual: bool = False
    add_layer_norm: bool = False
    include_final_layer_norm: bool = True
    dropout_keep_prob: Training[KeepProbability] = 1.0

    def __post_init__(self) -> None:
        require(
            (
                "rnn_size",
                sum(map(bool, (self.rnn_size, self.rnn_layers, self.rnn_sizes))) == 1,
                "give one of rnn_size, rnn_layers and rnn_sizes.",
            ),
            (
                "rnn_directions",
                len(self.rnn_directions) in (0, len(self.rnn_sizes)),
                "needs one for each of rnn_sizes.",
            ),
        )

    @property
    def _shapes(self) -> list[_Shape]:
        sizes = self.rnn_sizes or [self.rnn_size or 0]
        directions = self.rnn_directions or [self.rnn_direction] * len(sizes)
        given = self.rnn_layers or zip(sizes, directions, strict=True)
        defaults = (0, self.rnn_direction, self.rnn_cell)
        return [_Shape._make((*each, *defaults[len(each) :])) for each in given]

    def _width_of(self, shape: _Shape) -> int:
        doubles = shape.direction == "bidirectional" and self.join_directions == "concatenate"
        return shape.size * (1 + doubles)

    @property
    def width(self) -> int:
        return self._width_of(self._shapes[-1])

    def inputs(self) -> Sequence[Part]:
        return [self.input_sequence]

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.basic import LayerNorm
        from nmexp.nn.cells import CELLS
        from nmexp.nn.recurrent import RecurrentLayer, RecurrentStack

        widths = [self.input_sequence.width, *map(self._width_of, self._shapes[:-1])]
        stack = [
            RecurrentLayer(
                None if direction == "backward" else CELLS[cell](inputs, size),
                None if direction == "forward" else CELLS[cell](inputs, size),
                averaged=self.join_directions == "mean",
            )
            for inputs, (size, direction, cell) in zip(widths, self._shapes, strict=True)
        ]
        return RecurrentStack(
            stack,
            list(map(LayerNorm, widths)) if self.add_layer_norm else [],
            LayerNorm(self.width) if self.include_final_layer_norm else None,
            residual=self.add_residual,
            keep_probability=self.dropout_keep_prob,
        )
