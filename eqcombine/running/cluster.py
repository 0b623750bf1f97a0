"""The same groups of tasks on a Dask cluster. Tasks carry all that they need."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import TypeVar

from eqcombine.errors import InputError
from eqcombine.running.fingerprint import fingerprint
from eqcombine.running.pool import Code, Crash, Pool, Work
from eqcombine.running.resources import Resources

T = TypeVar("T", bound=Code)
R = TypeVar("R")

_CONNECT_SECONDS = 10

_POOL = Pool()
"""On a Dask worker: its own killable processes, which end when it does."""


class Cluster(AbstractContextManager["Cluster"]):
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError('--scheduler needs Dask: pip install ".[cluster]"') from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"{address}: cannot reach a Dask scheduler: {error}") from None
        self._executor = self._client.get_executor(pure=False)
        self.width: int = max(1, sum(self._client.nthreads().values()))

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def submit(
        self, work: Work[T, R], tasks: Sequence[T], resources: Resources
    ) -> Future[list[R | Crash]]:
        return self._executor.submit(_run, fingerprint(), work, tasks, resources)


def _run(
    expected: bytes, work: Work[T, R], tasks: Sequence[T], resources: Resources
) -> list[R | Crash]:
    if fingerprint() != expected:
        raise InputError("a Dask worker has other versions of eqcombine, Python or its libraries")
    return _POOL.run(work, tasks, resources)
