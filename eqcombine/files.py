"""Finding, reading and writing files. Every failure is an `InputError` that names the file."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from eqcombine.errors import InputError

STANDARD_STREAM = Path("-")
MAX_FILE_BYTES = 1 << 30
_SUFFIXES = (".ll", ".bc")


class InputFile(NamedTuple):
    path: Path
    name: Path
    """Relative to the folder that it was found in."""
    size: int


@contextmanager
def reporting(action: str, path: object) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot {action}: {error.strerror or error}") from error


def label(path: Path) -> str:
    return "<stdin>" if path == STANDARD_STREAM else str(path)


def find_inputs(paths: Iterable[Path], exclude: Path | None = None) -> list[InputFile]:
    """These files, and the .ll and .bc files under these folders but not under `exclude`.

    A file that is missing is listed all the same, and fails when it is read.
    """
    found: dict[tuple[str, Path], InputFile] = {}
    for root in paths:
        if os.path.isdir(root):
            names = [(path, path.relative_to(root)) for path in sorted(_walk(root, exclude))]
            if not names:
                raise InputError(f"{root}: no .ll or .bc files in this folder")
        else:
            names = [(root, Path(root.name))]
        for path, name in names:
            size = os.path.getsize(path) if os.path.exists(path) else 0
            found.setdefault((os.path.abspath(path), name), InputFile(path, name, size))
    return list(found.values())


def _walk(root: Path, exclude: Path | None) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot read: {error.strerror}")

    excluded = exclude and os.path.realpath(exclude)
    for folder, inner, names in os.walk(root, onerror=refuse):
        inner[:] = [each for each in inner if os.path.realpath(Path(folder, each)) != excluded]
        for name in names:
            # macOS leaves a `._name` of metadata beside each file that it copies.
            if name.lower().endswith(_SUFFIXES) and not name.startswith("._"):
                yield Path(folder, name)


def read_bytes(path: Path) -> bytes:
    """`-` is standard input."""
    with (
        reporting("read", label(path)),
        nullcontext(sys.stdin.buffer) if path == STANDARD_STREAM else path.open("rb") as file,
    ):
        data = bytearray()
        too_large = path.is_file() and path.stat().st_size > MAX_FILE_BYTES
        while not too_large and (chunk := file.read(1 << 20)):
            data += chunk
            too_large = len(data) > MAX_FILE_BYTES
    if too_large:
        raise InputError(f"{label(path)}: larger than the limit of 1 GiB; split it with llvm-split")
    return bytes(data)


def read_text(path: Path) -> str:
    """Decode UTF-8 or UTF-16, drop any byte-order mark, and end every line with a line feed."""
    data = read_bytes(path)
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    return data.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")


def make_folder(path: Path) -> None:
    with reporting("make this folder", path):
        path.mkdir(parents=True, exist_ok=True)


def same_file(first: Path, second: Path) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


def require_writable(path: Path) -> None:
    """Raise `InputError` now, so that a long run does not end in a failed write."""
    if path == STANDARD_STREAM:
        return
    if os.path.isdir(path):
        raise InputError(f"{path}: cannot write: it is a folder")
    if not os.path.isdir(path.parent):
        raise InputError(f"{path}: cannot write: there is no folder {path.parent}")
    if not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
        raise InputError(f"{path}: cannot write: permission denied")


def write_atomically(path: Path, content: str | bytes) -> None:
    """The file gets all of the content, or stays as it was. `-` is standard output."""
    data = content.encode() if isinstance(content, str) else content
    with reporting("write", "<stdout>" if path == STANDARD_STREAM else path):
        if path == STANDARD_STREAM:
            rest = memoryview(data)
            while rest:  # under `python -u`, a write may be partial
                rest = rest[sys.stdout.buffer.write(rest) :]
            sys.stdout.buffer.flush()
        elif path.exists() and not path.is_file():  # a device or a pipe
            path.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)), data)


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_name(f".eqcombine-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
