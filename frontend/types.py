"""LLVM's types. They are interned, so `is` compares them."""

from __future__ import annotations

from enum import IntEnum
from functools import cache
from typing import Any

MAX_WIDTH = 1024
"""Wider integers are opaque."""

MAX_CELLS = 128
"""Vectors and aggregates with more scalars than this are opaque."""


class Kind(IntEnum):
    """What a scalar, or each lane of a vector, holds."""

    INT = 0
    FLOAT = 1
    POINTER = 2
    OTHER = 3  # Can be selected and moved, but not computed with.


class Type:
    """A scalar, a vector (`lanes`), a struct (`fields`) or an array (one field and `length`)."""

    __slots__ = (
        "bits", "cells", "element", "fields", "is_bool", "key", "kind", "lanes", "length", "mask",
        "packed", "text",
    )  # fmt: skip

    def __init__(
        self,
        text: str,
        kind: Kind,
        bits: int,
        lanes: int,
        fields: tuple[Type, ...],
        length: int,
        packed: bool,
    ) -> None:
        self.key = (text, kind, bits, lanes, fields, length, packed)
        self.text = text
        self.kind = kind
        self.bits = bits
        self.mask: int = (1 << bits) - 1 if bits <= MAX_WIDTH else 0
        self.lanes = lanes
        self.element: Type = fields[0] if lanes else self
        self.is_bool = self.element.text == "i1"
        self.fields = () if lanes else fields
        self.length = length
        self.packed = packed
        self.cells: tuple[Type, ...] = self._flatten()
        """The scalars that a value is made of; empty if the type is not modelled at all."""

    def _flatten(self) -> tuple[Type, ...]:
        if self.lanes:
            return self.element.cells * self.lanes if self.lanes <= MAX_CELLS else ()
        if not self.fields:
            return (self,) if self.mask else ()
        cells = tuple(cell for field in self.fields for cell in field.cells)
        whole = all(field.cells and not field.scalable for field in self.fields)
        return cells * self.length if whole and len(cells) * self.length <= MAX_CELLS else ()

    @property
    def scalable(self) -> bool:
        return self.text.startswith("<vscale")

    @property
    def is_aggregate(self) -> bool:
        return bool(self.fields) or not self.length  # An empty struct has length 0.

    def with_element(self, element: Type) -> Type:
        """The type with as many lanes as this one, each an `element`."""
        return vector(element, self.lanes, self.scalable) if self.lanes else element

    def member(self, index: int) -> tuple[Type, int]:
        """A member of an aggregate, and the position of its first cell."""
        if self.text[0] == "[":
            return self.fields[0], index * len(self.fields[0].cells)
        return self.fields[index], sum(len(field.cells) for field in self.fields[:index])

    def __reduce__(self) -> tuple[Any, ...]:
        return _intern, self.key

    def __repr__(self) -> str:
        return self.text


@cache
def _intern(*key: Any) -> Type:
    return Type(*key)


def scalar(text: str, kind: Kind, bits: int) -> Type:
    """A type without parts. With no bits, it has no values that we could move."""
    return _intern(text, kind, bits, 0, (), 1, False)


@cache
def integer(bits: int) -> Type:
    return scalar(f"i{bits}", Kind.INT if bits <= MAX_WIDTH else Kind.OTHER, bits)


def pointer(bits: int) -> Type:
    return scalar("ptr", Kind.POINTER, bits)


@cache
def vector(element: Type, lanes: int, scalable: bool = False) -> Type:
    text = f"<{'vscale x ' * scalable}{lanes} x {element.text}>"
    kind = element.kind if lanes <= MAX_CELLS else Kind.OTHER
    return _intern(text, kind, element.bits, lanes, (element,), 1, False)


def struct(fields: tuple[Type, ...], text: str = "", packed: bool = False) -> Type:
    text = text or "{ " + ", ".join(field.text for field in fields) + " }"
    return _intern(text, Kind.OTHER, 0, 0, fields, 1 if fields else 0, packed)


def array(element: Type, length: int) -> Type:
    return _intern(f"[{length} x {element.text}]", Kind.OTHER, 0, 0, (element,), length, False)


I1, I8, I32, I64 = integer(1), integer(8), integer(32), integer(64)
FLOATS = {
    bits: scalar(text, Kind.FLOAT, bits)
    for bits, text in {16: "half", 32: "float", 64: "double"}.items()
}
UNKNOWN = scalar("void", Kind.OTHER, 0)
"""The type of an opaque instruction that has no result, or whose result nothing modelled reads."""


def signed(value: int, bits: int) -> int:
    """The two's complement reading of an unsigned value."""
    return value - (1 << bits) if value >> (bits - 1) else value
