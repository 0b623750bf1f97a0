"""The forward analysis: what is known of a result, given what is known of the operands.

Operands count as independent, so an answer holds for whichever values undef takes.
"""

from collections.abc import Callable
from functools import lru_cache, reduce

from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.known import Known, anything, exactly
from eqcombine.frontend.semantics.operations import SHIFTS
from eqcombine.frontend.types import signed
from eqcombine.frontend.values import NO_FLAGS, Flags


@lru_cache(maxsize=1 << 14)
def bounded(
    width: int,
    zeros: int = 0,
    ones: int = 0,
    unsigned: tuple[int, int] | None = None,
    signs: tuple[int, int] | None = None,
    single: bool = False,
) -> Known:
    """A `Known` with these bits and ranges, each narrowed by the others."""
    half = 1 << width - 1
    mask = 2 * half - 1
    umin, umax = unsigned or (0, mask)
    smin, smax = signs or (-half, half - 1)
    zeros, ones = zeros & mask, ones & mask
    for _ in range(2):
        umin, umax = max(umin, ones), min(umax, mask & ~zeros)
        smin = max(smin, signed(ones | (half & ~zeros), width))
        smax = min(smax, signed(mask & ~zeros & (ones | ~half), width))
        low = max(umin, smin, 0), min(umax, smax, half - 1)
        high = max(umin, smin + mask + 1, half), min(umax, smax + mask + 1)
        has_low, has_high = low[0] <= low[1], high[0] <= high[1]
        if zeros & ones or not (has_low or has_high):
            return Known(width, mask, mask, 1, 0, 1, 0)
        umin, umax = (low if has_low else high)[0], (high if has_high else low)[1]
        smin, smax = (
            signed((high if has_high else low)[0], width),
            signed((low if has_low else high)[1], width),
        )
        common = mask & -(1 << (umin ^ umax).bit_length())
        zeros, ones = zeros | (common & ~umin), ones | (common & umin)
    if zeros & ones:
        return Known(width, mask, mask, 1, 0, 1, 0)
    return Known(
        width, zeros, ones, umin, umax, smin, smax, single or (mask & ~zeros).bit_count() < 2
    )


@lru_cache(maxsize=1 << 14)
def meet(a: Known, b: Known) -> Known:
    """What is known of a value that is in both sets."""
    unsigned = max(a.umin, b.umin), min(a.umax, b.umax)
    signs = max(a.smin, b.smin), min(a.smax, b.smax)
    return bounded(
        a.width, a.zeros | b.zeros, a.ones | b.ones, unsigned, signs, a.single or b.single
    )


@lru_cache(maxsize=1 << 14)
def join(a: Known, b: Known) -> Known:
    """What is known of a value that is in either set."""
    if a.empty or b.empty:
        return b if a.empty else a
    unsigned = min(a.umin, b.umin), max(a.umax, b.umax)
    signs = min(a.smin, b.smin), max(a.smax, b.smax)
    return bounded(
        a.width, a.zeros & b.zeros, a.ones & b.ones, unsigned, signs, a.single and b.single
    )


def wrapping(width: int, low: int, high: int) -> Known:
    """The whole numbers from `low` to `high`, modulo 2 to the width."""
    size, half = 1 << width, 1 << width - 1
    start, signed_start = low % size, (low + half) % size - half
    end, signed_end = start + high - low, signed_start + high - low
    unsigned = (start, end) if end < size else None
    return bounded(width, 0, 0, unsigned, (signed_start, signed_end) if signed_end < half else None)


def trailing_zeros(a: Known) -> int:
    return (~a.zeros & a.zeros + 1).bit_length() - 1


