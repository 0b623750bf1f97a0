"""Reading a value out of a constant, as a load from memory that holds it would."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from eqcombine.frontend.constants import read_cells
from eqcombine.frontend.context import Context
from eqcombine.frontend.layout import UnsizedError
from eqcombine.frontend.syntax import items, unescape
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import Constant, Symbol, Value, constant

_VARIABLE = re.compile(r"((?:[a-z_]+(?:\(\w+\))? )*?)(global|constant) ")
_REPLACEABLE = {
    "external", "extern_weak", "weak", "linkonce", "common", "appending", "externally_initialized",
    "interposable",
}  # fmt: skip
_BLANK = ("zeroinitializer", "undef", "poison")


@dataclass(frozen=True, slots=True)
class Variable:
    constant: bool
    initializer: str
    """Its type and value if it is a constant that the linker cannot replace, else empty."""

    @property
    def is_zero(self) -> bool:
        return self.initializer.endswith(" zeroinitializer")


def variable(symbol: Symbol, context: Context) -> Variable | None:
    """None for a function, an alias or a constant expression."""
    return _variable(context.definitions.get(symbol.text, ""))


@lru_cache(maxsize=1 << 12)
def _variable(definition: str) -> Variable | None:
    match = _VARIABLE.match(definition)
    if not match:
        return None
    if match[2] == "global" or _REPLACEABLE.intersection(match[1].split()):
        return Variable(match[2] == "constant", "")
    start, end = items(definition, match.end(), len(definition))[0]
    return Variable(True, definition[start:end])


def is_dense(type_: Type) -> bool:
    """Whether it is made of plain numbers, each of which fills whole bytes."""
    return type_.kind < Kind.POINTER and not type_.bits % 8 and not type_.scalable


def from_bytes(type_: Type, data: bytes, context: Context) -> Constant | None:
    if not any(data) and type_.cells and all(cell.kind < Kind.OTHER for cell in type_.cells):
        return constant(type_, (0,) * len(type_.cells))
    if not is_dense(type_):
        return None
    step = type_.bits // 8
    lanes = (data[start : start + step] for start in range(0, len(data), step))
    order = context.layout.byte_order
    return constant(type_, tuple(int.from_bytes(lane, order) for lane in lanes))


def read_constant(typed: str, offset: int, type_: Type, context: Context) -> Value | None:
    """The `type_` at `offset` in a constant that is spelled `type value`."""
    try:
        size = context.layout.stored_size(type_)
        if not 0 <= offset <= context.layout.stored_size(context.type_at(typed, 0)[0]) - size:
            return None
        parts = list(parts_in(typed, -offset, size, type_, context))
    except UnsizedError:
        return None
    data = bytearray(size)  # Zero is one of the values that padding and undef may take.
    for start, part, text in parts:
        if part is type_ and not start:
            return context.constant(type_, text)
        if text not in _BLANK:
            if (found := _bytes(part, text, context)) is None:
                return None
            piece = found[max(-start, 0) : size - start]
            data[max(start, 0) : max(start, 0) + len(piece)] = piece
    return from_bytes(type_, bytes(data), context)


def parts_in(
    typed: str, start: int, size: int, wanted: Type, context: Context
) -> Iterator[tuple[int, Type, str]]:
    """The start, type and text of each scalar, vector or string that meets bytes 0 to `size`."""
    layout = context.layout
    type_, end = context.type_at(typed, 0)
    if start >= size or start + layout.stored_size(type_) <= 0:
        return
    text, members = _split(typed, end + 1)
    if not (type_.fields and members) or (type_ is wanted and not start):
        yield start, type_, text
    elif type_.text[0] == "[":
        step = max(layout.size(type_.fields[0]), 1)
        for index in range(max(-start // step, 0), min(-((start - size) // step), len(members))):
            yield from parts_in(members[index], start + index * step, size, wanted, context)
    else:
        for index, member in enumerate(members):
            yield from parts_in(member, start + layout.offset(type_, index), size, wanted, context)


@lru_cache(maxsize=1 << 10)
def _split(typed: str, start: int) -> tuple[str, list[str]]:
    """The value's text, and its members if it lists them. A table is split only once."""
    text = typed[start:]
    if not text.startswith(("[", "{", "<{")):
        return text, []
    inner = text.removeprefix("<").removesuffix(">")[1:-1].strip()
    return text, [inner[begin:end] for begin, end in items(inner, 0, len(inner))]


def _bytes(type_: Type, text: str, context: Context) -> bytes | None:
    if text.startswith('c"'):
        return _string(text)
    cells = read_cells(type_, text) if is_dense(type_) or text == "null" else None
    order = context.layout.byte_order
    return b"".join(max(c, 0).to_bytes(type_.bits // 8, order) for c in cells) if cells else None


@lru_cache(maxsize=1 << 6)
def _string(text: str) -> bytes:
    return unescape(text[2:-1])
