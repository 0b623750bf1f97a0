"""What a run may use. None of it changes the output of a function that finishes."""

import os
from typing import NamedTuple

TIMEOUT_INSTRUCTIONS = 10_000


class Resources(NamedTuple):
    jobs: int | None = None
    """The most worker processes: one a core by default, and 0 to work in this process."""
    timeout: float = 120
    """Seconds for a function, and as many again for each `TIMEOUT_INSTRUCTIONS` of it."""
    memory: int = 2048
    """MiB for a worker."""
    scheduler: str | None = None
    """The address of a Dask scheduler."""


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
