"""The fast path on a CPU: a converted graph, run by LiteRT."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ai_edge_litert.interpreter import Interpreter

from nmexp.data.sequences import Ids
from nmexp.errors import UserError
from nmexp.machine import native_chatter_hidden, usable_cores
from nmexp.runtime.engine import Item, Result
from nmexp.runtime.frame_reader import Backend
from nmexp.search.frames import Floats

# Each worker packs its own copy of the weights.
DEFAULT_MAX_THREADS = 8


class Graph:
    """One interpreter, for one caller at a time."""

    def __init__(self, path: Path, threads: int) -> None:
        try:
            with native_chatter_hidden():
                self._interpreter = interpreter = Interpreter(str(path), num_threads=threads)
                interpreter.allocate_tensors()
        except ValueError:
            raise UserError(f"{path}: not a whole LiteRT graph. Make it again.") from None
        inputs = sorted(interpreter.get_input_details(), key=lambda each: each["name"])
        self._inputs = [each["index"] for each in inputs]
        self._output = interpreter.tensor(interpreter.get_output_details()[0]["index"])

    def logits(self, sources: Sequence[Ids]) -> Floats:
        """A view of the interpreter's own memory, which must be dropped before the next call."""
        interpreter = self._interpreter
        for index, ids in zip(self._inputs, sources, strict=True):
            interpreter.resize_tensor_input(index, ids.shape)
        interpreter.allocate_tensors()
        for index, ids in zip(self._inputs, sources, strict=True):
            interpreter.set_tensor(index, ids)
        interpreter.invoke()
        return self._output()


class LiteBackend(Backend):
    """Many batches go to one single-threaded worker per core; a lone batch gets all the cores."""

    batch_tokens = 256
    # Softmax adds a longer row up in another order, and in int8 that last bit can flip a rounding.
    may_pad = False

    def __init__(self, path: Path, threads: int | None = None) -> None:
        self.path = path
        self._threads = usable_cores(threads or DEFAULT_MAX_THREADS)
        self.shares = 2 * self._threads - 1
        self._start()

    def _start(self) -> None:
        self._process = os.getpid()
        self._caller = threading.local()
        self._workers = ThreadPoolExecutor(self._threads, "", setattr, (self._caller, "threads", 1))
        self._idle: dict[int, list[Graph]] = defaultdict(list)  # by their number of threads
        self._lock = threading.Lock()

    def map(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterable[Result]:
        if self._process != os.getpid():
            # A fork has none of its parent's threads, and freeing a graph would wait for them.
            self._inherited = self._idle, getattr(self, "_inherited", None)
            self._start()
        return map(work, batches) if len(batches) < 2 else self._workers.map(work, batches)

    def run(self, sources: Sequence[Ids], read: Callable[[Floats], Result]) -> Result:
        threads = getattr(self._caller, "threads", self._threads)
        with self._lock:
            idle = self._idle[threads]
            graph = idle.pop() if idle else Graph(self.path, threads)
        result = read(graph.logits(sources))
        # After an error the graph is dropped, as the traceback may still hold its memory.
        idle.append(graph)
        return result
