"""One pass of a CTC network for any number of searches."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from nmexp.parts.ctc_decoder import CTCDecoder
from nmexp.parts.part import Part
from nmexp.runners.models import BackendName, TrainedModel
from nmexp.runners.runner import Runner
from nmexp.runtime.engine import Result, Sentence
from nmexp.runtime.frame_reader import FrameReader
from nmexp.search.frames import Frames, Reach
from nmexp.search.tuners import Example

if TYPE_CHECKING:
    from nmexp.network.network import Network


@dataclass(frozen=True, kw_only=True)
class RememberingReader(FrameReader):
    """Keeps each frame's top tokens. A search that looks at fewer ignores the rest."""

    widest: Reach
    _known: dict[str, Any] = field(default_factory=dict)

    def examples(
        self, sentences: Sequence[Sentence], references: Sequence[list[int]], reach: Reach
    ) -> list[Example]:
        if (key := repr((sentences, references))) not in self._known:
            self._known[key] = super().examples(sentences, references, self.widest)
        return self._known[key]

    def read_top(
        self,
        sentences: Sequence[Sentence],
        reach: Reach,
        scored: bool,
        use: Callable[[Frames], Result],
    ) -> list[Result]:
        if (key := repr((sentences, scored))) not in self._known:
            self._known[key] = super().read_top(sentences, self.widest, scored, lambda each: each)
        return list(map(use, self._known[key]))


class SharedPass(TrainedModel):
    """A model as `runners` see it, which may come from different files."""

    def __init__(self, model: TrainedModel, runners: Iterable[Runner]) -> None:
        super().__init__(model.resources, model.checkpoint)
        self._model = model
        self._step_models, self._parallel_models = model._step_models, model._parallel_models
        self._widest = Reach(max(runner.tokens_per_frame for runner in runners))

    def network(self, part: Part) -> "Network":
        return self._model.network(part)

    def _reader(self, decoder: CTCDecoder, backend: BackendName) -> FrameReader:
        plain = self._model.reader(decoder, backend)
        settings = {each.name: getattr(plain, each.name) for each in fields(plain)}
        return RememberingReader(**settings, widest=self._widest)
