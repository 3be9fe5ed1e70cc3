"""How TensorFlow spreads over the cores. It takes this once in a process, before it computes."""

from contextlib import suppress

from nmexp.machine import usable_cores
from nmexp.nn import GPUS, tf

# With more cores, each one's share of a batch gets too small to multiply efficiently.
MAX_SHARDS = 4


def use_cores(limit: int | None, *, sharded: bool = False) -> None:
    """With `sharded`, a few cores each compute their own part of a batch from start to end.

    That keeps a part in one core's cache, and the many small operations run side by side too.
    """
    cores = usable_cores(limit)
    sharded = sharded and not GPUS and cores <= MAX_SHARDS
    with suppress(RuntimeError):
        tf.config.threading.set_intra_op_parallelism_threads(1 if sharded else cores)
        tf.config.threading.set_inter_op_parallelism_threads(cores)


def shard_count() -> int:
    """How many graph calls it takes to keep every core busy."""
    threads = tf.config.threading
    is_sharded = threads.get_intra_op_parallelism_threads() == 1
    return max(threads.get_inter_op_parallelism_threads(), 1) if is_sharded else 1
