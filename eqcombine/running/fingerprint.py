"""Digests that say whether two results must be the same."""

import os
import sys
from functools import cache
from hashlib import sha256
from pathlib import Path

_LIBRARIES = ("bitwuzla", "egglog", "highspy", "llvmlite", "networkx", "numpy")


def digest(*parts: str | bytes) -> bytes:
    hasher = sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        hasher.update(len(data).to_bytes(8) + data)
    return hasher.digest()


@cache
def fingerprint() -> bytes:
    """Of our source and rules, and of the versions of Python and the libraries."""
    from importlib.metadata import version

    folders = os.walk(Path(__file__).parents[1], followlinks=True)
    files = sorted(Path(folder, name) for folder, _, names in folders for name in names)
    return digest(
        repr(sys.version_info[:2]),
        *map(version, _LIBRARIES),
        *(path.read_bytes() for path in files if path.suffix in (".py", ".rules", ".egg")),
    )