def _ranges(op: Opcode, a: Known, b: Known) -> tuple[tuple[int, int], tuple[int, int]]:
    """The unsigned and the signed range of the exact result, before it wraps."""
    if op == ops.ADD:
        return (a.umin + b.umin, a.umax + b.umax), (a.smin + b.smin, a.smax + b.smax)
    if op == ops.SUB:
        return (a.umin - b.umax, a.umax - b.umin), (a.smin - b.smax, a.smax - b.smin)
    factors, unsigned = (b.smin, b.smax), (b.umin, b.umax)
    if op == ops.SHL:
        factors = unsigned = 1 << min(b.umin, a.width), 1 << min(b.umax, a.width)
    corners = [x * y for x in (a.smin, a.smax) for y in factors]
    return (a.umin * unsigned[0], a.umax * unsigned[1]), (min(corners), max(corners))


def _arithmetic(op: Opcode, bits: Known, flags: Flags, a: Known, b: Known) -> Known:
    width = a.width
    unsigned, signs = _ranges(op, a, b)
    result = meet(bits, meet(wrapping(width, *unsigned), wrapping(width, *signs)))
    if "nuw" in flags:
        result = meet(result, bounded(width, unsigned=unsigned))
    if "nsw" in flags:
        result = meet(result, bounded(width, signs=signs))
    if op == ops.MUL and flags >= {"nuw", "nsw"} and max(a.smin, b.smin) > 1:
        result = meet(result, bounded(width, 1 << width - 1))
    if op in (ops.MUL, ops.SHL) and flags & {"nuw", "nsw"} and a.umin and (op == ops.SHL or b.umin):
        result = meet(result, nonzero(width))
    return result


def nonzero(width: int) -> Known:
    return bounded(width, unsigned=(1, 1 << width))


def _sum_bits(a: Known, b: Known, carry: int) -> Known:
    most, least = ~a.zeros + ~b.zeros + carry, a.ones + b.ones + carry
    carries = ~(most ^ a.zeros ^ b.zeros) | (least ^ a.ones ^ b.ones)
    known = (a.zeros | a.ones) & (b.zeros | b.ones) & carries
    return bounded(a.width, ~least & known, least & known)


def _not(a: Known) -> Known:
    mask = (1 << a.width) - 1
    return bounded(a.width, a.ones, a.zeros, (mask - a.umax, mask - a.umin), (~a.smax, ~a.smin))


def _product_bits(a: Known, b: Known) -> Known:
    settled = (a.zeros | a.ones) & (b.zeros | b.ones)
    low = settled & ~(settled + 1)
    zeros = (1 << trailing_zeros(a) + trailing_zeros(b)) - 1
    product = a.ones * b.ones
    return bounded(a.width, zeros | (low & ~product), low & product, single=a.single and b.single)


def _shifted(op: Opcode, a: Known, amount: Known) -> Known:
    """A shift's result: the join of its results for each possible amount."""
    width = a.width

    def by(count: int) -> Known:
        if op == ops.SHL:
            return bounded(width, ~(~a.zeros << count), a.ones << count, single=a.single)
        if op == ops.LSHR:
            zeros = ~((~a.zeros & (1 << width) - 1) >> count)
            return bounded(
                width, zeros, a.ones >> count, (a.umin >> count, a.umax >> count), None, a.single
            )
        zeros, ones = signed(a.zeros, width) >> count, signed(a.ones, width) >> count
        return bounded(width, zeros, ones, None, (a.smin >> count, a.smax >> count))

    counts = [count for count in range(amount.umin, min(amount.umax + 1, width)) if count in amount]
    return reduce(join, map(by, counts + [width] * (amount.umax >= width or not counts)))


def _exactly_divided(result: Known, flags: Flags, a: Known) -> Known:
    return meet(result, nonzero(a.width)) if "exact" in flags and a.umin else result


def _sign_run(a: Known, b: Known) -> tuple[int, int]:
    """A bitwise operation keeps the sign bits that both operands have."""
    top = 1 << max(a.smax, ~a.smin, b.smax, ~b.smin).bit_length()
    return -top, top - 1


def _and(a: Known, b: Known) -> Known:
    unsigned = 0, min(a.umax, b.umax)
    return bounded(
        a.width, a.zeros | b.zeros, a.ones & b.ones, unsigned, _sign_run(a, b), a.single or b.single
    )


