"""The fast path on a CPU: a converted graph, run by LiteRT."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from nmexp.data.sequences import Ids
from nmexp.errors import UserError
from nmexp.machine import native_chatter_hidden
from nmexp.runtime.frame_reader import Backend, Item, Result


class LiteBackend(Backend):
    """Many batches go to one single-threaded worker per core; a lone batch gets all the cores."""

    batch_tokens = 256

    def __init__(self, path: Path, threads: int) -> None:
        self._path, self._threads = path, threads
        self._workers = ThreadPoolExecutor(threads, initializer=self._start_worker)
        self._worker = threading.local()
        self._shared_lock = threading.Lock()
        with native_chatter_hidden():
            self._shared = self._open(threads)

    def _open(self, threads: int) -> Any:
        try:
            interpreter = Interpreter(str(self._path), num_threads=threads)
        except ValueError:
            raise UserError(f"{self._path}: not a whole LiteRT graph. Delete it.") from None
        interpreter.allocate_tensors()
        return interpreter.get_signature_runner()

    def _start_worker(self) -> None:
        self._worker.graph = self._open(1)

    def map(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterable[Result]:
        if len(batches) < 2 or self._threads == 1:
            return map(work, batches)
        return self._workers.map(work, batches)

    def run(self, sources: Sequence[Ids], width: int, columns: Ids) -> dict[str, np.ndarray]:
        inputs = {f"source_{index}": ids for index, ids in enumerate(sources)}
        inputs |= {"width": np.array(width, np.int32), "columns": columns}
        if hasattr(self._worker, "graph"):
            return self._worker.graph(**inputs)
        with self._shared_lock:
            return self._shared(**inputs)
