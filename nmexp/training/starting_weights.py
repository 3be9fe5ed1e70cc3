"""Weights that do not start at random: from another run, from word vectors, or drawn as asked."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from nmexp.data.vectors import Word2Vec
from nmexp.data.workspace import Workspace
from nmexp.errors import UserError
from nmexp.files import user_path
from nmexp.network.checkpoint import Blueprint, Checkpoint, blueprint, differences
from nmexp.parts.decoder import TokenDecoder
from nmexp.parts.embedded_sequence import EmbeddedSequence
from nmexp.parts.initializers import TABLE, Initializer, names_embeddings
from nmexp.parts.part import Part, in_running_order, lasting_settings
from nmexp.training.best import named_checkpoint

if TYPE_CHECKING:
    from nmexp.network.network import Network

log = logging.getLogger("nmexp")


def initializers_of(part: Part) -> Iterator[tuple[Part, str, Initializer]]:
    """Each with the part and the name of the weight that it is for."""
    embedders = EmbeddedSequence, TokenDecoder
    tables = [each for each in part.with_inner_parts() if isinstance(each, embedders)]
    if isinstance(part, embedders) and part.embedding_initializer:
        yield part, TABLE, part.embedding_initializer
    for name, initializer in part.initializers or ():
        factor = int(name[-1]) if name[-1:].isdecimal() else 0
        if names_embeddings(name) and factor < len(tables):
            yield tables[factor], TABLE, initializer
        else:
            yield part, name, initializer


def why_it_does_not_fit(part: Part, name: str, vectors: Initializer) -> str | None:
    if not isinstance(vectors, Word2Vec):
        return None
    if isinstance(part, EmbeddedSequence) and name == TABLE:
        return vectors.width_problem(part.width)
    if isinstance(part, TokenDecoder) and name == TABLE:
        return vectors.width_problem(part.embedding_width)
    return f"word vectors can start only embeddings, not {name}. Use embedding_initializer."


class StartingWeights:
    """Making one checks the checkpoints, which needs no TensorFlow."""

    def __init__(self, outputs: Sequence[Part], whole: str | None, workspace: Workspace) -> None:
        parts, self._workspace = in_running_order(outputs), workspace
        settings = blueprint(outputs, workspace)
        self._loads = [(parts, _fitting(whole, settings, {}))] if whole else []
        for part in parts:
            if part.load_checkpoint and not whole:
                own = part.with_inner_parts()
                wanted = {each.name: settings[each.name] for each in own}
                wiring = {part.name: _keys_of_inputs(part)}
                self._loads.append((own, _fitting(part.load_checkpoint, wanted, wiring)))

    def assign(self, network: "Network", seed: int) -> None:
        random = np.random.default_rng(seed)
        # These include the parts that never run, and only lend their weights.
        for part, name, initializer in chain.from_iterable(map(initializers_of, network.layers)):
            weights = network.own_weights(part)
            if name not in weights:
                log.warning(
                    "[%s] has no weight %s, so its initializer has no effect. It has: %s.",
                    *(part.name, name, ", ".join(weights)),
                )
            elif isinstance(initializer, Word2Vec):
                assert isinstance(part, EmbeddedSequence | TokenDecoder)
                vocabulary = self._workspace.vocabulary(part.vocabulary)
                weights[name].assign(initializer.initial(weights[name].numpy(), vocabulary))
            else:
                weights[name].assign(initializer.draw(tuple(weights[name].shape), random))
        for parts, checkpoint in self._loads:
            self._load(network, parts, checkpoint)

    def _load(self, network: "Network", parts: Sequence[Part], checkpoint: Checkpoint) -> None:
        arrays, names = checkpoint.arrays(), [part.name for part in parts]
        new = 0
        for key, weight in network.weights.items():
            if not key.startswith(tuple(f"{name}/" for name in names)):
                continue
            if key not in arrays and _has_more_inputs(parts[0], checkpoint):
                new += 1
            elif key in arrays and arrays[key].shape == weight.shape:
                weight.assign(arrays[key])
            else:
                raise UserError(
                    f"{checkpoint.path} has no weight {key} of the shape {weight.shape}. "
                    "Give the part inputs as wide as those it was trained with."
                )
        rest = f", apart from {new} weights for its new inputs" if new else ""
        log.info("Started [%s] from %s%s.", "], [".join(names), checkpoint.path, rest)


def _keys_of_inputs(part: Part) -> dict[str, int]:
    """Those that name the parts which feed this one, each with their number."""
    named = {
        k: v if isinstance(v, list | tuple) else [v] for k, v in lasting_settings(part).items()
    }
    inputs = part.inputs()
    return {
        key: len(items)
        for key, items in named.items()
        if items and all(isinstance(each, Part) and each in inputs for each in items)
    }


def _has_more_inputs(part: Part, checkpoint: Checkpoint) -> bool:
    before = checkpoint.parts[part.name]
    return any(
        len(was) < count if isinstance(was := before.get(key) or [], list) else False
        for key, count in _keys_of_inputs(part).items()
    )


def _has_moved(before: object, now: object) -> bool:
    """Whether an input of a list would get the weights that were trained for another."""
    if not (isinstance(before, list) and isinstance(now, list)):
        return False
    return any(name in before and before.index(name) != at for at, name in enumerate(now))


def _fitting(name: str, settings: Blueprint, free: Mapping[str, Collection[str]]) -> Checkpoint:
    """The keys `free` of each part may differ."""
    checkpoint = Checkpoint(named_checkpoint(user_path(name)))
    before = {
        part: keys
        | {
            key: settings[part][key]
            for key in free.get(part, ())
            if not _has_moved(keys.get(key), settings[part][key])
        }
        for part, keys in checkpoint.parts.items()
    }
    if found := differences(before, settings):
        heading = f"Training cannot start from {checkpoint.path}:"
        remedy = (
            "Use its settings. Its vocabularies are in its run's folder derived/, and "
            "vocabulary.from_sentencepiece reads a subwords-*.model from there."
        )
        raise UserError("\n  ".join([heading, *found]) + f"\n{remedy}")
    return checkpoint
