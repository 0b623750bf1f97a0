"""Settings for the processes that are ours: the command, and its workers."""

import gc
import os

_THREAD_POOLS = ("RAYON_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS")

_MALLOC = {
    "tcache_count": 2000,
    "top_pad": 1 << 24,
    "trim_threshold": 1 << 28,
    "mmap_threshold": 1 << 25,
    "hugetlb": 1,
}
ALLOCATOR = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{k}={v}" for k, v in _MALLOC.items())}
"""For a new process. egglog allocates and frees so much that glibc's defaults cost a tenth."""


def can_run_egglog() -> bool:
    """Whether it would have one thread here, in a process that may not be ours."""
    return os.environ.get("RAYON_NUM_THREADS", "1") == "1"


def tune_process() -> None:
    """Call this before importing egglog, whose results depend on its threads, or numpy."""
    os.environ.update(dict.fromkeys(_THREAD_POOLS, "1"))
    # At the default threshold the collector walks the same live graph again and again.
    gc.set_threshold(4_000_000, 10, 10)
