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

from eqcombine.frontend.semantics.dag import Row
from eqcombine.frontend.types import Kind, Type

Column = NDArray[np.int16]
"""A value in each case, as a code that keeps its order. A truth value is 0 or 1."""

_MAX_CASES = 6000
_NEGATIVE, _UNORDERED = 1 << 10, 1 << 11


def _slt(a: Column, b: Column) -> NDArray[np.bool_]:
    return a ^ _NEGATIVE < b ^ _NEGATIVE


COMPARES: dict[str, Callable[[Column, Column], NDArray[np.bool_]]] = {
    "eq": np.equal,
    "ult": np.less,
    "slt": _slt,
}
EXTREMES: dict[str, Callable[[Column, Column], Column]] = {
    "umin": np.minimum,
    "umax": np.maximum,
    "smin": lambda a, b: np.where(_slt(a, b), a, b),
    "smax": lambda a, b: np.where(_slt(a, b), b, a),
}
LOGIC: dict[str, Callable[..., Column]] = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": lambda a: a ^ 1,
}


def mask_of(truth: NDArray[np.bool_] | Column) -> int:
    """The set of cases in which it holds, a bit each."""
    return int.from_bytes(np.packbits(truth, bitorder="little").tobytes(), "little")


def ordered_rows(rows: Sequence[Row]) -> set[int]:
    """The rows whose order matters. Any other leaf is only chosen, so only its name counts."""
    ordered: set[int] = set()
    for index in reversed(range(len(rows))):
        op, _, args, _, _ = rows[index]
        if op in COMPARES or op in EXTREMES:
            ordered.update(args)
        elif op == "select" and index in ordered:
            ordered.update(args[1:])
    return ordered


def columns_of(rows: Sequence[Row]) -> list[Column] | None:
    """Each row in every case, or None if they are too many. A constant's `imm` is its value."""
    ordered = ordered_rows(rows)
    codes = {
        type_: _codes(
            type_,
            {row.imm for row in rows if row.type is type_ and row.op == "const"},
            sum(rows[index].op == "var" and rows[index].type is type_ for index in ordered),
        )
        for type_ in {rows[index].type for index in ordered}
    }
    ranges: dict[int, list[int]] = {}
    for index, (op, type_, _, value, _) in enumerate(rows):
        if type_.is_bool and op in ("var", "const"):
            ranges[index] = [0, 1] if op == "var" else [value]
        elif op == "const" and type_ in codes:
            ranges[index] = [codes[type_][value]]
        elif op in ("var", "const"):
            ranges[index] = [*codes[type_].values()] if index in ordered else [_UNORDERED + index]
    cases, stride = prod(map(len, ranges.values())), 1
    if cases > _MAX_CASES:
        return None
    numbers, columns = np.arange(cases), []
    for index, (op, _, args, _, _) in enumerate(rows):
        if index in ranges:
            choices = np.array(ranges[index], np.int16)
            columns.append(choices[numbers // stride % len(choices)])
            stride *= len(choices)
        else:
            meaning = COMPARES.get(op) or EXTREMES.get(op) or LOGIC.get(op) or np.where
            columns.append(meaning(*(columns[arg] for arg in args)).astype(np.int16))
    return columns


def _codes(type_: Type, constants: set[int], variables: int) -> dict[int, int]:
    """The constants, and from each gap between them a value for each variable, with their codes."""
    assert type_.kind is Kind.INT
    half = 1 << type_.bits - 1
    cuts = sorted({0, half, 2 * half, *constants, *(each + 1 for each in constants)})
    values = (
        v for low, high in pairwise(cuts) for v in range(low, min(high, low + max(variables, 1)))
    )
    return {value: rank + _NEGATIVE * (value >= half) for rank, value in enumerate(values)}
