"""Whole modules in and out, by way of LLVM's parser, verifier and printer."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol, TypeVar, runtime_checkable

from eqcombine.errors import InputError
from eqcombine.files import label, read_bytes
from eqcombine.frontend.downgrade import downgrade
from eqcombine.frontend.module import Module
from eqcombine.frontend.source import LLVM_VERSION, InvalidIRError, is_bitcode
from eqcombine.running.worker import CrashError, Worker


@runtime_checkable
class LlvmliteModule(Protocol):
    """An `ir.Module` or a `ModuleRef`. Each prints as IR."""

    triple: str
    data_layout: str


R = TypeVar("R")
Source = str | bytes | os.PathLike[str] | LlvmliteModule
"""IR as text, IR or bitcode as bytes, the path of either, or one of llvmlite's modules."""

_SMALL_BYTES = 1 << 16
_SAFE_BRACKETS = 1000
_PATH = re.compile(r"[^;\n\0]*\.(?:ll|bc)")
_PLACED = re.compile(r"<string>:(\d+):(\d+): error: (.*)(?:\n(.*)\n(.*))?")
_PREAMBLE = re.compile(r"^LLVM (?:IR|bitcode) parsing error\s*")
_PROGRAM = re.compile(r"^\s*(?:#\s*include|(?:int|void|static|typedef|fn|pub|use) )", re.MULTILINE)
_VERSION = re.compile(r"(?:clang version |LLVM ?)(\d\d)\.\d")


class Llvm(AbstractContextManager["Llvm"]):
    """LLVM's parser and printer. Input that could crash them is handled in a worker."""

    def __init__(self) -> None:
        self._worker = Worker("parser")

    def __exit__(self, *_: object) -> None:
        self._worker.close()

    def read(self, data: str | bytes, name: str) -> Module:
        try:
            return Module(self.normalize(data))
        except InvalidIRError as error:
            raise InputError(_diagnosis(name, data, str(error))) from None

    def read_each(self, sources: Iterable[Source]) -> Iterator[tuple[str, Module | InputError]]:
        """The name of each source, with its module or else the reason why it cannot be read."""
        for source in sources:
            name = str(source)
            try:
                data, name = load(source)
                yield name, self.read(data, name)
            except InputError as error:
                yield name, error

    def normalize(self, data: str | bytes) -> str:
        here = Worker.is_this_process or (_harmless(data) and not Worker.lobby)
        return _normalize(data) if here else self._call(_normalize, data)

    def encode(self, text: str, path: Path, for_llvm: int | None) -> bytes:
        """The content for a file, as text or bitcode according to its suffix."""
        if _is_for_bitcode(path):
            return self._call(_bitcode, text)
        return downgrade(text, for_llvm).encode()

    def _call(self, function: Callable[[str | bytes], R], data: str | bytes) -> R:
        try:
            return self._worker.call(function, data)
        except CrashError as crash:
            raise InvalidIRError(f"damaged or nested too deeply: LLVM {crash}") from None


def load(source: Source) -> tuple[str | bytes, str]:
    """The content of a source, and what messages call it."""
    if isinstance(source, LlvmliteModule):
        return str(source), "<input>"
    if isinstance(source, bytes) or (isinstance(source, str) and not _PATH.fullmatch(source)):
        return source, "<input>"
    return read_bytes(Path(source)), label(Path(source))


def require_text(output: Path, for_llvm: int | None) -> None:
    if _is_for_bitcode(output) and for_llvm not in (None, LLVM_VERSION):
        raise InputError(f"{output}: bitcode is only for LLVM {LLVM_VERSION}; write a .ll file")


def _is_for_bitcode(path: Path) -> bool:
    return path.suffix.lower() == ".bc"


def _harmless(data: str | bytes) -> bool:
    """Damaged bitcode crashes LLVM, and so does nesting that overflows its stack."""
    if len(data) > _SMALL_BYTES or is_bitcode(data):
        return False
    return sum(map(_as_text(data).count, "([{<")) <= _SAFE_BRACKETS


def _as_text(data: str | bytes) -> str:
    return data if isinstance(data, str) else data.decode("latin-1")


def _normalize(data: str | bytes) -> str:
    """llvmlite is slow to import, so only the process that needs it does so."""
    from eqcombine.frontend.llvm import normalize

    return normalize(data)


def _bitcode(data: str | bytes) -> bytes:
    from eqcombine.frontend.llvm import bitcode

    return bitcode(data)


def _diagnosis(name: str, data: str | bytes, complaint: str) -> str:
    """LLVM's complaint with the file's name, cut to a few lines, and the likely remedy."""
    if placed := _PLACED.search(complaint):
        line, column, cause, code, caret = placed.groups("")
        message = f"{name}:{line}:{column}: {cause}"
        if 0 < len(code) <= 200:
            message += f"\n  {code}\n  {caret}"
    else:
        lines = [line[:200] for line in _PREAMBLE.sub("", complaint).strip().splitlines()[:4]]
        kind = "bitcode" if is_bitcode(data) else "IR"
        message = f"{name}: invalid {kind}: " + "\n  ".join(lines)
    return message + _hint(_as_text(data), complaint)


def _hint(text: str, complaint: str) -> str:
    version = _VERSION.search(complaint) or _VERSION.search(text)
    if version and int(version[1]) > LLVM_VERSION:
        return f"\n  This comes from LLVM {version[1]}; eqcombine reads up to LLVM {LLVM_VERSION}."
    if "expected top-level entity" in complaint and _PROGRAM.search(text[:_SMALL_BYTES]):
        return "\n  This looks like source code. To get IR: clang -O1 -S -emit-llvm FILE"
    return ""
