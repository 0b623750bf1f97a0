"""Digests that say whether two results must be the same."""

import sys
from functools import cache
from hashlib import sha256
from pathlib import Path

_PACKAGES = ("frontend", "egraph", "extract", "eqcombine")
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

    root = Path(__file__).parents[2]
    files = sorted(path for package in _PACKAGES for path in (root / package).rglob("*.*"))
    return digest(
        repr(sys.version_info[:2]),
        *map(version, _LIBRARIES),
        *(path.read_bytes() for path in files if path.suffix in (".py", ".rules", ".egg")),
    )
