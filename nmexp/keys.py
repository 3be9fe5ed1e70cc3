"""What a key of an INI section has an effect on.

A key says so in its annotation, as `dropout_keep_prob: Training[float] = 1.0` does. Checkpoints,
resuming, tuning, sweeps and reports all read this one tag. An untagged key is taken to matter as
much as its section can, so the keys of a part count towards its weights.
"""

from enum import IntEnum
from typing import Annotated, Any, TypeVar

Value = TypeVar("Value")


class Effect(IntEnum):
    """A key with one of these effects may also have the lesser ones."""

    NONE = 0
    INCIDENTAL = 1
    OUTPUT = 2
    DECODING = 3
    TRAINING = 4
    WEIGHTS = 5


NoEffect = Annotated[Value, Effect.NONE]
"""The key is accepted only because Neural Monkey's files have it."""
Incidental = Annotated[Value, Effect.INCIDENTAL]
"""The key names things, or sets how much is logged or where files go. It changes no result."""
Output = Annotated[Value, Effect.OUTPUT]
"""The key changes what is written or scored, but not the search."""
Decoding = Annotated[Value, Effect.DECODING]
"""The key changes how a trained model is searched."""
Training = Annotated[Value, Effect.TRAINING]
"""The key changes which weights are learnt, but not what a checkpoint's weights mean."""

GIVEN_KEYS = "_given_keys"
"""The attribute under which an object of the user's own class remembers its section's keys."""


class Section:
    """An INI section is one object, however alike its keys are to another's."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        # A plain @dataclass would compare by value, and make the object unfit to be a key.
        cls.__eq__, cls.__hash__ = object.__eq__, object.__hash__  # type: ignore[method-assign]
