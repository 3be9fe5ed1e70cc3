"""Everything but the weights and the optimisers' slots that an exact resume needs."""

import logging
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

from nmexp.errors import UserError
from nmexp.network.checkpoint import Blueprint, Checkpoint
from nmexp.training.best import LAST, PREVIOUS
from nmexp.training.corpus import Position

log = logging.getLogger("nmexp")


@dataclass
class State:
    """Dropout and the order of the data follow from the seed and these."""

    settings: Blueprint  # those that a resumed run may not change
    replicas: int
    loss_scale: float
    step: int = 0
    position: Position = Position()
    batches: int = 0
    seconds: float = 0.0
    skipped: int = 0
    skipped_in_a_row: int = 0
    last_done: dict[str, tuple[int, float]] = field(default_factory=dict)  # by the period's key
    validation_is_due: bool = False
    validated_step: int = -1
    improvements: list[bool] = field(default_factory=list)
    merits: dict[str, float] = field(default_factory=dict)  # see `BestCheckpoints`
    is_finished: bool = False
    metric: Any = None  # describes the score that `merits` holds

    def __post_init__(self) -> None:
        self.position = Position(*self.position)
        if "evaluation" in self.settings.get("main", ()):
            self._migrate_first_format()

    def _migrate_first_format(self) -> None:
        """It had "a.b" for the key b of a section a, and the metric among the settings."""
        nested: Blueprint = {name: {} for name in self.settings}
        for name, keys in self.settings.items():
            for path, value in keys.items():
                *outer, key = path.split(".")
                reduce(lambda at, step: at.setdefault(step, {}), outer, nested[name])[key] = value
        selecting, minimizes = (nested["main"].pop(k) for k in ("evaluation", "minimize_metric"))
        self.settings, self.metric = nested, [*selecting[0], minimizes] if selecting else None

    @property
    def validations_since_best(self) -> int:
        return [*reversed(self.improvements), True].index(True)


def latest_whole(directory: Path) -> Checkpoint | None:
    """The checkpoint to resume from, if training has saved any."""
    damage = None
    for path in filter(Path.exists, [directory / LAST, directory / PREVIOUS]):
        try:
            checkpoint = Checkpoint(path)
            checkpoint.check_is_whole()
        except UserError as error:
            damage = damage or error
            continue
        if checkpoint.training is None:
            raise UserError(f"{path} holds only weights, so it cannot be resumed. Pass -f.")
        if damage:
            log.warning("%s Falling back to %s.", damage, path)
        return checkpoint
    if damage:
        raise damage
    return None
