"""The training pairs as token ids in a cached file, without those that cannot be learnt from."""

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, islice
from pathlib import Path

import numpy as np

from nmexp.data.alignments import Side, fertilities_of
from nmexp.data.block_file import FORMAT, BlockFile, BlockWriter
from nmexp.data.dataset import Dataset
from nmexp.data.derived import DerivedFiles
from nmexp.data.sequences import Field, Sequences, check_factors
from nmexp.data.workspace import Workspace
from nmexp.errors import UserError
from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.parts.decoder import Decoder
from nmexp.parts.embedded_sequence import EmbeddedSequence, embedded_inputs
from nmexp.parts.parallel_decoders import Fertilities, FertilityDecoder

BLOCK_ROWS, LINES_AT_ONCE = 256, 20_000
BLANK = "have a blank side"

log = logging.getLogger("nmexp")


def fed_parts(decoders: Sequence[Decoder]) -> list[EmbeddedSequence | Decoder | Fertilities]:
    """All that reads a series in training, the source first."""
    return [*_reading_tokens(decoders), *_fertilities(decoders)]


def _reading_tokens(decoders: Sequence[Decoder]) -> list[EmbeddedSequence | Decoder]:
    return [*embedded_inputs(decoders), *decoders]


def _fertilities(decoders: Sequence[Decoder]) -> list[Fertilities]:
    return [each.fertilities for each in decoders if isinstance(each, FertilityDecoder)]


