"""An export: a folder of plain data that translates without TensorFlow and runs no code."""

import dataclasses
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from nmexp.data.sequences import Field
from nmexp.data.spelling import Spelling
from nmexp.data.vocabulary import Subwords, Vocabulary, WordList
from nmexp.errors import UserError
from nmexp.files import read_versioned, write_versioned
from nmexp.lm.model import NgramModel
from nmexp.locks import folder_written_aside
from nmexp.runtime.ctc import CTCEngine, GreedySearch, Search, WeightedSearch
from nmexp.runtime.ctranslate2 import CTranslate2Engine
from nmexp.runtime.engine import Engine
from nmexp.runtime.frame_reader import FrameReader
from nmexp.runtime.litert import LiteBackend
from nmexp.runtime.stepwise import Limit
from nmexp.runtime.translator import Translator, suits_text_layer
from nmexp.search.beam import BUILT_IN_FEATURES, BeamSearch
from nmexp.search.features import NonWords
from nmexp.search.stepwise import BeamSettings
from nmexp.text.glossary import Glossary
from nmexp.text.layer import TextSettings
from nmexp.text.style import Style

FORMAT = 2
MANIFEST = "model.json"
FEATURES = {kind.__name__: kind for kind in BUILT_IN_FEATURES}
BEAM_KEYS = ("beam_size", "divide_by_frames", "prune_margin", "score_margin")


class Export:
    """One that is being written to `folder`."""

    def __init__(self, folder: Path, runner: str, max_input_tokens: int | None) -> None:
        self.folder, self._runner = folder, runner
        self._header: dict[str, Any] = {"runner": runner, "max_input_tokens": max_input_tokens}

    def hold_text_layer(self, text: TextSettings | None) -> None:
        self._header["text_layer"] = text and {
            "languages": text.languages,
            "style": dataclasses.asdict(text.style),
            "glossary": text.glossary.terms,
        }

    def hold_ctc(self, reader: FrameReader, search: Search) -> None:
        assert isinstance(reader.backend, LiteBackend)
        self._describe(
            reader.fields,
            reader.target,
            graph=self._include(reader.backend.path),
            split_factor=reader.split_factor,
            beam=self._beam(search) if isinstance(search, WeightedSearch) else None,
        )

    def hold_transformer(
        self,
        fields: Sequence[Field],
        target: Vocabulary,
        settings: BeamSettings,
        limit: Limit,
        rank: int,
    ) -> None:
        """CTranslate2's own files are already in the folder."""
        keys = {key.name: getattr(settings, key.name) for key in dataclasses.fields(BeamSettings)}
        self._describe(
            fields, target, ctranslate2={"beam": keys, "limit": limit._asdict()}, rank=rank
        )

    def _beam(self, search: WeightedSearch) -> dict[str, Any]:
        beam, features = search.beam, []
        for feature, weight in zip(beam.features, search.weights, strict=True):
            if type(feature) not in BUILT_IN_FEATURES:
                raise UserError(
                    f"[{self._runner}] the feature {feature.name} is Python code, which an export "
                    "cannot hold. Translate from the run directory, or export another runner."
                )
            keys = dict(vars(feature))
            if isinstance(feature, NonWords):
                keys["language_model"] = self._include(beam.word_lists[feature.language_model])
            elif "language_model" in keys:
                model = beam.models[beam.sources.index(keys["language_model"])]
                keys["language_model"] = self._include(model.path)
            features.append({"class": type(feature).__name__, "weight": weight, "keys": keys})
        return {key: getattr(beam, key) for key in BEAM_KEYS} | {"features": features}

    def _describe(self, fields: Sequence[Field], target: Vocabulary, **engine: object) -> None:
        sources = [vars(f) | {"vocabulary": self._vocabulary(f.vocabulary)} for f in fields]
        texts = {"sources": sources, "target": self._include(target.path)}
        write_versioned(self.folder / MANIFEST, FORMAT, self._header | texts | engine)

    def _vocabulary(self, vocabulary: Vocabulary) -> str | None:
        return None if vocabulary.spells_words else self._include(vocabulary.path)

    def _include(self, path: Path) -> str:
        return shutil.copyfile(path, self.folder / path.name).name


@contextmanager
def exporting(directory: Path, runner: str, max_input_tokens: int | None) -> Iterator[Export]:
    """The folder appears whole or not at all."""
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise UserError(f"{directory} exists and is not an empty folder. Choose another name.")
    with folder_written_aside(directory) as aside:
        yield Export(aside, runner, max_input_tokens)


def export_at(path: Path) -> Path | None:
    """Its folder. A path to the manifest means an export, even if there is none."""
    if path.name == MANIFEST:
        return path.parent
    return path if (path / MANIFEST).exists() else None


def exported_runner(directory: Path) -> str:
    return str(read_versioned(directory / MANIFEST, FORMAT).get("runner"))


def open_export(directory: Path, runner: str | None = None) -> Translator:
    manifest = read_versioned(directory / MANIFEST, FORMAT)
    if runner not in (None, held := manifest.get("runner")):
        raise UserError(f"{directory} holds only the runner [{held}]. Export [{runner}] as well.")
    try:
        longest, rank = manifest["max_input_tokens"], int(manifest.get("rank", 1))
        engine = _engine(manifest, directory)
        text = _text_settings(manifest) if suits_text_layer(engine.fields, engine.target) else None
        return Translator(engine, longest and int(longest), rank=rank, text=text)
    except (KeyError, TypeError, ValueError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise UserError(f"{directory / MANIFEST}: damaged ({cause}). Export it again.") from None


def _text_settings(manifest: dict[str, Any]) -> TextSettings | None:
    if manifest["format"] == 1:
        return TextSettings()
    held = manifest["text_layer"]
    return held and TextSettings(
        held["languages"], Style(**held["style"]), Glossary.of(dict(held["glossary"]))
    )


def _engine(manifest: dict[str, Any], directory: Path) -> Engine:
    def file(name: str) -> Path:
        if Path(name).name != name or not (directory / name).is_file():
            raise UserError(f"{directory} has no file {name}. Copy the whole export.")
        return directory / name

    @cache
    def vocabulary(name: str | None) -> Vocabulary:
        if name is None:
            return Spelling()
        return Subwords(file(name)) if name.endswith(".model") else WordList(file(name))

    fields = [Field(**f | {"vocabulary": vocabulary(f["vocabulary"])}) for f in manifest["sources"]]
    target = vocabulary(manifest["target"])
    if (settings := manifest.get("ctranslate2")) is not None:
        steps = BeamSettings(**settings["beam"]), Limit(**settings["limit"])
        return CTranslate2Engine(directory, fields, target, *steps)

    backend = LiteBackend(file(manifest["graph"]))
    reader = FrameReader(backend, fields, target, int(manifest["split_factor"]))
    if (settings := manifest["beam"]) is None:
        return CTCEngine(reader, GreedySearch())
    beam = BeamSearch(
        [FEATURES[each["class"]](**each["keys"]) for each in settings["features"]],
        tokens=target.tokens,
        split_factor=reader.split_factor,
        open_language_model=lambda name: NgramModel(file(str(name))),
        word_list_of=lambda name: file(str(name)),
        **{key: settings[key] for key in BEAM_KEYS},
    )
    weights = [float(each["weight"]) for each in settings["features"]]
    return CTCEngine(reader, WeightedSearch(beam, weights))
