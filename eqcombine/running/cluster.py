"""The same groups of tasks on a Dask cluster. Tasks carry all that they need."""

import logging
import pickle
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from eqcombine.errors import InputError
from eqcombine.running.fingerprint import fingerprint
from eqcombine.running.pool import Code, Crash, Pool, Work
from eqcombine.running.resources import Resources
from eqcombine.terminal import complain

T = TypeVar("T", bound=Code)
R = TypeVar("R")

_CONNECT_SECONDS = 10

_POOL = Pool()
"""On a Dask worker: its own killable processes, which end when it does."""


class Cluster(AbstractContextManager["Cluster"]):
    """Dask itself runs a group again elsewhere when a machine is lost."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: install eqcombine[cluster]") from None
        # It would log a traceback for each failure that we report in a line.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        self._address = address
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"{address}: cannot reach a Dask scheduler: {error}") from None
        threads: int = sum(self._client.nthreads().values())
        if not threads:
            complain(f"{address}: waiting for a Dask worker")
        self.width = max(1, threads)
        self._running: set[object] = set()

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def submit(
        self, work: Work[T, R], tasks: Sequence[T], resources: Resources
    ) -> Future[list[R | Crash]]:
        local: Future[list[R | Crash]] = Future()

        def deliver(remote: Any) -> None:
            try:
                local.set_result(pickle.loads(remote.result()))
            except BaseException as error:  # a lost scheduler cancels, which is no Exception
                cause = str(error).strip().rpartition("\n")[2]
                local.set_exception(InputError(f"{self._address}: the cluster failed: {cause}"))
            self._running.discard(remote)

        # As bytes, since Dask would search lists and dataclasses for tasks of its own.
        request = pickle.dumps((work, tasks, resources))
        remote = self._client.submit(_run, fingerprint(), request, pure=False)
        self._running.add(remote)  # Dask drops a task that nobody refers to
        remote.add_done_callback(deliver)
        return local


def _run(expected: bytes, request: bytes) -> bytes:
    if fingerprint() != expected:
        raise InputError("a worker has another version of eqcombine, Python or a library")
    return pickle.dumps(_POOL.run(*pickle.loads(request)))
