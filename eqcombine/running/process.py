"""Settings for the processes that are ours: the command, and its workers."""

import gc
import os

_THREAD_POOLS = ("RAYON_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS")


def can_run_egglog() -> bool:
    """Whether it would have one thread here, in a process that may not be ours."""
    return os.environ.get("RAYON_NUM_THREADS", "1") == "1"


def tune_process() -> None:
    """Call this before importing egglog, whose results depend on its threads, or numpy."""
    os.environ.update(dict.fromkeys(_THREAD_POOLS, "1"))
    # At the default threshold the collector walks the same live graph again and again.
    gc.set_threshold(1_000_000, 10, 10)
