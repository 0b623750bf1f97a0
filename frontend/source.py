"""Decoding an input file, and telling bitcode from text, before LLVM parses it."""

import codecs
import re

LLVM_VERSION = 22
"""The one inside llvmlite."""
VERSIONS = range(19, LLVM_VERSION + 1)
"""Those for which we can write IR."""

_BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


class InvalidIRError(Exception):
    """LLVM refuses a module. The message is LLVM's."""


def is_bitcode(source: str | bytes) -> bool:
    return isinstance(source, bytes) and source.startswith(_BITCODE_MAGIC)


def decode(source: str | bytes) -> str:
    """Text that llvmlite can take. A byte that is not UTF-8 keeps its value, as an escape."""
    if isinstance(source, bytes):
        wide = source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        source = source.decode("utf-16" if wide else "utf-8", "surrogateescape")
    if "\0" in source:  # llvmlite would silently stop reading there
        line = source.count("\n", 0, source.index("\0")) + 1
        raise InvalidIRError(f"<string>:{line}:1: error: a NUL byte: this is not IR or bitcode")
    if not source.isascii():
        source = _NOT_UTF8.sub(lambda byte: f"\\{ord(byte[0]) & 0xFF:02X}", source)
    return source.removeprefix("\ufeff").replace("\r\n", "\n")
