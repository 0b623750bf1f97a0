"""A process that calls functions for us, and that we can kill.

It is a fresh interpreter: a child forked after importing egglog hangs, and `multiprocessing` would
run the caller's main module again.
"""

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
from typing import Any, ClassVar, TypeVar, cast

from eqcombine.running.lobby import Lobby
from eqcombine.running.process import ALLOCATOR

T = TypeVar("T")
R = TypeVar("R")

_Reply = tuple[Exception | None, object]

_TICK_MS = 100
_UNWATCHED_TICKS = 10
"""Most calls in a build end sooner, and so never pay for importing psutil."""


class CrashError(Exception):
    """The process died or was killed. The message reads on from its subject: "took over 5 s"."""


class ClosedError(Exception):
    """Another thread closed the worker."""


class Worker:
    """It starts at the first call, and again after a crash. Any thread may close it.

    While there is a lobby, a worker with a role takes over an idle process of that role, and leaves
    it idle again. Whatever goes wrong there is tried again in a process of our own.
    """

    lobby: ClassVar[Lobby | None] = None
    is_this_process: ClassVar[bool] = False
    """Whether we run in a worker ourselves."""

    def __init__(self, role: str | None = None) -> None:
        self._role = role if self.lobby else None
        self._channel: _Channel | None = None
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
        request = pickle.dumps((function, argument, mebibytes), pickle.HIGHEST_PROTOCOL)
        try:
            error, result = self._ask(request, seconds, mebibytes)
        except CrashError:
            if not self._role:
                raise
            self._role = None
            error, result = self._ask(request, seconds, mebibytes)
        if error:
            raise error
        return cast(R, result)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if channel := self._channel:
                channel.end()

    def _ask(self, request: bytes, seconds: float, mebibytes: float) -> _Reply:
        with self._lock:
            if self._closed:
                raise ClosedError
            channel = self._channel = self._channel or self._connect()
        try:
            return channel.ask(request, seconds, mebibytes)
        except BaseException:
            self._channel = None
            channel.end()
            raise

    def _connect(self) -> "_Channel":
        if not (self.lobby and self._role):
            return _Child()
        if idle := self.lobby.claim(self._role):
            return _Channel(*idle)
        # It outlives us, so it must not keep the build's pipes, folder or signals.
        connection, process = _start(
            [self._role, *map(str, self.lobby)],
            stdout=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
        return _Channel(connection, process.pid)


def _start(words: list[str], **options: Any) -> tuple[socket.socket, subprocess.Popen[bytes]]:
    ours, theirs = socket.socketpair()
    paths = {
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        "TMPDIR": tempfile.gettempdir(),
    }
    with theirs:
        return ours, subprocess.Popen(
            [sys.executable, "-P", "-m", "eqcombine.running.serving", str(theirs.fileno()), *words],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            pass_fds=[theirs.fileno()],
            env=ALLOCATOR | os.environ | paths,
            **options,
        )


class _Channel:
    """The way to a process. Ending it stops any work that the process is doing."""

    def __init__(self, connection: socket.socket, pid: int) -> None:
        self._socket, self._pid = connection, pid
        theirs, ours = os.pipe()
        self._lifeline = os.fdopen(ours, "wb")
        with suppress(OSError):  # `ask` will find that the process is gone
            socket.send_fds(connection, [b"."], [theirs])
        os.close(theirs)

    def ask(self, request: bytes, seconds: float, mebibytes: float) -> _Reply:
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
            watched = mebibytes < math.inf and ticks >= _UNWATCHED_TICKS
            if watched and resident_bytes(self._pid) > mebibytes * 2**20:
                raise CrashError(f"needed over {mebibytes} MiB")

    def _cause_of_death(self) -> str:
        return "was lost"

    def end(self) -> None:
        with self._lifeline, self._socket, suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)


class _Child(_Channel):
    """A process that ends when we do."""

    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        connection, self._process = _start([], stdout=self._log)
        super().__init__(connection, self._process.pid)

    def _cause_of_death(self) -> str:
        status = self._process.wait()
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-2:]
        return " ".join([f"crashed ({how})", *last_words])[:400]

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        super().end()
        self._log.close()


def resident_bytes(pid: int) -> int:
    import psutil

    try:
        return int(psutil.Process(pid).memory_info().rss)
    except psutil.NoSuchProcess:
        return 0
