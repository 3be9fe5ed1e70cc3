"""Translating the requests that wait together."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

from nmexp.runtime.translator import WINDOW_LINES, Series, Translator


class _Request(NamedTuple):
    series: Series
    answer: "asyncio.Future[Series]"

    @property
    def size(self) -> int:
        return len(next(iter(self.series.values())))


class Batcher:
    """A batch is whatever arrived while the last one ran, so a lone request waits for nothing."""

    def __init__(self, translators: Mapping[str, Translator]) -> None:
        self.translators = translators
        self.series = list(dict.fromkeys(name for t in translators.values() for name in t.series))
        self._waiting: asyncio.Queue[_Request] = asyncio.Queue()
        self._thread = ThreadPoolExecutor(1)

    async def translate(self, series: Series) -> Series:
        request = _Request(series, asyncio.get_running_loop().create_future())
        self._waiting.put_nowait(request)
        return await request.answer

    async def work(self) -> None:
        while True:
            batch = [await self._waiting.get()]
            size = batch[0].size
            while size < WINDOW_LINES and not self._waiting.empty():
                batch.append(self._waiting.get_nowait())
                size += batch[-1].size
            await self._answer(batch)

    async def _answer(self, batch: Sequence[_Request]) -> None:
        try:
            results = await asyncio.wrap_future(self._thread.submit(self._translated, batch))
        except Exception as error:
            if len(batch) > 1:  # One bad request must not fail the others.
                for request in batch:
                    await self._answer([request])
            elif not batch[0].answer.done():
                batch[0].answer.set_exception(error)
            return
        for request, result in zip(batch, results, strict=True):
            if not request.answer.done():
                request.answer.set_result(result)

    def _translated(self, batch: Sequence[_Request]) -> list[Series]:
        results: list[Series] = [{} for _ in batch]
        for output, translator in self.translators.items():
            sides = ([request.series[name] for name in translator.series] for request in batch)
            lines = iter(translator.translate(r for own in sides for r in zip(*own, strict=True)))
            for request, result in zip(batch, results, strict=True):
                result[output] = list(islice(lines, request.size))
        return results
