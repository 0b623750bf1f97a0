"""Digests that say whether two results must be the same."""

import os
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from zlib import crc32

_LIBRARIES = ("bitwuzla", "egglog", "highspy", "llvmlite", "networkx", "numpy")


def digest(*parts: str | bytes) -> bytes:
    from hashlib import sha256  # slow to import, and most compiles of a build do without

    hasher = sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        hasher.update(len(data).to_bytes(8) + data)
    return hasher.digest()


@cache
def fingerprint() -> bytes:
    """Of our source and rules, and of the versions of Python and the libraries."""
    from importlib.metadata import version

    return digest(
        repr(sys.version_info[:2]),
        *map(version, _LIBRARIES),
        *(Path(path).read_bytes() for path in _sources()),
    )


def installation_stamp() -> int:
    """Changes whenever `fingerprint` may, and is quicker, but is true only of this machine."""
    specs = map(find_spec, _LIBRARIES)
    paths = [sys.executable, *_sources(), *(spec.origin for spec in specs if spec and spec.origin)]
    return crc32(ascii([(path, os.stat(path).st_ctime_ns) for path in paths]).encode())


def _sources() -> list[str]:
    return sorted(
        os.path.join(folder, name)
        for folder, _, names in os.walk(Path(__file__).parents[1], followlinks=True)
        for name in names
        if name.endswith((".py", ".rules", ".egg"))
    )
