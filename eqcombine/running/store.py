"""JSON values by key, on SQLite. A store only ever saves work, so its failures are misses."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from eqcombine.running.fingerprint import digest

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_LOCK_SECONDS = 30


class Store(AbstractContextManager["Store"]):
    """Safe for concurrent runs. Without a path it keeps nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None

    def __bool__(self) -> bool:
        return self._path is not None

    def __exit__(self, *_: object) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def get(self, key: bytes) -> Any:
        if self._path and self._path.exists():
            with self._forgiving():
                query = "SELECT CAST(value AS BLOB), checksum FROM entries WHERE key = ?"
                for value, checksum in self._connect().execute(query, [key]).fetchall():
                    if value and checksum == digest(key, value):
                        return json.loads(value)
        return None

    def put(self, entries: Mapping[bytes, object]) -> None:
        if self._path and entries:
            values = {key: json.dumps(value).encode() for key, value in entries.items()}
            rows = [(key, value, digest(key, value)) for key, value in values.items()]
            with self._forgiving(), self._connect() as transaction:
                transaction.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            assert self._path
            self._connection = sqlite3.connect(self._path, _LOCK_SECONDS)
            # The checksums catch what a power cut tears, so there is no need to wait for the disk.
            self._connection.executescript(
                "PRAGMA synchronous = OFF;"
                "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value, checksum)"
            )
        return self._connection

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        """Start a damaged file afresh, and give up on one that is full, locked or read-only."""
        try:
            yield
        except sqlite3.Error as error:
            self.__exit__()
            path, self._path = self._path, None
            if path and error.sqlite_errorcode & 0xFF in _DAMAGED:
                with suppress(OSError):
                    path.unlink(missing_ok=True)
                    self._path = path