class PairEncoder:
    def __init__(
        self, dataset: Dataset, decoders: Sequence[Decoder], workspace: Workspace, longest: int
    ) -> None:
        self._dataset, self._longest, self._parts = dataset, longest, _reading_tokens(decoders)
        self._fertilities = _fertilities(decoders)
        self._fields = [part.field(workspace) for part in self._parts]
        names = [part.name for part in self._parts]
        # For each CTC decoder: its side, that of its source, and its frames per source token.
        self._frames = [
            (names.index(d.name), names.index(d.encoder.origin.name), d.encoder.states_per_token)
            for d in decoders
            if isinstance(d, CTCDecoder)
        ]
        self._left_out: Counter[str] = Counter()
        self._cut, self._factors_needed = [0] * len(names), Counter[int]()

    def cached_in(self, cache: DerivedFiles) -> BlockFile:
        """Whole pairs are left out, and each reason is counted in the log."""
        recipes = [self._dataset.recipe(field.series) for field in self._fields]
        sides = [
            [
                field.vocabulary.identity,
                field.framed([]),
                bool(field.factor_of),
                part.cut_at,
                recipe,
            ]
            for part, field, (recipe, _) in zip(self._parts, self._fields, recipes, strict=True)
        ]
        recipes += [self._dataset.recipe(each.data_id) for each in self._fertilities]
        sides += [[recipe] for recipe, _ in recipes[len(sides) :]]
        settings = [FORMAT, sides, self._frames, self._longest]
        texts = [text for _, each in recipes for text in each]
        pairs = BlockFile(cache.get("pairs.ids", settings, texts, self._write), len(sides))
        reasons = pairs.notes["left_out"]
        if not pairs.rows:
            raise UserError(f"[{self._dataset.name}] has nothing to train on. {' '.join(reasons)}")
        for part, count in zip(self._parts, pairs.notes["cut"], strict=True):
            if count:
                key = "max_length" if hasattr(part, "max_length") else "max_output_len"
                log.warning("[%s] %s cut %s training sentences.", part.name, key, f"{count:,}")
        for reason in reasons:
            log.info("Left out: %s", reason)
        return pairs

    def _write(self, path: Path) -> None:
        log.info("Encoding [%s].", self._dataset.name)
        streams = [self._dataset.lines(each.data_id) for each in (*self._parts, *self._fertilities)]
        lines = 0
        with path.open("wb") as stream:
            largest = max(self._longest, *(len(field.vocabulary) for field in self._fields))
            writer = BlockWriter(stream, largest)
            while (chunk := [list(islice(each, LINES_AT_ONCE)) for each in streams])[0]:
                sides = self._encode(chunk, lines + 1)
                kept = self._kept(sides)
                for start in range(0, len(kept), BLOCK_ROWS):
                    writer.add([side.select(kept[start : start + BLOCK_ROWS]) for side in sides])
                lines += len(chunk[0])
            largest = max(self._factors_needed, default=0)
            reasons = [
                f"{count:,} of {lines:,} training pairs {reason.format(largest)}."
                for reason, count in self._left_out.items()
                if count
            ]
            usable = lines - self._left_out[BLANK]
            notes = {"usable": usable, "factors": sorted(self._factors_needed.items())}
            writer.finish({"left_out": reasons, "cut": self._cut, **notes})

    def _encode(self, chunk: Sequence[list[str]], first_line: int) -> list[Sequences]:
        sides = [f.vocabulary.encode(lines) for f, lines in zip(self._fields, chunk, strict=False)]
        check_factors(self._fields, [list(map(len, side)) for side in sides], first_line)
        for at, part in enumerate(self._parts):
            self._cut[at] += sum(len(ids) > part.cut_at for ids in sides[at]) if part.cut_at else 0
        framed = [
            Sequences.of(_framed(ids, field, part.cut_at) for ids in side)
            for side, field, part in zip(sides, self._fields, self._parts, strict=True)
        ]
        read = dict(zip(self._parts, map(Side, self._fields, chunk, sides), strict=True))
        for each, links in zip(self._fertilities, chunk[len(sides) :], strict=True):
            name = str(self._dataset.texts.get(each.data_id, each.data_id))
            counts = fertilities_of(links, read[each.source], read[each.target], name, first_line)
            framed.append(Sequences.of(counts))
        return framed

    def _kept(self, sides: Sequence[Sequences]) -> np.ndarray:
        lengths = np.array([side.lengths for side in sides])
        kept = np.ones(lengths.shape[1], bool)

        def leave_out(unwanted: np.ndarray | np.bool, reason: str) -> None:
            self._left_out[reason] += int(np.count_nonzero(unwanted & kept))
            kept[unwanted] = False

        leave_out((lengths == 0).any(axis=0), BLANK)
        too_long = f"have more than max_train_length={self._longest} tokens"
        counted = np.ones(len(sides), bool)
        counted[: len(self._fields)] = [not f.vocabulary.spells_words for f in self._fields]
        leave_out((lengths[counted] > self._longest).any(axis=0), too_long)
        for target, source, factor in self._frames:
            frames = lengths[target] + sides[target].adjacent_repeats()
            needed = -(-frames // np.maximum(lengths[source], 1))
            self._factors_needed.update(needed[kept & (needed > factor)].tolist())
            remedy = "a split factor of {} would keep them"
            leave_out(needed > factor, f"do not fit {factor} frames per source token; {remedy}")
        return np.flatnonzero(kept)


def check_enough_is_kept(name: str, pairs: BlockFile, most: float) -> None:
    """Refuse to train if more than the share `most` of the pairs that are not blank is left out."""
    usable = pairs.notes.get("usable", 0)
    if (lost := usable - sum(pairs.rows)) <= most * usable:
        return
    factors = pairs.notes["factors"]
    remedy = "Raise [main] max_train_length"
    if 2 * (unfit := sum(count for _, count in factors)) >= lost:
        counts = accumulate(count for _, count in factors)
        fitting = next(
            f for (f, _), n in zip(factors, counts, strict=True) if unfit - n <= usable / 100
        )
        remedy = f"Set the splitter's factor={fitting}, which fits 99% of the pairs"
    heading = f"[{name}] would lose {lost / usable:.0%} of its pairs:"
    raise UserError(
        "\n  ".join([heading, *pairs.notes["left_out"]])
        + f"\n{remedy}. To train without them, raise [main] max_left_out, which is {most:g}."
    )


def _framed(ids: list[int], field: Field, cut_at: int | None) -> list[int]:
    """A sentence that is cut does not end there, so it gets no end symbol."""
    if cut_at is not None and len(ids) > cut_at:
        return field.framed(ids)[: cut_at + field.add_start]
    return field.framed(ids) if ids else []
