"""The INI sections that say how a gradient changes the weights."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from nmexp.keys import Section
from nmexp.ranges import Fraction, NonNegativeFloat, PositiveFloat
from nmexp.training.schedules import Rate

if TYPE_CHECKING:
    from nmexp.nn.updates import UpdateRule


@dataclass(kw_only=True, frozen=True, eq=False)
class Optimizer(Section, ABC):
    """`weight_decay` is decoupled, as in AdamW, and spares biases and norms."""

    name: str = "optimizer"
    learning_rate: Rate = 0.001
    weight_decay: NonNegativeFloat = 0.0

    @abstractmethod
    def kernel(self) -> tuple[str, Sequence[str], dict[str, Any]]:
        """TensorFlow's raw operation, the names of its slots, and its constant arguments."""

    def rule(self, weights: Sequence[Any]) -> "UpdateRule":
        from nmexp.nn.updates import UpdateRule

        return UpdateRule(weights, *self.kernel(), self.weight_decay)


@dataclass(kw_only=True, frozen=True, eq=False)
class Adam(Optimizer):
    beta1: Fraction = 0.9
    beta2: Fraction = 0.999
    epsilon: PositiveFloat = 1e-8

    def kernel(self) -> tuple[str, Sequence[str], dict[str, Any]]:
        constants = {"beta1": self.beta1, "beta2": self.beta2, "epsilon": self.epsilon}
        return "ResourceApplyAdam", ["m", "v"], constants


@dataclass(kw_only=True, frozen=True, eq=False)
class Adadelta(Optimizer):
    rho: Fraction = 0.95
    epsilon: PositiveFloat = 1e-8

    def kernel(self) -> tuple[str, Sequence[str], dict[str, Any]]:
        constants = {"rho": self.rho, "epsilon": self.epsilon}
        return "ResourceApplyAdadelta", ["accum", "accum_update"], constants


@dataclass(kw_only=True, frozen=True, eq=False)
class Momentum(Optimizer):
    momentum: Fraction = 0.0
    use_nesterov: bool = False

    def kernel(self) -> tuple[str, Sequence[str], dict[str, Any]]:
        constants = {"momentum": self.momentum, "use_nesterov": self.use_nesterov}
        return "ResourceApplyMomentum", ["accum"], constants
