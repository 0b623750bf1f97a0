"""Where idle workers wait for the next compile of a build, which then need not start its own.

Each listens on a socket in a folder that only its user can enter. Renaming the socket claims it.
"""

import os
import socket
import stat
from contextlib import suppress
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple

from eqcombine.errors import InputError
from eqcombine.running.fingerprint import installation_stamp

_VARIABLE = "EQCOMBINE_IDLE_SECONDS"
_DEFAULT_SECONDS = "15"


class Lobby(NamedTuple):
    folder: Path
    key: str
    """Workers with another key have other code, or another priority."""
    seconds: int
    """How long a worker waits before it leaves."""

    @classmethod
    def open(cls) -> "Lobby | None":
        """None if the user wants none, or if the folder is not private."""
        seconds = os.environ.get(_VARIABLE, _DEFAULT_SECONDS)
        if not (seconds.isdecimal() and len(seconds) <= 6):
            raise InputError(f"{_VARIABLE} must be a whole number below a million, not {seconds!r}")
        if not int(seconds):
            return None
        folder = Path(gettempdir(), f"eqcombine-{os.getuid()}")
        with suppress(OSError):
            folder.mkdir(0o700, exist_ok=True)
            found = folder.lstat()
            if (found.st_mode & ~stat.S_ISGID, found.st_uid) == (stat.S_IFDIR | 0o700, os.getuid()):
                return cls(folder, f"{installation_stamp():08x}{os.nice(0)}", int(seconds))
        return None

    def claim(self, role: str) -> tuple[socket.socket, int] | None:
        """A connection to an idle worker, and its process id."""
        for path in sorted(self.folder.glob(f"{self.key}-{role}-*")):
            claimed = path.with_name(f"+{path.name}")
            # Another compile may be first, and the worker may have been killed.
            with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
                path.rename(claimed)
                try:
                    connection.connect(str(claimed))
                finally:
                    claimed.unlink()
                return connection.dup(), int(path.name.rpartition("-")[2])
        return None

    def wait(self, role: str) -> socket.socket | None:
        """A connection from the next compile, or None if none comes in time."""
        path = self.folder / f"{self.key}-{role}-{os.getpid()}"
        draft = path.with_name(f".{path.name}")
        with socket.socket(socket.AF_UNIX) as listener, suppress(OSError):
            try:
                listener.bind(str(draft))
                listener.listen()
                draft.rename(path)
                listener.settimeout(self.seconds)
                return listener.accept()[0]
            finally:
                path.unlink(missing_ok=True)
        return None
