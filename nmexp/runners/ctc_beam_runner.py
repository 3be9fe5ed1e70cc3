"""The runner that searches with a language model and tuned features."""

import dataclasses
import inspect
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from nmexp.config.effects import settings_of
from nmexp.data.text import Text
from nmexp.data.vocabulary_sources import SubwordsFile, TrainedSubwords
from nmexp.errors import require
from nmexp.files import read_versioned, write_versioned
from nmexp.fingerprints import file_digest, plain
from nmexp.keys import Effect
from nmexp.lm.sections import EstimatedLanguageModel, LanguageModel, LanguageModelFile
from nmexp.network.checkpoint import by_name_or_hash
from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.ranges import NonNegativeFloat, PositiveFloat, PositiveInt
from nmexp.runners.models import BackendName, Model, TrainedModel
from nmexp.runners.resources import Resources
from nmexp.runners.runner import TranslatingRunner
from nmexp.runners.tuning import WEIGHTS_FORMAT, TuningSet
from nmexp.runtime.ctc import CTCEngine, GreedySearch, WeightedSearch
from nmexp.search.beam import TOKENS_PER_PLACE, BeamSearch, feature_rule
from nmexp.search.features import (
    DEFAULT_PRUNE_MARGIN,
    Feature,
    LengthError,
    MeanLanguageModel,
    NonWords,
    SummedLanguageModel,
    default_features,
)
from nmexp.search.tuners import PlateauSearch, Tuned, Tuner

_NAMED_ABOVE = {
    *("class", "decoder", "backend", "beam_size", "divide_by_frames", "prune_margin"),
    *("score_margin", "features", "language_model", "tuner", "max_input_tokens"),
}

log = logging.getLogger("nmexp")


