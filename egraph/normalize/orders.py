"""Every case of an expression that only compares values and chooses among them.

Such an expression sees nothing of its variables but their order, among themselves and against its
constants. So a few values from each gap between the constants stand for all inputs of any width:
two expressions that agree on those are equal.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import prod

import numpy as np
from numpy.typing import NDArray

from eqcombine import policy
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.types import Kind, Type

Column = NDArray[np.int16]
"""A value in each case, as a code that keeps its order. A truth value is 0 or 1."""

_NEGATIVE, _UNORDERED = 1 << 10, 1 << 11


def _slt(a: Column, b: Column) -> NDArray[np.bool_]:
    return a ^ _NEGATIVE < b ^ _NEGATIVE


COMPARES: dict[Opcode, Callable[[Column, Column], NDArray[np.bool_]]] = {
    ops.EQ: np.equal,
    ops.ULT: np.less,
    ops.SLT: _slt,
}
EXTREMES: dict[Opcode, Callable[[Column, Column], Column]] = {
    ops.UMIN: np.minimum,
    ops.UMAX: np.maximum,
    ops.SMIN: lambda a, b: np.where(_slt(a, b), a, b),
    ops.SMAX: lambda a, b: np.where(_slt(a, b), b, a),
}
LOGIC: dict[Opcode, Callable[..., Column]] = {
    ops.AND: np.bitwise_and,
    ops.OR: np.bitwise_or,
    ops.XOR: np.bitwise_xor,
    ops.NOT: lambda a: a ^ 1,
}


def mask_of(truth: NDArray[np.bool_] | Column) -> int:
    """The cases in which a truth value holds, as one bit for each."""
    return int.from_bytes(np.packbits(truth, bitorder="little").tobytes(), "little")


def ordered_nodes(nodes: Sequence[Node]) -> set[int]:
    """The nodes that are compared. Of any other leaf, it matters only which one is chosen."""
    ordered: set[int] = set()
    for index in reversed(range(len(nodes))):
        op, _, args = nodes[index][:3]
        if op in COMPARES or op in EXTREMES:
            ordered.update(args)
        elif op == ops.SELECT and index in ordered:
            ordered.update(args[1:])
    return ordered


def columns_of(nodes: Sequence[Node]) -> list[Column] | None:
    """The value of each node in every case, or None if there are too many cases."""
    ordered = ordered_nodes(nodes)
    codes = {
        type_: _codes(
            type_,
            {node.imm[0] for node in nodes if node.type is type_ and node.op == ops.CONST},
            sum(nodes[index].op == ops.VAR and nodes[index].type is type_ for index in ordered),
        )
        for type_ in {nodes[index].type for index in ordered}
    }
    ranges: dict[int, list[int]] = {}
    for index, (op, type_, _, imm, _, _) in enumerate(nodes):
        if type_.is_bool and op in (ops.VAR, ops.CONST):
            ranges[index] = [0, 1] if op == ops.VAR else [imm[0]]
        elif op == ops.CONST and type_ in codes:
            ranges[index] = [codes[type_][imm[0]]]
        elif op in (ops.VAR, ops.CONST):
            ranges[index] = [*codes[type_].values()] if index in ordered else [_UNORDERED + index]
    cases, stride = prod(map(len, ranges.values())), 1
    if cases > policy.DECISION_CASES:
        return None
    numbers, columns = np.arange(cases), []
    for index, (op, _, args, _, _, _) in enumerate(nodes):
        if index in ranges:
            choices = np.array(ranges[index], np.int16)
            columns.append(choices[numbers // stride % len(choices)])
            stride *= len(choices)
        else:
            meaning = COMPARES.get(op) or EXTREMES.get(op) or LOGIC.get(op) or np.where
            columns.append(meaning(*(columns[arg] for arg in args)).astype(np.int16))
    return columns


def _codes(type_: Type, constants: set[int], variables: int) -> dict[int, int]:
    """The values that stand for all those of a type, each with its code: the constants, and from
    each gap between them as many values as there are variables."""
    assert type_.kind is Kind.INT
    half = 1 << type_.bits - 1
    cuts = sorted({0, half, 2 * half, *constants, *(each + 1 for each in constants)})
    values = (
        v for low, high in pairwise(cuts) for v in range(low, min(high, low + max(variables, 1)))
    )
    return {value: rank + _NEGATIVE * (value >= half) for rank, value in enumerate(values)}
