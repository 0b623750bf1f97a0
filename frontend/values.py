"""Values that stand outside any function: constants, symbols, and terms not yet placed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from weakref import WeakValueDictionary

from mypy_extensions import mypyc_attr

from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.types import I1, Type

Flags = frozenset[str]
NO_FLAGS: Flags = frozenset()
Immediates = tuple[int, ...]
"""The numbers that are part of an operation: the cells of a constant, the bytes that each index of
a GEP counts, or the indices of an `extractvalue` or `insertvalue`."""

POISON, UNDEF = -1, -2
"""Cells of a constant. Every other cell is an unsigned bit pattern."""


@mypyc_attr(weakrefs=True)
class Value:
    """An operation of the table on `args`, or a leaf."""

    __slots__ = ("args", "flags", "imm", "op", "type")

    def __init__(
        self,
        op: Opcode,
        type_: Type,
        args: Sequence[Value] = (),
        imm: Immediates = (),
        flags: Flags = NO_FLAGS,
    ) -> None:
        self.op = op
        self.type = type_
        self.args = list(args)
        self.imm = imm
        self.flags = flags

    def __repr__(self) -> str:
        return f"{self.op}({', '.join(map(repr, self.args))})"


class Term(Value):
    """An instruction that is proposed, but not yet in any block."""

    __slots__ = ()


@mypyc_attr(weakrefs=True)
class Constant(Value):
    """Interned, so `is` compares. `imm` has one cell for each of `type.cells`."""

    __slots__ = ("__weakref__", "splat")

    def __init__(self, type_: Type, cells: tuple[int, ...]) -> None:
        super().__init__(ops.CONST, type_, (), cells)
        self.splat = common_cell(cells) if not type_.fields else None

    def __repr__(self) -> str:
        return f"{self.type} {self.imm}"


class Symbol(Value):
    """A global, or a constant that is only text to us.

    The address of a global plus a constant has `op` "gep" and the operands of one.
    """

    __slots__ = ("text",)

    def __init__(self, type_: Type, text: str) -> None:
        super().__init__(ops.SYMBOL, type_)
        self.text = text

    def __repr__(self) -> str:
        return self.text


_constants: WeakValueDictionary[tuple[Type, tuple[int, ...]], Constant] = WeakValueDictionary()


def common_cell(cells: tuple[int, ...]) -> int | None:
    """The one bit pattern of all the cells that are not poison, if there is one."""
    distinct = set(cells) - {POISON}
    return cell if len(distinct) == 1 and (cell := distinct.pop()) != UNDEF else None


def constant(type_: Type, cells: tuple[int, ...]) -> Constant:
    found = _constants.get((type_, cells))
    if found is None:
        found = _constants[type_, cells] = Constant(type_, cells)
    return found


@lru_cache(maxsize=1 << 14)
def splat(type_: Type, value: int) -> Constant:
    """The constant with `value`, wrapped to the width, in every cell."""
    return constant(type_, tuple(value & cell.mask for cell in type_.cells))


def poison(type_: Type) -> Value:
    if not type_.cells:
        return Symbol(type_, "poison")
    return constant(type_, (POISON,) * len(type_.cells))


def undef(type_: Type) -> Constant:
    return constant(type_, (UNDEF,) * len(type_.cells))


TRUE, FALSE = splat(I1, 1), splat(I1, 0)
