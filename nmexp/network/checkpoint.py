"""Stored weights: a NumPy archive that also says which parts and vocabularies they belong to."""

import dataclasses
import hashlib
import json
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from nmexp.data.dataset import Dataset
from nmexp.data.derived import plain
from nmexp.data.vocabulary_sources import VocabularySource
from nmexp.data.workspace import Workspace
from nmexp.errors import UserError, suggest
from nmexp.files import parse_versioned, written_aside
from nmexp.parts.part import Part, in_running_order, lasting_settings

FORMAT = 1
HEADER, OPTIMIZER = "header", "optimizer:"

Blueprint = dict[str, dict[str, Any]]
Arrays = Mapping[str, np.ndarray]


def described(
    value: object, workspace: Workspace, keys_of: Callable[[Any], Mapping[str, object]]
) -> Any:
    """A setting as JSON data that holds no path. `keys_of` opens the dataclasses within it."""
    if isinstance(value, Part | Dataset):
        return f"<{value.name}>"
    if isinstance(value, VocabularySource):
        vocabulary = workspace.vocabulary(value)
        return f"{len(vocabulary)} tokens with the hash {vocabulary.digest[:16]}"
    if isinstance(value, list | tuple):
        return [described(item, workspace, keys_of) for item in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return settings_of(value, workspace, keys_of)
    return plain(value)


def settings_of(
    section: object, workspace: Workspace, keys_of: Callable[[Any], Mapping[str, object]]
) -> dict[str, Any]:
    settings = {
        key: described(value, workspace, keys_of) for key, value in keys_of(section).items()
    }
    return {"class": type(section).__name__, **settings}


def blueprint(outputs: Sequence[Part], workspace: Workspace) -> Blueprint:
    """For each part, the settings that give its weights their meaning."""
    parts = in_running_order(outputs)
    return {part.name: settings_of(part, workspace, lasting_settings) for part in parts}


def differences(before: Blueprint, now: Blueprint) -> list[str]:
    found = []
    for name, settings in now.items():
        if name not in before:
            found.append(f"[{name}] was not trained.{suggest(name, before)}")
        found += [
            f"[{name}] {key} was {earlier}, and is now {settings.get(key)}."
            for key, earlier in before.get(name, {}).items()
            if settings.get(key) != earlier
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
