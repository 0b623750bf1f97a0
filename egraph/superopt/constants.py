"""Solving for constants: for every term of a bank at once, the one that could give the target."""

from collections.abc import Callable, Iterator

import numpy as np

from eqcombine.egraph.superopt.bank import Bank
from eqcombine.egraph.superopt.problem import Expr, number
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.arrays import Array, Samples
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1, Kind, integer

Solved = Iterator[tuple[int, Expr]]
"""Terms that give the target, each with the line of the bank that it reads."""

_Guess = Callable[[Samples, Samples], Array]


def _extreme(pick: Callable[[Array], Array], is_signed: bool) -> _Guess:
    def guess(_: Samples, target: Samples) -> Array:
        bias = target.sign_bit().array * is_signed
        return pick(target.array ^ bias) ^ bias  # type: ignore[no-any-return]

    return guess


def _factor(a: Samples, target: Samples) -> Array:
    """From the sample in which the term is smallest but not zero, where it may not have wrapped."""
    column = (a.array - 1).argmin(1)
    small = Samples(a.array[np.arange(len(column)), column], a.width)
    return Samples(target.array[column], a.width).udiv(small).array


def _left_shift(a: Samples, target: Samples) -> Array:
    """How much lower its lowest bit ever is."""
    both = np.bitwise_or.reduce(a.array, 1), np.bitwise_or.reduce(target.array, keepdims=True)
    before, after = (np.bitwise_count(~bits & bits - 1).astype(np.uint64) for bits in both)
    return after - before  # type: ignore[no-any-return]


def _right_shift(a: Samples, target: Samples) -> Array:
    """From the sample in which the target has most significant bits."""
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


def arithmetic(bank: Bank, target: Array) -> Solved:
    """`op(term, constant)`, and `constant - term`."""
    type_, a = bank.type, bank.word
    wanted, mask = Samples(target, type_.bits), a.const(-1).array
    if type_.kind is Kind.POINTER:
        offsets = target - bank.bits & mask
        index = type_.with_element(integer(type_.bits))
        for line in _steady(offsets):
            yield (
                line,
                Expr(ops.GEP, type_, (bank.term(line), number(index, offsets[line, 0])), (1,)),
            )
        return
    sums = target + bank.bits & mask
    for line in _steady(sums):
        yield line, Expr(ops.SUB, type_, (number(type_, sums[line, 0]), bank.term(line)))
    for op, guess in _RIGHT.items():
        found = guess(a, wanted) & mask
        value = OPERATIONS[op].value
        assert value
        result = value(a, Samples(found[:, None], type_.bits))
        for line in lines_equal(result.array, target):  # type: ignore[attr-defined]
            yield line, Expr(op, type_, (bank.term(line), number(type_, found[line % len(found)])))


def comparisons(bank: Bank, target: Array, twice: bool) -> Solved:
    """A compare with a constant; with `twice`, also of the term masked or moved by another."""
    type_, flag = bank.type, bank.type.with_element(I1)
    sides = bank.bits[:, target != 0], bank.bits[:, target == 0]
    if not (sides[0].size and sides[1].size):
        return

    def compare(
        op: Opcode, line: int, bound: int, inner: Opcode = ops.NONE, by: int = 0
    ) -> tuple[int, Expr]:
        term = (
            Expr(inner, type_, (bank.term(line), number(type_, by))) if inner else bank.term(line)
        )
        return line, Expr(op, flag, (term, number(type_, bound)))

    is_pointer = type_.kind is Kind.POINTER
    for (inside, outside), equal in ((sides, ops.EQ), (sides[::-1], ops.NE)):
        first = inside[:, :1]
        for line in ((inside == first).all(1) & (outside != first).all(1)).nonzero()[0].tolist():
            if not (is_pointer and first[line, 0]):
                yield compare(equal, line, first[line, 0])
        if is_pointer:
            continue
        for sign, bias in (("u", 0), ("s", 1 << type_.bits - 1)):
            low, high = (inside ^ bias).max(1), (outside ^ bias).min(1)
            for line in (low < high).nonzero()[0].tolist():
                for last in dict.fromkeys((int(low[line]), int(high[line]) - 1)):
                    op, bound = (f"{sign}lt", last + 1) if equal == ops.EQ else (f"{sign}gt", last)
                    yield compare(Opcode(op), line, bound ^ bias)
            if twice:
                least = (inside ^ bias).min(1)
                apart = ((outside ^ bias) - least[:, None] > (low - least)[:, None]).all(1)
                for line in apart.nonzero()[0].tolist():
                    start, span = int(least[line]) ^ bias, int(low[line] - least[line])
                    op, bound = (ops.ULT, span + 1) if equal == ops.EQ else (ops.UGT, span)
                    yield compare(op, line, bound, ops.ADD, -start)
        if twice:
            fixed = ~np.bitwise_or.reduce(inside ^ first, 1)
            for line in ((outside ^ first) & fixed[:, None]).all(1).nonzero()[0].tolist():
                yield compare(equal, line, first[line, 0] & fixed[line], ops.AND, fixed[line])


def lines_equal(bits: Array, target: Array) -> list[int]:
    same = bits == target
    (lines,) = (same[:, 0] & same[:, -1]).nonzero()  # Seldom any, and `all` is slow to find that.
    return lines[same[lines].all(1)].tolist() if len(lines) else []


def _steady(bits: Array) -> list[int]:
    return lines_equal(bits, bits[:, :1])
