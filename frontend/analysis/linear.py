"""Which integer operations are linear in their operands, for all that take sums apart."""

from collections.abc import Sequence
from typing import TypeVar

from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode

T = TypeVar("T")


def linear_terms(
    op: Opcode, args: Sequence[T], constant: int | None, width: int
) -> list[tuple[T, int]]:
    """An operation as a sum of operands times coefficients. The list is empty if it is not one.

    `constant` is the last operand's value, if it has one. Whether the sum may wrap, and so whether
    that value is signed, is for the caller to say.
    """
    if op in (ops.ADD, ops.PTRADD, ops.SUB):
        return [(args[0], 1), (args[1], -1 if op == ops.SUB else 1)]
    if op == ops.MUL and constant is not None:
        return [(args[0], constant)]
    if op == ops.SHL and constant is not None and 0 <= constant < width:
        return [(args[0], 1 << constant)]
    return []
