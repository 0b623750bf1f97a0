"""Constants as LLVM spells them."""

import re
import struct

from eqcombine.frontend.syntax import items
from eqcombine.frontend.types import Kind, Type, signed
from eqcombine.frontend.values import POISON, UNDEF

_INTEGER = re.compile(r"-?\d+")
_WORDS = {"true": 1, "false": 0, "null": 0}
_SINGLE_EXPONENT, _DOUBLE_EXPONENT = 0xFF << 23, 0x7FF << 52


def read_cells(type_: Type, text: str) -> tuple[int, ...] | None:
    """The cells of a constant, or None if it is not made of plain numbers."""
    if not type_.cells:
        return None
    if text in ("poison", "undef"):
        return (POISON if text == "poison" else UNDEF,) * len(type_.cells)
    if any(cell.kind is Kind.OTHER for cell in type_.cells):
        return None
    if text == "zeroinitializer":
        return (0,) * len(type_.cells)
    if text.startswith("splat ("):
        lane = read_cells(type_.element, text[8 + len(type_.element.text) : -1])
        return lane and lane * type_.lanes
    if type_.lanes or type_.fields:
        return _read_members(type_, text)
    if text in _WORDS:
        return (_WORDS[text],)
    if type_.kind is Kind.FLOAT and text[0] in "-0123456789":
        return (_read_float(type_.bits, text),)
    return (int(text) & type_.mask,) if _INTEGER.fullmatch(text) else None


def _read_members(type_: Type, text: str) -> tuple[int, ...] | None:
    if text[0] not in "<[{":
        return None
    inner = text[3:-3] if text.startswith("<{") else text[1:-1].strip()
    cells: list[int] = []
    for index, (start, end) in enumerate(items(inner, 0, len(inner))):
        member = type_.element if type_.lanes else type_.member(index)[0]
        found = read_cells(member, inner[start + len(member.text) + 1 : end])
        if found is None:
            return None
        cells += found
    return tuple(cells)


def _read_float(bits: int, text: str) -> int:
    if text.startswith("0xH"):
        return int(text[3:], 16)
    raw = bytes.fromhex(text[2:].zfill(16)) if text[:2] == "0x" else struct.pack(">d", float(text))
    double = int.from_bytes(raw)
    if bits == 64:
        return double
    if double & _DOUBLE_EXPONENT == _DOUBLE_EXPONENT:  # A conversion would quiet a NaN.
        return double >> 63 << 31 | _SINGLE_EXPONENT | double >> 29 & (1 << 23) - 1
    return int.from_bytes(struct.pack(">f", *struct.unpack(">d", raw)))


def spell_cells(type_: Type, cells: tuple[int, ...]) -> str:
    """The text of a constant."""
    first = cells[0]
    if cells.count(first) == len(cells):
        if first < 0:
            return "poison" if first == POISON else "undef"
        if not type_.fields:
            lane = _spell_scalar(type_.element, first)
            return f"splat ({type_.element.text} {lane})" if type_.lanes else lane
    members = [type_.element] * type_.lanes or list(type_.fields) * type_.length
    parts, start = [], 0
    for member in members:
        end = start + len(member.cells)
        parts.append(f"{member.text} {spell_cells(member, cells[start:end])}")
        start = end
    inner = ", ".join(parts)
    if type_.lanes or type_.text[0] == "[":
        return f"<{inner}>" if type_.lanes else f"[{inner}]"
    return f"<{{ {inner} }}>" if type_.packed else f"{{ {inner} }}"


def _spell_scalar(type_: Type, cell: int) -> str:
    if type_.kind is Kind.POINTER:
        return f"inttoptr (i{type_.bits} {cell} to ptr)" if cell else "null"
    if type_.kind is not Kind.FLOAT:
        return ("false", "true")[cell] if type_.bits == 1 else str(signed(cell, type_.bits))
    if type_.bits == 16:
        return f"0xH{cell:04X}"
    if type_.bits == 32 and cell & _SINGLE_EXPONENT == _SINGLE_EXPONENT:
        cell = cell >> 31 << 63 | _DOUBLE_EXPONENT | (cell & (1 << 23) - 1) << 29
    elif type_.bits == 32:
        cell = int.from_bytes(struct.pack(">d", *struct.unpack(">f", cell.to_bytes(4))))
    return f"0x{cell:016X}"
