"""The INI sections that say what is minimised, and how."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from nmexp.errors import require
from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.ranges import Fraction, NonNegativeFloat, PositiveFloat, PositiveInt
from nmexp.training.schedules import Progress, Schedule


@dataclass(kw_only=True, frozen=True)
class Optimizer(ABC):
    name: str = "optimizer"
    learning_rate: PositiveFloat | Schedule = 0.001

    def rate(self, progress: Progress) -> float:
        rate = self.learning_rate
        return rate.rate(progress) if isinstance(rate, Schedule) else rate

    @abstractmethod
    def rule(self, weights: Sequence[Any]) -> Any:
        """An object whose `apply(gradients, rate)` updates `weights`."""


@dataclass(kw_only=True, frozen=True)
class Adam(Optimizer):
    """`weight_decay` is decoupled, as in AdamW, and spares biases and norms."""

    beta1: Fraction = 0.9
    beta2: Fraction = 0.999
    epsilon: PositiveFloat = 1e-8
    weight_decay: NonNegativeFloat = 0.0

    def rule(self, weights: Sequence[Any]) -> Any:
        from nmexp.nn.adam import AdamRule

        return AdamRule(weights, self.beta1, self.beta2, self.epsilon, self.weight_decay)


@dataclass(kw_only=True, frozen=True)
class Objective:
    """A decoder's loss per target token."""

    decoder: CTCDecoder
    weight: float | None = None


@dataclass(kw_only=True, eq=False)
class Trainer:
    """Minimises the weighted sum of `objectives`, or of the losses of `decoders`.

    `clip_norm` limits each tensor's gradient, and `global_clip_norm` all of them together.
    """

    objectives: Sequence[Objective] = ()
    decoders: Sequence[CTCDecoder] = ()
    decoder_weights: Sequence[float] | None = None
    optimizer: Optimizer = Adam(learning_rate=1e-4)
    batches_per_update: PositiveInt = 1
    clip_norm: PositiveFloat | None = None
    global_clip_norm: PositiveFloat | None = None
    l1_weight: NonNegativeFloat = 0.0
    l2_weight: NonNegativeFloat = 0.0
    loss_weights: dict[CTCDecoder, float] = field(init=False)

    def __post_init__(self) -> None:
        weights = self.decoder_weights or [1.0] * len(self.decoders)
        require(
            ("objectives", self.objectives or self.decoders, "give objectives or decoders."),
            ("decoder_weights", len(weights) == len(self.decoders), "needs one for each decoder."),
        )
        self.loss_weights = dict(zip(self.decoders, weights, strict=True))
        for objective in self.objectives:
            weight = 1.0 if objective.weight is None else objective.weight
            decoder = objective.decoder
            self.loss_weights[decoder] = self.loss_weights.get(decoder, 0.0) + weight