def _xor(a: Known, b: Known) -> Known:
    known, value = (a.zeros | a.ones) & (b.zeros | b.ones), a.ones ^ b.ones
    return bounded(a.width, known & ~value, known & value, None, _sign_run(a, b))


def _udiv(a: Known, b: Known) -> Known:
    high = a.umax // b.umin if b.umin else 1 << a.width
    return bounded(a.width, unsigned=(a.umin // max(b.umax, 1), high))


def _urem(a: Known, b: Known) -> Known:
    high = min(a.umax, b.umax - 1) if b.umin else a.umax
    return bounded(a.width, (1 << min(trailing_zeros(a), trailing_zeros(b))) - 1, 0, (0, high))


def _sdiv(a: Known, b: Known) -> Known:
    if b.smin <= 0:
        return anything(a.width)
    ends = [abs(x) // y * (1 if x > 0 else -1) for x in (a.smin, a.smax) for y in (b.smin, b.smax)]
    return bounded(a.width, signs=(min(ends), max(ends)))


def _srem(a: Known, b: Known) -> Known:
    limit = max(-b.smin, b.smax) - 1 if b.umin else 1 << a.width
    zeros = (1 << min(trailing_zeros(a), trailing_zeros(b))) - 1
    return bounded(
        a.width, zeros, 0, None, (max(min(a.smin, 0), -limit), min(max(a.smax, 0), limit))
    )


def _abs(a: Known, flags: Flags) -> Known:
    high = min(max(-a.smin, a.smax), (1 << a.width - 1) - ("notmin" in flags))
    low = max(a.smin, -a.smax, min(a.umin, 1))
    return bounded(
        a.width,
        (1 << trailing_zeros(a)) - 1,
        a.ones & 1 << trailing_zeros(a),
        (low, high),
        None,
        a.single,
    )


def reversed_bits(bits: int, width: int, group: int) -> int:
    """A number with its groups of so many bits in the opposite order."""
    starts = range(0, width, group)
    return sum((bits >> low & (1 << group) - 1) << width - group - low for low in starts)


def _reversed(a: Known, group: int) -> Known:
    zeros, ones = (reversed_bits(bits, a.width, group) for bits in (a.zeros, a.ones))
    return bounded(a.width, zeros, ones, (min(a.umin, 1), 1 << a.width), None, a.single)


def _funnel(left: bool, a: Known, b: Known, amount: Known) -> Known:
    width = a.width
    if amount.value is None:
        return anything(width)
    count = width - amount.value % width if left else amount.value % width
    return bounded(
        width, (a.zeros << width | b.zeros) >> count, (a.ones << width | b.ones) >> count
    )


def _resized(width: int, a: Known, by_sign: bool) -> Known:
    if width < a.width:
        bits = bounded(width, a.zeros, a.ones, single=a.single)
        return meet(bits, meet(wrapping(width, a.umin, a.umax), wrapping(width, a.smin, a.smax)))
    if by_sign:
        zeros, ones = signed(a.zeros, a.width), signed(a.ones, a.width)
        return bounded(width, zeros, ones, (a.umin, 1 << width), (a.smin, a.smax))
    signs = (a.smin, a.smax) if width == a.width else None
    return bounded(width, a.zeros, a.ones, (a.umin, a.umax), signs, a.single)


def _truth(always: bool, never: bool) -> Known:
    return exactly(1, always) if always or never else anything(1)


def _eq(a: Known, b: Known) -> Known:
    apart = meet(a, b).empty or any(
        x.value is not None and x.value not in y for x, y in ((a, b), (b, a))
    )
    return _truth(a.value is not None and a.value == b.value, apart)


def _overflows(op: Opcode, by_sign: bool, a: Known, b: Known) -> Known:
    low, high = _ranges(op, a, b)[by_sign]
    top = anything(a.width)
    least, most = (top.smin, top.smax) if by_sign else (0, top.umax)
    return _truth(high < least or low > most, least <= low and high <= most)


def _saturated(op: Opcode, by_sign: bool, a: Known, b: Known) -> Known:
    top = anything(a.width)
    least, most = (top.smin, top.smax) if by_sign else (0, top.umax)
    low, high = (min(max(end, least), most) for end in _ranges(op, a, b)[by_sign])
    return (
        bounded(a.width, signs=(low, high)) if by_sign else bounded(a.width, unsigned=(low, high))
    )


def _extreme(pick: Callable[[int, int], int], by_sign: bool, a: Known, b: Known) -> Known:
    if by_sign:
        return meet(
            join(a, b), bounded(a.width, signs=(pick(a.smin, b.smin), pick(a.smax, b.smax)))
        )
    return meet(join(a, b), bounded(a.width, unsigned=(pick(a.umin, b.umin), pick(a.umax, b.umax))))


def _count(a: Known, low: int, high: int) -> Known:
    return bounded(a.width, unsigned=(low, high))


def _ctpop(a: Known) -> Known:
    return _count(
        a, max(a.ones.bit_count(), min(a.umin, 1)), 1 if a.single else a.width - a.zeros.bit_count()
    )


def _cttz(a: Known) -> Known:
    nowhere = a.umax.bit_length() - 1 if a.umin else a.width
    return _count(a, trailing_zeros(a), (a.ones & -a.ones).bit_length() - 1 if a.ones else nowhere)


def _ptradd(flags: Flags, a: Known, b: Known) -> Known:
    result = _arithmetic(ops.ADD, _sum_bits(a, b, 0), flags, a, b)
    return meet(result, nonzero(a.width)) if "inbounds" in flags and a.umin else result


def _signs(op: Opcode) -> dict[Opcode, Callable[..., Known]]:
    """The overflow test and the saturating variant of an operation, unsigned and signed."""
    return {
        Opcode(name): lambda w, f, a, b, rule=rule, s=sign == "s": rule(op, s, a, b)
        for sign in "us"
        for name, rule in ((f"{sign}{op}o", _overflows), (f"{sign}{op}_sat", _saturated))
    }


_RULES: dict[Opcode, Callable[..., Known]] = {
    ops.ADD: lambda w, f, a, b: _arithmetic(ops.ADD, _sum_bits(a, b, 0), f, a, b),
    ops.SUB: lambda w, f, a, b: _arithmetic(ops.SUB, _sum_bits(a, _not(b), 1), f, a, b),
    ops.MUL: lambda w, f, a, b: _arithmetic(ops.MUL, _product_bits(a, b), f, a, b),
    ops.SHL: lambda w, f, a, b: _arithmetic(ops.SHL, _shifted(ops.SHL, a, b), f, a, b),
    ops.LSHR: lambda w, f, a, b: _exactly_divided(_shifted(ops.LSHR, a, b), f, a),
    ops.ASHR: lambda w, f, a, b: _exactly_divided(_shifted(ops.ASHR, a, b), f, a),
    ops.UDIV: lambda w, f, a, b: _exactly_divided(_udiv(a, b), f, a),
    ops.UREM: lambda w, f, a, b: _urem(a, b),
    ops.SDIV: lambda w, f, a, b: _sdiv(a, b),
    ops.SREM: lambda w, f, a, b: _srem(a, b),
    ops.AND: lambda w, f, a, b: _and(a, b),
    ops.OR: lambda w, f, a, b: _not(_and(_not(a), _not(b))),
    ops.XOR: lambda w, f, a, b: _xor(a, b),
    ops.NOT: lambda w, f, a: _not(a),
    ops.ZEXT: lambda w, f, a: _resized(w, a, False),
    ops.SEXT: lambda w, f, a: _resized(w, a, True),
    ops.TRUNC: lambda w, f, a: _resized(w, a, False),
    ops.PTRTOINT: lambda w, f, a: _resized(w, a, False),
    ops.PTRADD: lambda w, f, a, b: _ptradd(f, a, b),
    ops.SPLAT: lambda w, f, a: a,
    ops.SELECT: lambda w, f, c, a, b: join(a, b) if c.value is None else (b, a)[c.value],
    ops.EQ: lambda w, f, a, b: _eq(a, b),
    ops.ULT: lambda w, f, a, b: _truth(a.umax < b.umin, a.umin >= b.umax),
    ops.SLT: lambda w, f, a, b: _truth(a.smax < b.smin, a.smin >= b.smax),
    ops.UMIN: lambda w, f, a, b: _extreme(min, False, a, b),
    ops.UMAX: lambda w, f, a, b: _extreme(max, False, a, b),
    ops.SMIN: lambda w, f, a, b: _extreme(min, True, a, b),
    ops.SMAX: lambda w, f, a, b: _extreme(max, True, a, b),
    ops.ABS: lambda w, f, a: _abs(a, f),
    ops.CTPOP: lambda w, f, a: _ctpop(a),
    ops.CTLZ: lambda w, f, a: _count(a, w - a.umax.bit_length(), w - a.umin.bit_length()),
    ops.CTTZ: lambda w, f, a: _cttz(a),
    ops.BSWAP: lambda w, f, a: _reversed(a, 8),
    ops.BITREVERSE: lambda w, f, a: _reversed(a, 1),
    ops.FSHL: lambda w, f, a, b, c: _funnel(True, a, b, c),
    ops.FSHR: lambda w, f, a, b, c: _funnel(False, a, b, c),
    ops.UCMP: lambda w, f, a, b: wrapping(w, -(a.umin < b.umax), a.umax > b.umin),
    ops.SCMP: lambda w, f, a, b: wrapping(w, -(a.smin < b.smax), a.smax > b.smin),
    **_signs(ops.ADD),
    **_signs(ops.SUB),
    **_signs(ops.MUL),
}


@lru_cache(maxsize=1 << 15)
def transfer(op: Opcode, width: int, args: tuple[Known, ...], flags: Flags = NO_FLAGS) -> Known:
    """What is known of an operation's result, given its operands and the flags that hold."""
    rule = _RULES.get(op)
    if rule is None or any(arg.empty for arg in args):
        return anything(width)
    result = rule(width, flags, *args)
    return anything(width) if result.empty else result


@lru_cache(maxsize=1 << 14)
def proved_flags(op: Opcode, width: int, args: tuple[Known, ...]) -> Flags:
    """The flags that no values of such operands can violate."""
    a, b = args[0], args[-1]
    holds: dict[str, bool] = {}
    if op in (ops.ADD, ops.SUB, ops.MUL, ops.SHL):
        in_range = op != ops.SHL or b.umax < width
        holds["nuw"] = in_range and _overflows(op, False, a, b).value == 0
        holds["nsw"] = in_range and _overflows(op, True, a, b).value == 0
    if op in SHIFTS:
        holds["defined"] = b.umax < width
    if op in (ops.LSHR, ops.ASHR):
        holds["exact"] = b.umax <= min(trailing_zeros(a), width - 1)
    elif op in (ops.UDIV, ops.UREM, ops.SDIV, ops.SREM):
        overflows = op[0] == "s" and 1 << width - 1 in a and (1 << width) - 1 in b
        holds["defined"] = b.umin > 0 and not overflows
    elif op == ops.OR:
        holds["disjoint"] = a.zeros | b.zeros == (1 << width) - 1
    elif op in (ops.ZEXT, ops.UITOFP):
        holds["nneg"] = a.smin >= 0
    elif op == ops.TRUNC:
        top = anything(width)
        holds = {"nuw": a.umax <= top.umax, "nsw": top.smin <= a.smin and a.smax <= top.smax}
    elif op == ops.ABS:
        holds["notmin"] = 1 << width - 1 not in a
    elif op in (ops.CTLZ, ops.CTTZ):
        holds["notzero"] = a.umin > 0
    return frozenset(flag for flag, true in holds.items() if true)
