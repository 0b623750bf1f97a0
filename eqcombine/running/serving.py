"""The program that a worker runs. `worker.py` is its other end."""

import fcntl
import gc
import math
import os
import pickle
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from select import select
from typing import TypeVar

from eqcombine.running.lobby import Lobby
from eqcombine.running.process import tune_process
from eqcombine.running.worker import Worker, resident_bytes

T = TypeVar("T")

_MOST_IDLE_BYTES = 512 << 20
"""A worker that has grown past this leaves instead of waiting for the next compile."""
_GARBAGE_SHARE = 1 / 4
"""Freeing the graphs of earlier calls takes a tenth of the time that they took. So they are left
until the worker holds this share of its limit on memory."""


@contextmanager
def _dying_with(lifeline: int) -> Iterator[None]:
    """The pipe closes when the caller ends, however it ends. Linux then sends SIGIO, which stops
    even native code that never returns."""
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if select([lifeline], [], [], 0)[0]:  # it has ended already
        sys.exit()
    yield
    fcntl.fcntl(lifeline, fcntl.F_SETFL, 0)


def _answer(function: Callable[[T], object], argument: T, mebibytes: float) -> bytes:
    if mebibytes < math.inf and resident_bytes(os.getpid()) > mebibytes * 2**20 * _GARBAGE_SHARE:
        gc.collect(1)
    try:
        return pickle.dumps((None, function(argument)), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        with suppress(Exception):
            pickle.loads(reply := pickle.dumps((error, None)))
            return reply
        # egglog's errors, among others, do not survive pickling.
        return pickle.dumps((RuntimeError(f"{type(error).__name__}: {error}"), None))


def _serve(connection: socket.socket) -> None:
    [lifeline] = socket.recv_fds(connection, 1, 1)[1]
    with connection, open(lifeline), connection.makefile("rb") as stream, suppress(EOFError):
        while True:
            request = pickle.load(stream)
            with _dying_with(lifeline):
                reply = _answer(*request)
            connection.sendall(reply)


def _main(descriptor: str, role: str = "", *place: str) -> None:
    tune_process()
    Worker.is_this_process = True
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    connection: socket.socket | None = socket.socket(fileno=int(descriptor))
    if role:
        folder, key, seconds = place
        Worker.lobby = Lobby(Path(folder), key, int(seconds))
    while connection:
        _serve(connection)
        if not Worker.lobby or resident_bytes(os.getpid()) > _MOST_IDLE_BYTES:
            return
        connection = Worker.lobby.wait(role)


if __name__ == "__main__":
    _main(*sys.argv[1:])
