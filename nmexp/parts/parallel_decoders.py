"""Non-autoregressive decoders that first settle the target's length, and then fill it in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from nmexp.errors import require
from nmexp.keys import Training
from nmexp.parts.decoder import TokenDecoder
from nmexp.parts.embedded_sequence import EmbeddedSequence
from nmexp.parts.part import Builder, Part, SequencePart
from nmexp.parts.transformer_encoder import TransformerEncoder
from nmexp.ranges import Fraction, PositiveInt

if TYPE_CHECKING:
    from nmexp.nn.basic import Layer


@dataclass(kw_only=True, eq=False)
class ParallelDecoder(TokenDecoder):
    """Its input is made of copies of the states of `copied`, by default the source's embeddings."""

    encoder: SequencePart
    copied: SequencePart | None = None
    depth: PositiveInt
    ff_hidden_size: PositiveInt
    n_heads: PositiveInt
    positional_attention: bool = True
    tie_embeddings: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        copied, width = self._copied, self.embedding_width
        require(
            (
                "copied",
                copied.origin is self.encoder.origin and copied.states_per_token == 1,
                f"[{copied.name}] must have one state for each token that the encoder reads.",
            ),
            (
                "encoder",
                self.encoder.states_per_token == 1,
                "it must keep one state for each token.",
            ),
            ("copied", copied.width == width, f"it must be as wide as the embeddings: {width}."),
            ("n_heads", width % self.n_heads == 0, f"must divide the width, which is {width}."),
        )

    @property
    def _copied(self) -> SequencePart:
        return self.copied or cast(SequencePart, self.encoder.origin)

    @property
    def cut_at(self) -> None:
        """The length is learnt, so no target may be cut."""

    def inputs(self) -> Sequence[Part]:
        return [self.encoder, self._copied]

    def _stack(self, builder: Builder) -> Any:
        return TransformerEncoder(
            name=self.name,
            input_sequence=self._copied,
            input_for_cross_attention=self.encoder,
            depth=self.depth,
            ff_hidden_size=self.ff_hidden_size,
            n_heads=self.n_heads,
            positional_attention=self.positional_attention,
            dropout_keep_prob=self.dropout_keep_prob,
        ).layer(builder)


class Fertilities(NamedTuple):
    """What training is fed beside the tokens, from the word alignments in the series `data_id`."""

    name: str
    data_id: str
    source: EmbeddedSequence
    target: "FertilityDecoder"


@dataclass(kw_only=True, eq=False)
class FertilityDecoder(ParallelDecoder):
    """Predicts how often each source token is copied. `alignments` names a training series."""

    alignments: Training[str] = "alignments"
    max_fertility: PositiveInt = 10

    @property
    def fertilities(self) -> Fertilities:
        source = cast(EmbeddedSequence, self.encoder.origin)
        return Fertilities(f"{self.name}/fertilities", self.alignments, source, self)

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.basic import Linear
        from nmexp.nn.parallel import Fertility

        predictor = Linear(self.encoder.width, self.max_fertility + 1)
        lexicon = self.lexicon(builder, self.embedding_width)
        return Fertility(lexicon, self._stack(builder), predictor, self.fertilities.name)


@dataclass(kw_only=True, eq=False)
class RefinementDecoder(ParallelDecoder):
    """Predicts the length and writes a draft, which a second decoder then mends again and again.

    That one trains `training_passes` times: on the last prediction or, for a share `denoising` of
    the sentences, on the reference with a share `noise` of its tokens spoilt.
    """

    max_length_difference: PositiveInt = 50
    training_passes: Training[PositiveInt] = 2
    denoising: Training[Fraction] = 0.5
    noise: Training[Fraction] = 0.3

    def layer(self, builder: Builder) -> "Layer":
        from nmexp.nn.basic import Linear
        from nmexp.nn.parallel import Denoising, Refinement

        return Refinement(
            self.lexicon(builder, self.embedding_width),
            self._stack(builder),
            self._stack(builder),
            Linear(self.encoder.width, 2 * self.max_length_difference + 1),
            Denoising(self.training_passes, self.denoising, self.noise),
        )
