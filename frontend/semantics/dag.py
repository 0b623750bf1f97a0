"""Expressions apart from any function: nodes that refer to earlier nodes, and queries about them.

Nodes are plain tuples, so that an expression's shape is its own cache key.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mypy_extensions import mypyc_attr

from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.types import I1, Type
from eqcombine.frontend.values import NO_FLAGS, Flags, Immediates

MAYBE_UNDEF, MAYBE_POISON = "undef", "poison"
"""The flags of a variable."""
ILL_DEFINED: Flags = frozenset({MAYBE_UNDEF, MAYBE_POISON})
INDEPENDENT_LANES = "independent lanes"
"""The flag of a vector variable in which each lane is undef on its own."""


def input_flags(type_: Type, flags: Flags) -> Flags:
    """The flags of a variable for an argument, or for what a load or a call gives. The lanes of
    other values may depend on each other, as those of a splat of undef do."""
    return flags | {INDEPENDENT_LANES} if type_.lanes and MAYBE_UNDEF in flags else flags


class Node(NamedTuple):
    """An operation of the table on earlier nodes, or one of these:

    - `CONST`: `imm` holds its cells.
    - `VAR`: an input. `imm` holds its number. Unless it is poison, it is in `known`.
    - `HOLDS`: true where its first operand, given this node's flags, is not poison or a trap.
      The other operands are those of the first.
    - `WITHIN`: true where its operand is in `known`.
    - `TOTAL`: one value of its operand, with poison ignored.
    - `OBJECT`: a pointer to the start of an object. `imm` is that address and the one past its end.
    """

    op: Opcode
    type: Type
    args: tuple[int, ...] = ()
    imm: Immediates = ()
    flags: Flags = NO_FLAGS
    known: Known | None = None


class Query(NamedTuple):
    """A refinement query: does node `new` refine node `old`, under the assumptions below?

    A node that both read stands for one instruction.
    """

    nodes: tuple[Node, ...]
    old: int
    new: int
    facts: tuple[int, ...] = ()
    """Nodes of one bit that are true or poison, whichever values undef takes."""
    defined: tuple[int, ...] = ()
    """Nodes that are neither poison nor undef, such as the condition of a branch that was taken."""
    ran: tuple[int, ...] = ()
    """Divisions that have run, and so did not trap."""
    runs: tuple[int, ...] = ()
    """Divisions that the new code runs, which must not trap."""
    big_endian: bool = False


@mypyc_attr(allow_interpreted_subclasses=True)
class Dag:
    """A list of nodes that holds no node twice."""

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self.nodes: list[Node] = list(nodes)
        self.index: dict[Node, int] = {node: index for index, node in enumerate(self.nodes)}

    def add(
        self,
        op: Opcode,
        type_: Type,
        args: tuple[int, ...] = (),
        imm: Immediates = (),
        flags: Flags = NO_FLAGS,
        known: Known | None = None,
    ) -> int:
        node = tuple.__new__(Node, (op, type_, args, imm, flags, known))
        index = self.index.setdefault(node, len(self.nodes))
        if index == len(self.nodes):
            self.nodes.append(node)
        return index

    def variable(
        self, type_: Type, number: int, known: Known | None = None, flags: Flags = NO_FLAGS
    ) -> int:
        return self.add(ops.VAR, type_, (), (number,), flags, known)

    def within(self, operand: int, known: Known) -> int:
        type_ = self.nodes[operand].type.with_element(I1)
        return self.add(ops.WITHIN, type_, (operand,), known=known)

    def const(self, type_: Type, value: int) -> int:
        return self.add(ops.CONST, type_, (), (value & type_.mask,) * len(type_.cells))


def cone(nodes: Sequence[Node], *roots: int) -> list[int]:
    """The nodes that `roots` read, themselves included, in order."""
    seen, pending = set(roots), list(roots)
    while pending:
        for arg in nodes[pending.pop()].args:
            if arg not in seen:
                seen.add(arg)
                pending.append(arg)
    return sorted(seen)
