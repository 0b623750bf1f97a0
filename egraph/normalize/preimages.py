"""For an operation with one variable operand: the values of it that put the result in a set."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from eqcombine import policy
from eqcombine.egraph.analysis.transfer import reversed_bits
from eqcombine.egraph.normalize.value_sets import (
    Intervals,
    Masked,
    Span,
    ValueSet,
    as_intervals,
    as_masked,
    possible,
    spanning,
)
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.semantics.operations import SHIFTS


class Step(NamedTuple):
    """An operation whose operand at `position` varies. Any other is `constant`."""

    op: Opcode
    position: int
    constant: int
    operand: Known
    result: Known


def _clamp(value: int, width: int) -> int:
    return min(max(value, -1 << width - 1), (1 << width - 1) - 1)


def _three_way(a: int, b: int, _: int) -> int:
    return (a > b) - (a < b)


_Exact = Callable[[int, int, int], int]
"""Given two operands and their width, the result as an integer that has not wrapped."""

_UNSIGNED: dict[Opcode, _Exact] = {
    ops.ZEXT: lambda a, b, w: a,
    ops.CTLZ: lambda a, b, w: w - a.bit_length(),
    ops.LSHR: lambda a, b, w: a >> min(b, w),
    ops.UDIV: lambda a, b, w: a // b if b else (1 << w) - 1,
    ops.AND: lambda a, b, w: a & b,
    ops.OR: lambda a, b, w: a | b,
    ops.UMIN: lambda a, b, w: min(a, b),
    ops.UMAX: lambda a, b, w: max(a, b),
    ops.UADD_SAT: lambda a, b, w: min(a + b, (1 << w) - 1),
    ops.USUB_SAT: lambda a, b, w: max(a - b, 0),
    ops.UADDO: lambda a, b, w: (a + b) >> w,
    ops.UMULO: lambda a, b, w: a * b >> w > 0,
    ops.ULT: lambda a, b, w: a < b,
    ops.UCMP: _three_way,
}
_SIGNED: dict[Opcode, _Exact] = {
    ops.SEXT: lambda a, b, w: a,
    ops.TRUNC: lambda a, b, w: a,
    ops.NOT: lambda a, b, w: ~a,
    ops.ABS: lambda a, b, w: abs(a),
    ops.XOR: lambda a, b, w: a ^ b,
    ops.SUB: lambda a, b, w: a - b,
    ops.MUL: lambda a, b, w: a * b,
    ops.SHL: lambda a, b, w: a << min(b % (1 << w), w),
    ops.ASHR: lambda a, b, w: a >> min(b % (1 << w), w),
    ops.SDIV: lambda a, b, w: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    ops.SMIN: lambda a, b, w: min(a, b),
    ops.SMAX: lambda a, b, w: max(a, b),
    ops.SADD_SAT: lambda a, b, w: _clamp(a + b, w),
    ops.SSUB_SAT: lambda a, b, w: _clamp(a - b, w),
    ops.SADDO: lambda a, b, w: _clamp(a + b, w) != a + b,
    ops.SSUBO: lambda a, b, w: _clamp(a - b, w) != a - b,
    ops.SMULO: lambda a, b, w: _clamp(a * b, w) != a * b,
    ops.SLT: lambda a, b, w: a < b,
    ops.SCMP: _three_way,
}
"""Each is monotone in either operand while that keeps its sign, if `_is_monotone` agrees."""

INVERTIBLE = frozenset(
    {*_UNSIGNED, *_SIGNED, ops.ADD, ops.EQ, ops.CTPOP, ops.CTTZ, ops.BSWAP, ops.BITREVERSE}
)


@lru_cache(maxsize=1 << 14)
def preimage(step: Step, values: ValueSet) -> ValueSet | None:
    """The operands for which the result is in `values`, or None if that set is not simple. What is
    known of the result must not already decide whether it is in `values`."""
    spans = as_intervals(values, step.result)
    if step.op in SHIFTS and step.position:
        return _amounts(step, values)
    if spans and (found := _of_intervals(step, spans)) is not None:
        return found
    pattern = as_masked(values, step.result)
    if pattern and (bits := _of_pattern(step, pattern.mask, pattern.bits)):
        return Masked(step.operand.width, *bits, pattern.equal)
    return None


def _function(step: Step) -> Callable[[int], int]:
    width, by_sign = step.operand.width, step.op in _SIGNED
    exact = (_SIGNED if by_sign else _UNSIGNED)[step.op]
    flip = by_sign << width - 1
    constant = (step.constant ^ flip) - flip
    if step.position:
        return lambda x: exact(constant, (x ^ flip) - flip, width)
    return lambda x: exact((x ^ flip) - flip, constant, width)


def _amounts(step: Step, values: ValueSet) -> Intervals | None:
    """The amounts that shift a constant into a set. There are few, so each is tried."""
    width, function = step.operand.width, _function(step)
    if width > policy.SHIFT_AMOUNTS_TRIED:
        return None
    top = (1 << width) - 1
    spans = [
        (n, n if n < width else top) for n in range(width + 1) if values.has(function(n) & top)
    ]
    found = spanning(width, spans)
    return found if len(found.spans) <= policy.VALUE_SET_SPANS else None


def _is_monotone(step: Step) -> bool:
    op, position, constant, operand, _ = step
    rest = (1 << operand.width - 1) - 1
    if op in (ops.AND, ops.OR):
        lost = (~constant if op == ops.AND else constant) & rest
        return not lost & lost + 1
    if op == ops.XOR:
        return constant & rest in (0, rest)
    if op == ops.SDIV:
        return not position and constant != 0
    return op in _SIGNED or op in _UNSIGNED


def _of_intervals(step: Step, values: Intervals) -> ValueSet | None:
    op, position, constant, operand, result = step
    width, half = operand.width, 1 << operand.width - 1
    if op == ops.ADD:
        return values.moved(-constant)
    if op == ops.EQ or (op in (ops.ULT, ops.SLT) and not position):
        least = {ops.EQ: constant, ops.ULT: 0, ops.SLT: half}[op]
        holds = spanning(width, [(least, least + (constant - least) % (2 * half) - (op != ops.EQ))])
        return holds if values.has(1) else ~holds
    if op in (ops.CTPOP, ops.CTTZ):
        return _of_count(step, values)
    if not _is_monotone(step):
        return None
    function, size, spans = _function(step), 1 << result.width, list[Span]()
    for low, high in possible(
        Intervals(width, ((0, half - 1), (half, 2 * half - 1))), operand
    ).spans:
        if abs(function(high) - function(low)) >= size:
            return None
        spans += _between(function, low, high, values)
    found = spanning(width, spans)
    return found if len(found.spans) <= policy.VALUE_SET_SPANS else None


def _between(
    function: Callable[[int], int], low: int, high: int, into: Intervals
) -> Iterator[Span]:
    """The spans of `low..high` that a monotone function maps into a set, once it has wrapped."""
    first, last, size = function(low), function(high), 1 << into.width
    sign = 1 if first <= last else -1

    def reaching(bound: int) -> int:
        if not sign * first < bound <= sign * last:
            return low if bound <= sign * first else high + 1
        below, above = low, high
        while above - below > 1:
            middle = (below + above) // 2
            below, above = (below, middle) if sign * function(middle) >= bound else (middle, above)
        return above

    for turn in {first // size, last // size}:
        for span in into.spans:
            start, end = sorted(sign * (each + turn * size) for each in span)
            yield reaching(start), reaching(end + 1) - 1


def _of_count(step: Step, values: Intervals) -> ValueSet | None:
    """A test of `ctpop` or `cttz` as one of bits: none set, all set, or so many low zeros."""
    width = step.operand.width
    top = (1 << width) - 1
    for equal, side in ((True, values), (False, ~values)):
        match possible(side, step.result).spans:
            case [(low, high)] if step.op == ops.CTPOP:
                if high == 0 or low == width:
                    return Masked(width, top, top * bool(high), equal)
            case [(low, _)] if low > width:
                return None
            case [(low, high)] if high == step.result.umax:
                return Masked(width, (1 << low) - 1 & top, 0, equal)
            case [(low, high)] if low == high:
                return Masked(width, (2 << low) - 1, 1 << low, equal)
    return None


def _of_pattern(step: Step, mask: int, bits: int) -> tuple[int, int] | None:
    """The mask and bits that the operand must have for the result to have these. Bits outside the
    mask mean that no operand will do."""
    op, _, constant, operand, result = step
    width, fixed = operand.width, result.zeros | result.ones
    top, count = (1 << width) - 1, min(constant, width)
    if op in (ops.ADD, ops.SUB, ops.MUL):
        return _of_low_bits(step, mask, bits)
    if op in (ops.ASHR, ops.SEXT):
        shift = count if op == ops.ASHR else 0
        copies = mask & -1 << max(width - 1 - shift, 0)
        if bits & copies not in (0, copies):
            return 0, 1
        sign = bool(copies) << width - 1
        return (mask & ~copies) << shift | sign, (bits & ~copies) << shift | sign * bool(
            bits & copies
        )
    if op in (ops.BSWAP, ops.BITREVERSE):
        group = 8 if op == ops.BSWAP else 1
        return reversed_bits(mask, width, group), reversed_bits(bits, width, group)
    mask, bits = mask & ~fixed, bits & ~fixed
    match op:
        case ops.AND | ops.OR:
            kept = constant if op == ops.AND else ~constant
            return mask & kept, (bits if op == ops.AND else bits ^ mask & constant)
        case ops.XOR | ops.NOT:
            return mask, bits ^ mask & (constant if op == ops.XOR else top)
        case ops.ZEXT | ops.TRUNC:
            return mask & top, bits
        case ops.LSHR:
            return mask << count & top, bits << count
        case ops.SHL if not bits & (1 << count) - 1:
            return mask >> count, bits >> count
    return None


def _of_low_bits(step: Step, mask: int, bits: int) -> tuple[int, int] | None:
    """Arithmetic can be undone on a run of bits into which nothing carries."""
    op, position, constant, operand, result = step
    below = (1 << mask.bit_length()) - 1
    fixed = (result.zeros | result.ones) & below
    if mask | fixed == below:
        mask, bits = below, bits | result.ones & below
    lowest = mask & -mask
    if mask + lowest & mask or (op == ops.SUB and not position):
        return None
    if op == ops.ADD:
        return None if constant & lowest - 1 else (mask, bits - constant & mask)
    if lowest != 1 or (op == ops.MUL and not constant & mask):
        return None
    if op == ops.SUB:
        return mask, constant - bits & mask
    power = constant & -constant
    if bits % power:
        return 0, 1
    return mask // power, bits // power * pow(
        constant // power, -1, 1 << operand.width
    ) & mask // power