@dataclass(kw_only=True, eq=False)
class CTCBeamSearchRunner(TranslatingRunner):
    """Unless `weights` are given, they are tuned on the validation set, and kept in the run."""

    decoder: CTCDecoder
    backend: BackendName = "tensorflow"
    beam_size: PositiveInt = 10
    language_model: LanguageModel | str | None = None
    features: Sequence[Feature | type[Feature]] | None = None
    weights: Sequence[float] | None = None
    tuner: Tuner | type[Tuner] = PlateauSearch
    divide_by_frames: bool | None = None
    prune_margin: NonNegativeFloat | None = DEFAULT_PRUNE_MARGIN
    score_margin: PositiveFloat | None = None
    active_features: list[Feature] = field(init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        listed = self.features
        if listed is None:
            writes_pieces = isinstance(self.decoder.vocabulary, TrainedSubwords | SubwordsFile)
            has_text = isinstance(self.language_model, EstimatedLanguageModel)
            listed = default_features(self.language_model is not None, writes_pieces and has_text)
            # Two weights are those of the language model and the token count.
            listed = listed[:2] if len(self.weights or ()) == 2 else listed
        self.active_features = [each() if isinstance(each, type) else each for each in listed]
        if self.divide_by_frames is None:
            # A mean score suits a mean CTC term, and a sum a sum. Mixing them costs BLEU.
            kinds = set(map(type, self.active_features))
            self.divide_by_frames = MeanLanguageModel in kinds and SummedLanguageModel not in kinds
        names = [feature.name for feature in self.active_features]
        sources = [own or self.language_model for own in self._features_own_models()]
        require(
            ("n_best", self.n_best <= self.beam_size, f"cannot exceed beam_size={self.beam_size}."),
            ("features", len({"ctc", *names}) == len(names) + 1, "each needs its own name."),
            (
                "features",
                all(isinstance(source, LanguageModel | str) for source in sources),
                "a language-model feature needs language_model=, here or in its own section.",
            ),
            (
                "features",
                all(isinstance(each, EstimatedLanguageModel) for each in self._word_sources()),
                "search.NonWords reads a language model's text, so it needs an lm.estimate.",
            ),
            feature_rule(self.active_features),
            (
                "tuner",
                len(getattr(self.tuner, "ranges", None) or names) == len(names),
                f"its ranges must be one for each feature: {', '.join(names)}.",
            ),
            (
                "weights",
                self.weights is None or len(self.weights) == len(names),
                f"needs one number for each feature: {', '.join(names)}.",
            ),
        )

    @property
    def needs_tuning(self) -> bool:
        return self.weights is None and bool(self.active_features)

    @property
    def tokens_per_frame(self) -> int:
        return TOKENS_PER_PLACE * self.beam_size

    def _features_own_models(self) -> list[object]:
        return [f.language_model for f in self.active_features if hasattr(f, "language_model")]

    def _word_sources(self) -> list[Any]:
        counting = (each for each in self.active_features if isinstance(each, NonWords))
        return [each.language_model or self.language_model for each in counting]

    def model_named(self, own: object) -> LanguageModel:
        """A feature's own language model, or else the runner's."""
        source = own or self.language_model
        return source if isinstance(source, LanguageModel) else LanguageModelFile(path=str(source))

    def _language_models(self) -> list[LanguageModel]:
        return [self.model_named(own) for own in self._features_own_models()]

    def input_texts(self) -> Iterator[tuple[str, Text]]:
        yield from super().input_texts()
        for source in dict.fromkeys([self.language_model, *self._features_own_models()]):
            if isinstance(source, str):
                yield "language_model", Text((source,))

    def texts_learnt_from(self) -> Sequence[Text]:
        estimated = (m for m in self._language_models() if isinstance(m, EstimatedLanguageModel))
        return [text for model in dict.fromkeys(estimated) for _, text in model.input_texts()]

    def prepare(self, resources: Resources) -> None:
        super().prepare(resources)
        for source in self._word_sources():
            source.words(resources.workspace.derived)
        for source in self._language_models():
            resources.language_model(source, self.decoder)

    def engine(self, model: Model) -> CTCEngine:
        return CTCEngine(model.reader(self.decoder, self.backend), self.ctc_search(model))

    def ctc_search(self, model: Model) -> WeightedSearch:
        assert isinstance(model, TrainedModel)
        resources = model.resources
        beam = BeamSearch(
            [self._completed(feature, resources) for feature in self.active_features],
            tokens=resources.workspace.vocabulary(self.decoder.vocabulary).tokens,
            split_factor=self.decoder.encoder.states_per_token,
            open_language_model=lambda own: resources.language_model(
                self.model_named(own), self.decoder
            ),
            word_list_of=lambda own: cast(EstimatedLanguageModel, self.model_named(own)).words(
                resources.workspace.derived
            ),
            beam_size=self.beam_size,
            divide_by_frames=bool(self.divide_by_frames),
            prune_margin=self.prune_margin,
            score_margin=self.score_margin,
        )
        weights = self._tuned_weights(model, beam) if self.needs_tuning else self.weights
        return WeightedSearch(beam, weights or [])

    def _completed(self, feature: Feature, resources: Resources) -> Feature:
        """With the settings that the validation set gives."""
        if not (isinstance(feature, LengthError) and feature.ratio is None):
            return feature
        sides = resources.fields(self.decoder)[0], self.decoder.field(resources.workspace)
        rows = resources.tuning_set()
        source, target = (
            sum(
                len(side.framed(ids))
                for ids in side.vocabulary.encode([r[side.series] for r in rows])
            )
            for side in sides
        )
        return dataclasses.replace(feature, ratio=target / max(source, 1))

    def _tuned_weights(self, model: TrainedModel, beam: BeamSearch) -> list[float]:
        resources = model.resources
        tuner = self.tuner() if isinstance(self.tuner, type) else self.tuner
        language_models = self._language_models()
        settings: dict[str, object] = {
            "network": [model.checkpoint.digest, self.decoder.name, self.backend],
            "search": [self.beam_size, self.divide_by_frames, self.prune_margin, self.score_margin],
            "features": [_identity(feature) for feature in self.active_features],
            "models": [
                resources.language_model_file(m, self.decoder).name for m in language_models
            ],
            "tuner": _identity(tuner),
            "data": [resources.tuning_file().name, self.max_input_tokens],
        }
        # These have no place above, so that they count only where they are set.
        described = settings_of(self, Effect.DECODING, by_name_or_hash(resources.workspace))
        others = {k: described[k] for k in described.keys() - described.defaulted - _NAMED_ABOVE}
        settings |= others | ({"tokenizer": resources.tokenizer} if resources.tokenizer else {})

        def make(output: Path) -> None:
            log.info("Tuning the weights of [%s].", self.name)
            names = [feature.name for feature in self.active_features]
            tuned = self._tune(tuner, model, beam)._asdict()
            write_versioned(output, WEIGHTS_FORMAT, {"features": names, **tuned})

        path = resources.workspace.derived.get("weights.json", settings, [], make)
        return list(read_versioned(path, WEIGHTS_FORMAT)["weights"])

    def _tune(self, tuner: Tuner, model: TrainedModel, beam: BeamSearch) -> Tuned:
        reader = model.reader(self.decoder, self.backend)
        tuning = TuningSet.of(self, CTCEngine(reader, GreedySearch()), model.resources)
        examples = reader.examples(tuning.sources, tuning.labels, beam.reach)
        return tuner.tune(beam, examples, tuning.judge)


def _identity(section: Feature | Tuner) -> object:
    """What weights depend on: the settings and, for a user's own class, its module's code."""
    described = plain(section)
    if dataclasses.is_dataclass(section) and "language_model" in described:
        described["language_model"] = None  # Its file has its own place among the settings.
    if type(section).__module__.startswith("nmexp."):
        return described
    return [described, file_digest(Path(inspect.getfile(type(section))))]
