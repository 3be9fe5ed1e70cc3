"""Stored weights: a NumPy archive that also says which parts and vocabularies they belong to."""

import hashlib
import json
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from nmexp.config.effects import changes, settings_of
from nmexp.data.dataset import Dataset
from nmexp.data.vocabulary_sources import VocabularySource
from nmexp.data.workspace import Workspace
from nmexp.errors import UserError, suggest
from nmexp.files import parse_versioned, written_aside
from nmexp.keys import Effect
from nmexp.parts.part import Part, in_running_order

FORMAT = 2
HEADER, OPTIMIZER = "header", "optimizer:"

Blueprint = dict[str, dict[str, Any]]
Arrays = Mapping[str, np.ndarray]


def by_name_or_hash(workspace: Workspace) -> Callable[[object], str | None]:
    """Return how a description names other sections, so that it holds no path."""

    def special(value: object) -> str | None:
        if isinstance(value, VocabularySource):
            vocabulary = workspace.vocabulary(value)
            return f"{len(vocabulary)} tokens with the hash {vocabulary.digest[:16]}"
        return f"<{value.name}>" if isinstance(value, Part | Dataset) else None

    return special


def blueprint(
    outputs: Sequence[Part], workspace: Workspace, least: Effect = Effect.WEIGHTS
) -> Blueprint:
    """Return, for each part, the settings that give its weights their meaning."""
    special = by_name_or_hash(workspace)
    return {part.name: settings_of(part, least, special) for part in in_running_order(outputs)}


def differences(before: Blueprint, now: Blueprint) -> list[str]:
    found = []
    for name, settings in now.items():
        if name not in before:
            found.append(f"[{name}] was not trained.{suggest(name, before)}")
        found += [
            f"[{name}] {key} was {earlier}, and is now {later}."
            for key, earlier, later in changes(before.get(name, settings), settings)
        ]
    return found


def save_checkpoint(
    path: Path, arrays: Arrays, parts: Blueprint, step: int, training: object = None
) -> None:
    """`training` is the JSON data, and arrays with the prefix OPTIMIZER the rest, that resumes."""
    digest = hashlib.sha256()
    for key, array in arrays.items():
        if not key.startswith(OPTIMIZER):
            digest.update(np.ascontiguousarray(array).data)
    header = {"format": FORMAT, "step": step, "digest": digest.hexdigest(), "parts": parts}
    contents: dict[str, Any] = {HEADER: json.dumps({**header, "training": training}), **arrays}
    with written_aside(path) as aside, aside.open("wb") as stream:
        np.savez(stream, **contents)


class Checkpoint:
    """Opening one reads only its header."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._archive() as archive:
            header = parse_versioned(str(archive[HEADER]), path, FORMAT)
        self.step: int = header["step"]
        self.digest: str = header["digest"]
        self.parts: Blueprint = header["parts"]
        self.training: Any = header.get("training")

    def arrays(self, *, with_optimizer: bool = False) -> dict[str, np.ndarray]:
        left_out = () if with_optimizer else OPTIMIZER
        with self._archive() as archive:
            keys = (key for key in archive.files if key != HEADER and not key.startswith(left_out))
            return {key: archive[key] for key in keys}

    def check_is_whole(self) -> None:
        with self._archive() as archive:
            if archive.zip.testzip() is not None:
                raise zipfile.BadZipFile

    def check_fits(self, parts: Blueprint) -> None:
        """Refuse a model that differs, even where the shapes of its weights would agree."""
        if found := differences(self.parts, parts):
            heading = f"{self.path} belongs to another model. Undo the change, or train again:"
            raise UserError("\n  ".join([heading, *found]))

    @contextmanager
    def _archive(self) -> Iterator[Any]:
        try:
            with self.path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
                yield archive
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError):
            raise UserError(
                f"{self.path}: not a whole nmexp checkpoint. Restore it, or choose another."
            ) from None


def averaged(checkpoints: Sequence[Checkpoint]) -> dict[str, np.ndarray]:
    """The plain mean, with one checkpoint in memory at a time beside the sum."""
    total = checkpoints[0].arrays()
    for checkpoint in checkpoints[1:]:
        for key, array in checkpoint.arrays().items():
            total[key] += array
    return {key: array / len(checkpoints) for key, array in total.items()}
