"""Expressions apart from any function: rows that refer to earlier rows, and claims about them.

Rows are plain tuples, so that an expression's shape is its own cache key.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from eqcombine.frontend.types import Type
from eqcombine.frontend.values import NO_FLAGS, Flags

MAYBE_UNDEF, MAYBE_POISON = "undef", "poison"
"""The flags of a variable."""
ILL_DEFINED: Flags = frozenset({MAYBE_UNDEF, MAYBE_POISON})
INDEPENDENT_LANES = "independent lanes"
"""The flag of a vector variable in which each lane is undef on its own."""


def input_flags(type_: Type, flags: Flags) -> Flags:
    """The flags of a variable for an argument, or for what a load or a call gives. The lanes of
    other values may depend on each other, as those of a splat of undef do."""
    return flags | {INDEPENDENT_LANES} if type_.lanes and MAYBE_UNDEF in flags else flags


class Row(NamedTuple):
    """An operation of the table on earlier rows, or one of four more:

    - "const": `imm` holds its cells.
    - "var": an input. `imm` is its number, and a `Known` that holds unless it is poison, or None.
    - "holds": true where the row that is its `imm`, on its operands, is not poison or a trap.
    - "within": true where its operand is in the `Known` that is its `imm`.
    - "object": a pointer to the start of an object. `imm` is that address and the one past its end.
    """

    op: str
    type: Type
    args: tuple[int, ...] = ()
    imm: Any = None
    flags: Flags = NO_FLAGS


class Claim(NamedTuple):
    """Row `new` refines row `old`. A row that both read stands for one instruction."""

    rows: tuple[Row, ...]
    old: int
    new: int
    facts: tuple[int, ...] = ()
    """Rows of one bit that are true or poison, whichever values undef takes."""
    defined: tuple[int, ...] = ()
    """Rows that are neither poison nor undef, such as the condition of a branch that was taken."""
    ran: tuple[int, ...] = ()
    """Divisions that have run, and so did not trap."""
    runs: tuple[int, ...] = ()
    """Divisions that the new code runs, which must not trap."""
    big_endian: bool = False


class Dag:
    """A list of rows that holds no row twice."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.rows: list[Row] = list(rows)
        self.index: dict[Row, int] = {row: index for index, row in enumerate(self.rows)}

    def add(
        self,
        op: str,
        type_: Type,
        args: tuple[int, ...] = (),
        imm: Any = None,
        flags: Flags = NO_FLAGS,
    ) -> int:
        row = tuple.__new__(Row, (op, type_, args, imm, flags))
        index = self.index.setdefault(row, len(self.rows))
        if index == len(self.rows):
            self.rows.append(row)
        return index

    def const(self, type_: Type, value: int) -> int:
        return self.add("const", type_, (), (value & type_.mask,) * len(type_.cells))


def cone(rows: Sequence[Row], *roots: int) -> list[int]:
    """The rows that `roots` read, themselves included, in order."""
    seen, pending = set(roots), list(roots)
    while pending:
        for arg in rows[pending.pop()].args:
            if arg not in seen:
                seen.add(arg)
                pending.append(arg)
    return sorted(seen)
