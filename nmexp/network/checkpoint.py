"""Stored weights: a NumPy archive that also says which parts and vocabularies they belong to."""

import dataclasses
import hashlib
import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from nmexp.data.derived import plain
from nmexp.data.vocabulary_sources import VocabularySource
from nmexp.data.workspace import Workspace
from nmexp.errors import UserError, suggest
from nmexp.files import parse_versioned, written_aside
from nmexp.parts.part import Part, in_running_order

FORMAT = 1
HEADER = "header"

Blueprint = dict[str, dict[str, Any]]
Arrays = Mapping[str, np.ndarray]


def blueprint(outputs: Sequence[Part], workspace: Workspace) -> Blueprint:
    """For each part, the settings that give its weights their meaning."""

    def described(value: object) -> Any:
        if isinstance(value, Part):
            return f"<{value.name}>"
        if isinstance(value, VocabularySource):
            vocabulary = workspace.vocabulary(value)
            return f"{len(vocabulary)} tokens with the hash {vocabulary.digest[:16]}"
        return [described(item) for item in value] if isinstance(value, list) else plain(value)

    return {
        part.name: {"class": type(part).__name__}
        | {
            field.name: described(getattr(part, field.name))
            for field in dataclasses.fields(part)
            if not field.metadata.get("training_only")
        }
        for part in in_running_order(outputs)
    }


def save_checkpoint(path: Path, arrays: Arrays, parts: Blueprint, step: int) -> None:
    digest = hashlib.sha256()
    for array in arrays.values():
        digest.update(np.ascontiguousarray(array).data)
    header = {"format": FORMAT, "step": step, "digest": digest.hexdigest(), "parts": parts}
    contents: dict[str, Any] = {HEADER: np.array(json.dumps(header)), **arrays}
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

    def arrays(self) -> dict[str, np.ndarray]:
        with self._archive() as archive:
            return {key: archive[key] for key in archive.files if key != HEADER}

    def check_fits(self, parts: Blueprint) -> None:
        """Refuse a model that differs, even where the shapes of its weights would agree."""
        differences = []
        for name, settings in parts.items():
            if name not in self.parts:
                differences.append(f"[{name}] was not trained.{suggest(name, self.parts)}")
            differences += [
                f"[{name}] {key} was {trained}, and is now {settings.get(key)}."
                for key, trained in self.parts.get(name, {}).items()
                if settings.get(key) != trained
            ]
        if differences:
            heading = f"{self.path} belongs to another model. Undo the change, or train again:"
            raise UserError("\n  ".join([heading, *differences]))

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
