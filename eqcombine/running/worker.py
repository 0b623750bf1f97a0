"""A process that calls functions for us, and that we can kill.

It is a fresh interpreter: a child forked after importing egglog hangs, and `multiprocessing` would
run the caller's main module again.
"""

import fcntl
import gc
import math
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from select import POLLIN, poll
from threading import Lock
from typing import NoReturn, TypeVar, cast

from eqcombine.running.process import ALLOCATOR, tune_process

T = TypeVar("T")
R = TypeVar("R")

_TICK_MS = 100


class CrashError(Exception):
    """The process died or was killed. The message reads on from its subject: "took over 5 s"."""


class ClosedError(Exception):
    """Another thread closed the worker."""


class Worker:
    """It starts at the first call, and again after a crash. Any thread may close it."""

    def __init__(self) -> None:
        self._child: _Child | None = None
        self._closed = False
        self._lock = Lock()

    def call(
        self,
        function: Callable[[T], R],
        argument: T,
        seconds: float = math.inf,
        mebibytes: float = math.inf,
    ) -> R:
        """`function(argument)`, or what it raised. All of these must be picklable."""
        request = pickle.dumps((function, argument), pickle.HIGHEST_PROTOCOL)
        with self._lock:
            if self._closed:
                raise ClosedError
            child = self._child = self._child or _Child()
        try:
            error, result = child.ask(request, seconds, mebibytes)
        except BaseException:
            self._child = None
            child.end()
            raise
        if error:
            raise error
        return cast(R, result)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if child := self._child:
                child.end()


class _Child:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                env=ALLOCATOR
                | os.environ
                | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            )

    def ask(
        self, request: bytes, seconds: float, mebibytes: float
    ) -> tuple[Exception | None, object]:
        try:
            self._socket.sendall(request)
            self._wait(seconds, mebibytes)
            with self._socket.makefile("rb") as stream:
                error, result = pickle.load(stream)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise CrashError(self._cause_of_death()) from None
        return error, result

    def _wait(self, seconds: float, mebibytes: float) -> None:
        """Time is counted in ticks, so that a suspended run does not wake up out of time."""
        reply = poll()
        reply.register(self._socket, POLLIN)
        ticks = 0
        while not reply.poll(_TICK_MS):
            ticks += 1
            if ticks * _TICK_MS > seconds * 1000:
                raise CrashError(f"took over {seconds:.3g} s")
            if mebibytes < math.inf and self._resident_bytes() > mebibytes * 2**20:
                raise CrashError(f"needed over {mebibytes} MiB")

    def _resident_bytes(self) -> int:
        import psutil

        try:
            return int(psutil.Process(self._process.pid).memory_info().rss)
        except psutil.NoSuchProcess:
            return 0

    def _cause_of_death(self) -> str:
        status = self._process.wait()
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-2:]
        return " ".join([f"crashed ({how})", *last_words])[:400]

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        assert self._process.stdin
        for each in (self._process.stdin, self._socket, self._log):
            each.close()


def _die_with_parent() -> None:
    """Standard input closes when the parent ends, however it ends. Linux then sends SIGIO, which
    stops even native code that never returns."""
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)


def _answer(function: Callable[[T], object], argument: T) -> bytes:
    gc.collect(1)  # the last call's graphs, which would count against this one's memory
    try:
        return pickle.dumps((None, function(argument)), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        with suppress(Exception):
            pickle.loads(reply := pickle.dumps((error, None)))
            return reply
        # egglog's errors, among others, do not survive pickling.
        return pickle.dumps((RuntimeError(f"{type(error).__name__}: {error}"), None))


def _serve(descriptor: int) -> NoReturn:
    tune_process()
    _die_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    channel = socket.socket(fileno=descriptor)
    with channel.makefile("rb") as stream, suppress(EOFError):
        while True:
            channel.sendall(_answer(*pickle.load(stream)))
    sys.exit()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
