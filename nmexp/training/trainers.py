"""The INI sections that say what is minimised, and which weights may change."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from nmexp.data.dataset import Dataset
from nmexp.errors import require
from nmexp.keys import Section
from nmexp.parts.decoder import Decoder
from nmexp.parts.part import Part
from nmexp.ranges import NonNegativeFloat, PositiveFloat, PositiveInt
from nmexp.training.optimizers import Adam, Optimizer


@dataclass(kw_only=True, frozen=True)
class Objective:
    """A decoder's loss per target token."""

    decoder: Decoder
    weight: float | None = None


@dataclass(kw_only=True, eq=False)
class Trainer(Section):
    """Minimises the weighted sum of `objectives`, or of the losses of `decoders`.

    `clip_norm` limits each tensor's gradient, and `global_clip_norm` all of them together.
    `var_scopes` are beginnings of the keys of the only weights to train. `frozen` has parts, and
    patterns of keys. The batches of `datasets` go only to the trainers that name them.
    """

    objectives: Sequence[Objective] = ()
    decoders: Sequence[Decoder] = ()
    decoder_weights: Sequence[float] | None = None
    optimizer: Optimizer = Adam(learning_rate=1e-4)
    part_optimizers: Sequence[tuple[Part, Optimizer]] = ()
    datasets: Sequence[Dataset] = ()
    frozen: Sequence[Part | str] = ()
    var_scopes: Sequence[str] | None = None
    batches_per_update: PositiveInt = 1
    clip_norm: PositiveFloat | None = None
    global_clip_norm: PositiveFloat | None = None
    l1_weight: NonNegativeFloat = 0.0
    l2_weight: NonNegativeFloat = 0.0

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

    @property
    def rotation(self) -> Sequence["Trainer"]:
        return [self]

    def optimizer_for(self, key: str) -> Optimizer | None:
        """None if the weight with this key is not to be trained."""

        def owns(part: Part | str) -> bool:
            if isinstance(part, str):
                return fnmatchcase(key, part)
            return key.startswith(tuple(f"{each.name}/" for each in part.with_inner_parts()))

        is_in_scope = any(owns(f"{scope}*") for scope in self.var_scopes or [""])
        if any(map(owns, self.frozen)) or not is_in_scope:
            return None
        return next((own for part, own in self.part_optimizers if owns(part)), self.optimizer)


Rotations = tuple[tuple[Trainer, ...], ...]
"""Each update goes to the next trainer of each."""


@dataclass(kw_only=True, eq=False)
class MultitaskTrainer:
    """Each update goes to the next of `trainers`."""

    trainers: Sequence[Trainer]

    def __post_init__(self) -> None:
        require(("trainers", self.trainers, "name at least one trainer."))

    @property
    def rotation(self) -> Sequence[Trainer]:
        return self.trainers
