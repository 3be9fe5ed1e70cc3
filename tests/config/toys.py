"""Small targets for the INI files in these tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from nmexp.config import Catalog
from nmexp.errors import require
from nmexp.ranges import KeepProbability, PositiveInt


@dataclass
class Encoder:
    name: str
    depth: PositiveInt
    width: int = 8
    heads: int = 2
    keep: KeepProbability = 1.0
    parent: "Encoder | None" = None

    def __post_init__(self):
        require(("heads", self.width % self.heads == 0, "must divide the width."))


@dataclass
class Plain:
    encoder: Encoder | None = None


@dataclass
class Beam(Plain):
    size: PositiveInt = 4
    precision: Literal["float32", "int8"] = "float32"


@dataclass
class Box:
    content: Any = None


@dataclass
class Main:
    name: str = "Untitled"
    output: str = "out"
    epochs: PositiveInt = 1
    rate: float = 0.1
    period: PositiveInt | str = 20
    note: str | None = "none yet"
    files: Sequence[str] = ()
    runners: Sequence[Plain] = ()
    metric: Callable[..., object] | None = None
    anything: Any = None


CATALOG = Catalog(
    {
        "encoders.Encoder": f"{__name__}:Encoder",
        "runners.Plain": f"{__name__}:Plain",
        "runners.Beam": f"{__name__}:Beam",
        "toys.Box": f"{__name__}:Box",
        "tf.train.Box": f"{__name__}:Box",
    },
    refused={"encoders.imagenet.*": "only text is translated."},
)

EXPERIMENT = """\
[vars]
root="runs"
out="{root}/base"
depth=2

[main]
output=$out
runners=[<beam>]

[encoder]
class=encoders.Encoder
depth=$depth

[beam]
class=runners.Beam
encoder=<encoder>
size=5
"""
