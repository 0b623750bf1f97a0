"""Solving for the constant operand of a root operation, for every term of a bank at once."""

from collections.abc import Callable, Iterator

import numpy as np

from eqcombine.egraph.superopt.bank import Bank
from eqcombine.egraph.superopt.problem import Expr, number
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.arrays import Array, Samples
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1, Kind, integer

_Guess = Callable[[Samples, Samples], Array]


def _extreme(pick: Callable[[Array], Array], is_signed: bool) -> _Guess:
    def guess(_: Samples, target: Samples) -> Array:
        bias = target.sign_bit().array * is_signed
        return pick(target.array ^ bias) ^ bias  # type: ignore[no-any-return]

    return guess


def _factor(a: Samples, target: Samples) -> Array:
    """Divide in the example where the term is least but not zero, as it is least likely to wrap."""
    column = (a.array - 1).argmin(1)
    small = Samples(a.array[np.arange(len(column)), column], a.width)
    return Samples(target.array[column], a.width).udiv(small).array


def _left_shift(a: Samples, target: Samples) -> Array:
    """Compare the lowest bit that is ever set in the term with that of the target."""
    both = np.bitwise_or.reduce(a.array, 1), np.bitwise_or.reduce(target.array, keepdims=True)
    before, after = (np.bitwise_count(~bits & bits - 1).astype(np.uint64) for bits in both)
    return after - before  # type: ignore[no-any-return]


def _right_shift(a: Samples, target: Samples) -> Array:
    """Compare the leading sign bits, in the example where the target has fewest."""
    sizes = target.array ^ target.is_negative().signed_resize(target).array
    column = sizes.argmax()
    before = Samples(a.array[:, column], a.width)
    before ^= before.is_negative().signed_resize(before)
    return (before.const(int(sizes[column])).ctlz() - before.ctlz()).array


def _logical_shift(a: Samples, target: Samples) -> Array:
    column = target.array.argmax()
    before = Samples(a.array[:, column], a.width)
    return (before.const(int(target.array[column])).ctlz() - before.ctlz()).array


_RIGHT: dict[Opcode, _Guess] = {
    ops.ADD: lambda a, target: target.array[0] - a.array[:, 0],
    ops.XOR: lambda a, target: target.array[0] ^ a.array[:, 0],
    ops.AND: lambda _, target: np.bitwise_or.reduce(target.array, keepdims=True),
    ops.OR: lambda _, target: np.bitwise_and.reduce(target.array, keepdims=True),
    ops.SHL: _left_shift,
    ops.LSHR: _logical_shift,
    ops.ASHR: _right_shift,
    ops.MUL: _factor,
    ops.UMIN: _extreme(np.max, False),
    ops.UMAX: _extreme(np.min, False),
    ops.SMIN: _extreme(np.max, True),
    ops.SMAX: _extreme(np.min, True),
}
"""The only right operand that is worth trying for each operation."""


def arithmetic(bank: Bank, target: Array) -> Iterator[Expr]:
    """`op(term, constant)`, and `constant - term`."""
    type_, a = bank.type, bank.word
    wanted, mask = Samples(target, type_.bits), a.const(-1).array
    if type_.kind is Kind.POINTER:
        offsets = target - bank.bits & mask
        index = type_.with_element(integer(type_.bits))
        for row in _constant_rows(offsets):
            yield Expr(ops.GEP, type_, (bank.term(row), number(index, offsets[row, 0])), (1,))
        return
    sums = target + bank.bits & mask
    for row in _constant_rows(sums):
        yield Expr(ops.SUB, type_, (number(type_, sums[row, 0]), bank.term(row)))
    for op, guess in _RIGHT.items():
        found = guess(a, wanted) & mask
        value = OPERATIONS[op].value
        assert value
        result = value(a, Samples(found[:, None], type_.bits))
        for row in rows_equal(result.array, target):  # type: ignore[attr-defined]
            yield Expr(op, type_, (bank.term(row), number(type_, found[row % len(found)])))


def comparisons(bank: Bank, target: Array, twice: bool) -> Iterator[Expr]:
    """`icmp(term, constant)`. With `twice`, the term may first be masked or offset."""
    type_, flag = bank.type, bank.type.with_element(I1)
    sides = bank.bits[:, target != 0], bank.bits[:, target == 0]
    if not (sides[0].size and sides[1].size):
        return

    def compare(op: Opcode, row: int, bound: int, inner: Opcode = ops.NONE, by: int = 0) -> Expr:
        term = Expr(inner, type_, (bank.term(row), number(type_, by))) if inner else bank.term(row)
        return Expr(op, flag, (term, number(type_, bound)))

    is_pointer = type_.kind is Kind.POINTER
    for (inside, outside), equal in ((sides, ops.EQ), (sides[::-1], ops.NE)):
        first = inside[:, :1]
        for row in ((inside == first).all(1) & (outside != first).all(1)).nonzero()[0].tolist():
            if not (is_pointer and first[row, 0]):
                yield compare(equal, row, first[row, 0])
        if is_pointer:
            continue
        for sign, bias in (("u", 0), ("s", 1 << type_.bits - 1)):
            low, high = (inside ^ bias).max(1), (outside ^ bias).min(1)
            for row in (low < high).nonzero()[0].tolist():
                for last in dict.fromkeys((int(low[row]), int(high[row]) - 1)):
                    op, bound = (f"{sign}lt", last + 1) if equal == ops.EQ else (f"{sign}gt", last)
                    yield compare(Opcode(op), row, bound ^ bias)
            if twice:
                least = (inside ^ bias).min(1)
                apart = ((outside ^ bias) - least[:, None] > (low - least)[:, None]).all(1)
                for row in apart.nonzero()[0].tolist():
                    start, span = int(least[row]) ^ bias, int(low[row] - least[row])
                    op, bound = (ops.ULT, span + 1) if equal == ops.EQ else (ops.UGT, span)
                    yield compare(op, row, bound, ops.ADD, -start)
        if twice:
            fixed = ~np.bitwise_or.reduce(inside ^ first, 1)
            for row in ((outside ^ first) & fixed[:, None]).all(1).nonzero()[0].tolist():
                yield compare(equal, row, first[row, 0] & fixed[row], ops.AND, fixed[row])


def rows_equal(bits: Array, target: Array) -> list[int]:
    same = bits == target
    (rows,) = (same[:, 0] & same[:, -1]).nonzero()  # Seldom any, and `all` is slow to find that.
    return rows[same[rows].all(1)].tolist() if len(rows) else []


def _constant_rows(bits: Array) -> list[int]:
    return rows_equal(bits, bits[:, :1])
