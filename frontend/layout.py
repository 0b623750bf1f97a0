"""The data layout: sizes, alignments and field offsets."""

import re
from functools import lru_cache
from typing import Literal

from eqcombine.frontend.types import Kind, Type

_DEFAULTS = "i1:8-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128-p:64:64"
_POINTER = re.compile(r"p[ue]*(\d*)(?:\(.*\))?")
"""Flags for an unstable pointer and one with external state, the address space, and its name."""


class UnsizedError(Exception):
    """The type has no fixed size that we know."""


class Layout:
    """A parsed `target datalayout` string. Sizes and alignments are in bytes."""

    def __init__(self, text: str) -> None:
        self.big_endian = False
        self.legal_widths: frozenset[int] = frozenset()
        self.pointer_bits: dict[int, int] = {}
        self.plain_pointers = True
        """Whether a `ptr` is an integer address that is indexed at its full width."""
        self._alignments: dict[tuple[str, int], int] = {}
        self._structs: dict[Type, tuple[tuple[int, ...], int, int]] = {}
        self._sizes: dict[Type, int] = {}
        for entry in f"{_DEFAULTS}-{text}".split("-"):
            self._read(entry)

    def _read(self, entry: str) -> None:
        """LLVM has checked the entry. Those on the stack, functions, mangling, default address
        spaces and non-integral pointers say nothing that we use: only `ptr` is computed with."""
        head, *numbers = entry.split(":")
        letter, rest = head[:1], head[1:]
        if head in ("e", "E"):
            self.big_endian = head == "E"
        elif letter == "n" and rest.isdigit():
            self.legal_widths |= frozenset(map(int, [rest, *numbers]))
        elif letter in ("i", "f", "v", "a"):
            self._alignments[letter, int(rest or 0)] = int(numbers[0]) // 8
        elif pointer := _POINTER.fullmatch(head):
            space = int(pointer[1] or 0)
            self.pointer_bits[space] = int(numbers[0])
            self._alignments["p", space] = int(numbers[1]) // 8
            if not space:
                self.plain_pointers = all(int(index) == int(numbers[0]) for index in numbers[3:])

    @property
    def byte_order(self) -> Literal["big", "little"]:
        return "big" if self.big_endian else "little"

    def stored_size(self, type_: Type) -> int:
        """The bytes that a store writes."""
        if type_.is_aggregate:
            return self.size(type_)
        if type_.scalable or not type_.bits:
            raise UnsizedError(type_.text)
        return (type_.bits * (type_.lanes or 1) + 7) // 8

    def size(self, type_: Type) -> int:
        """The distance between two elements of an array."""
        if type_ not in self._sizes:
            self._sizes[type_] = self._size(type_)
        return self._sizes[type_]

    def _size(self, type_: Type) -> int:
        if type_.text[0] == "[":
            return type_.length * self.size(type_.fields[0])
        if type_.is_aggregate:
            return self._struct(type_)[1]
        return _round_up(self.stored_size(type_), self.alignment(type_))

    def alignment(self, type_: Type) -> int:
        text = type_.text
        if text[0] == "[":
            return self.alignment(type_.fields[0])
        if type_.is_aggregate:
            return self._struct(type_)[2]
        natural = 1 << (self.stored_size(type_) - 1).bit_length()
        if type_.lanes:
            return self._alignments.get(("v", type_.bits * type_.lanes), natural)
        if type_.kind is Kind.POINTER or text.startswith("ptr"):
            space = int(text[14:-1] or 0)
            return self._alignments.get(("p", space), self._alignments["p", 0])
        if text[0] != "i":
            return self._alignments.get(("f", type_.bits), natural)
        widths = sorted(bits for letter, bits in self._alignments if letter == "i")
        return self._alignments["i", next((w for w in widths if w >= type_.bits), widths[-1])]

    def offset(self, type_: Type, field: int) -> int:
        return self._struct(type_)[0][field]

    def _struct(self, type_: Type) -> tuple[tuple[int, ...], int, int]:
        if type_ not in self._structs:
            offsets, end, widest = [], 0, 1
            for field in type_.fields:
                alignment = 1 if type_.packed else self.alignment(field)
                offsets.append(_round_up(end, alignment))
                end, widest = offsets[-1] + self.size(field), max(widest, alignment)
            if not type_.packed:
                widest = max(widest, self._alignments.get(("a", 0), 1))
            self._structs[type_] = tuple(offsets), _round_up(end, widest), widest
        return self._structs[type_]


layout_of = lru_cache(maxsize=16)(Layout)


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment
