"""The backward analysis: what a known result, or a flag that holds, says about the operands."""

from collections.abc import Callable
from functools import lru_cache, partial

from eqcombine.egraph.analysis.transfer import bounded, meet, nonzero, transfer
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.known import Known, anything, exactly
from eqcombine.frontend.semantics.operations import SHIFTS
from eqcombine.frontend.values import Flags

Operands = tuple[Known, ...]


def without(known: Known, value: int) -> Known:
    """Exclude one value. That narrows a range only if the value is at one of its ends."""
    one = exactly(known.width, value)
    unsigned = known.umin + (known.umin == value), known.umax - (known.umax == value)
    signs = known.smin + (known.smin == one.smin), known.smax - (known.smax == one.smin)
    return bounded(known.width, known.zeros, known.ones, unsigned, signs, known.single)


def _eq(result: Known, a: Known, b: Known) -> Operands:
    if result.value == 1:
        return b, a
    return tuple(x if y.value is None else without(x, y.value) for x, y in ((a, b), (b, a)))


def _less(by_sign: bool, result: Known, a: Known, b: Known) -> Operands:
    low, high, gap = (a, b, 1) if result.value == 1 else (b, a, 0)
    width, far = a.width, 1 << a.width
    if by_sign:
        pair = (
            bounded(width, signs=(-far, high.smax - gap)),
            bounded(width, signs=(low.smin + gap, far)),
        )
    else:
        pair = (
            bounded(width, unsigned=(0, high.umax - gap)),
            bounded(width, unsigned=(low.umin + gap, far)),
        )
    return pair if gap else pair[::-1]


def _and(result: Known, a: Known, b: Known) -> Operands:
    least = result.umin, 1 << a.width
    return tuple(
        bounded(a.width, result.zeros & other.ones, result.ones, least) for other in (b, a)
    )


def _complement(known: Known) -> Known:
    return transfer(ops.NOT, known.width, (known,))


def _or(result: Known, a: Known, b: Known) -> Operands:
    return tuple(map(_complement, _and(*map(_complement, (result, a, b)))))


def _undone(op: Opcode, *args: Known) -> Known:
    return transfer(op, args[0].width, args)


def _shift(left: bool, result: Known, a: Known, amount: Known) -> Operands:
    count, width = amount.value, a.width
    if count is None or count >= width:
        return nonzero(width) if result.umin else a, amount
    if left:
        return bounded(
            width, result.zeros >> count, result.ones >> count, (min(result.umin, 1), 1 << width)
        ), amount
    unsigned = result.umin << count, (result.umax + 1 << count) - 1
    return bounded(width, result.zeros << count, result.ones << count, unsigned), amount


def _abs(result: Known, a: Known) -> Operands:
    return (
        bounded(a.width, 0, 0, (min(result.umin, 1), 1 << a.width), (-result.umax, result.umax)),
    )


def _select(result: Known, condition: Known, a: Known, b: Known) -> Operands:
    if meet(result, a).empty:
        return exactly(1, 0), a, result
    return (exactly(1, 1), result, b) if meet(result, b).empty else (condition, a, b)


def _bound(by_sign: bool, greatest: bool, result: Known, *_: Known) -> Operands:
    far = 1 << result.width
    low, high = (result.smin, result.smax) if by_sign else (result.umin, result.umax)
    ends = (-far, high) if greatest else (low, far)
    return (bounded(result.width, 0, 0, None if by_sign else ends, ends if by_sign else None),) * 2


def _ctpop(result: Known, a: Known) -> Operands:
    unsigned = min(result.umin, 1), (1 << a.width) * min(result.umax, 1)
    return (bounded(a.width, 0, 0, unsigned, None, result.umax < 2),)


_RULES: dict[Opcode, Callable[..., Operands]] = {
    ops.NOT: lambda r, a: (_complement(r),),
    ops.EQ: _eq,
    ops.ULT: lambda r, a, b: _less(False, r, a, b),
    ops.SLT: lambda r, a, b: _less(True, r, a, b),
    ops.AND: _and,
    ops.OR: _or,
    ops.XOR: lambda r, a, b: (_undone(ops.XOR, r, b), _undone(ops.XOR, r, a)),
    ops.ADD: lambda r, a, b: (_undone(ops.SUB, r, b), _undone(ops.SUB, r, a)),
    ops.SUB: lambda r, a, b: (_undone(ops.ADD, r, b), _undone(ops.SUB, a, r)),
    ops.SHL: lambda r, a, b: _shift(True, r, a, b),
    ops.LSHR: lambda r, a, b: _shift(False, r, a, b),
    ops.ZEXT: lambda r, a: (transfer(ops.TRUNC, a.width, (r,)),),
    ops.SEXT: lambda r, a: (transfer(ops.TRUNC, a.width, (r,)),),
    ops.TRUNC: lambda r, a: (bounded(a.width, r.zeros, r.ones, (r.umin, 1 << a.width)),),
    ops.PTRTOINT: lambda r, a: (r if r.width == a.width else a,),
    ops.ABS: _abs,
    ops.CTPOP: _ctpop,
    ops.SELECT: _select,
    ops.UMIN: partial(_bound, False, False),
    ops.UMAX: partial(_bound, False, True),
    ops.SMIN: partial(_bound, True, False),
    ops.SMAX: partial(_bound, True, True),
}


@lru_cache(maxsize=1 << 14)
def operands_given(op: Opcode, result: Known, args: Operands) -> Operands:
    """The operands, narrowed by what is known of the result."""
    if (
        op not in _RULES
        or result == anything(result.width)
        or any(k.empty for k in (result, *args))
    ):
        return args
    return tuple(map(meet, args, _RULES[op](result, *args)))


def _shifted_without_loss(flags: Flags, a: Known, amount: Known) -> Operands:
    """A shift that loses no bits bounds its operand by the least amount, and its amount by how far
    the operand can move."""
    width, top = a.width, anything(a.width)
    least, most = min(amount.umin, width - 1), width - 1 if "defined" in flags else top.umax
    if "exact" in flags and a.umin:
        most = min(most, transfer(ops.CTTZ, width, (a,)).umax)
    if "nuw" in flags and a.umin:
        most = min(most, width - a.umin.bit_length())
    value = bounded(
        width,
        (1 << least) - 1 if "exact" in flags else 0,
        0,
        (0, top.umax >> least) if "nuw" in flags else None,
        (top.smin >> least, top.smax >> least) if "nsw" in flags else None,
    )
    return value, bounded(width, unsigned=(0, most))


def _without_wrapping(op: Opcode, flags: Flags, a: Known, b: Known) -> Operands:
    """The operands for which some value of the other keeps the exact result in range."""
    width, top = a.width, anything(a.width)
    results = [top, top]
    for flag, least, most in (("nuw", 0, top.umax), ("nsw", top.smin, top.smax)):
        for side, other in enumerate((b, a)) if flag in flags else ():
            low, high = (other.umin, other.umax) if flag == "nuw" else (other.smin, other.smax)
            if op == ops.ADD:
                span = least - high, most - low
            elif op == ops.SUB:
                span = (low - most, high - least) if side else (least + low, most + high)
            elif op == ops.MUL and low > 0:
                span = -(-least // low), most // low
            elif op == ops.MUL and high < 0:
                span = -(most // -high), least // high
            else:
                continue
            known = bounded(width, unsigned=span) if flag == "nuw" else bounded(width, signs=span)
            results[side] = meet(results[side], known)
    return tuple(results)


@lru_cache(maxsize=1 << 12)
def operands_under(op: Opcode, flags: Flags, width: int, args: Operands) -> Operands:
    """The operands, narrowed by flags that hold. `width` is that of the result."""
    a, b = args[0], args[-1]
    size, top = a.width, anything(width)
    first, last = anything(size), anything(b.width)
    if "nneg" in flags:
        first = bounded(size, 1 << size - 1)
    elif "notzero" in flags:
        first = nonzero(size)
    elif op == ops.TRUNC:
        first = bounded(
            size,
            0,
            0,
            (0, top.umax) if "nuw" in flags else None,
            (top.smin, top.smax) if "nsw" in flags else None,
        )
    elif op in (ops.ADD, ops.SUB, ops.MUL):
        first, last = _without_wrapping(op, flags, a, b)
    elif op in (ops.UDIV, ops.UREM, ops.SDIV, ops.SREM) and "defined" in flags:
        last = nonzero(size)
    elif op in SHIFTS and flags:
        first, last = _shifted_without_loss(flags, a, b)
    elif op == ops.OR and "disjoint" in flags:
        first, last = bounded(size, b.ones), bounded(size, a.ones)
    elif "samesign" in flags:
        sign = 1 << size - 1
        first = last = bounded(size, (a.zeros | b.zeros) & sign, (a.ones | b.ones) & sign)
    return (meet(a, first), meet(b, last)) if len(args) == 2 else (meet(a, first), *args[1:])
