"""For an operation with one variable operand: the values of it that put the result in a set."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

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
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.semantics.operations import SHIFTS

_MAX_SPANS = 4
_MAX_AMOUNTS = 128


class Step(NamedTuple):
    """An operation whose operand at `position` varies. Any other is `constant`."""

    op: str
    position: int
    constant: int
    operand: Known
    result: Known


def _clamp(value: int, width: int) -> int:
    return min(max(value, -1 << width - 1), (1 << width - 1) - 1)


def _three_way(a: int, b: int, _: int) -> int:
    return (a > b) - (a < b)


_Exact = Callable[[int, int, int], int]
"""From two operands and their width to a whole number that wraps to the result."""

_UNSIGNED: dict[str, _Exact] = {
    "zext": lambda a, b, w: a,
    "ctlz": lambda a, b, w: w - a.bit_length(),
    "lshr": lambda a, b, w: a >> min(b, w),
    "udiv": lambda a, b, w: a // b if b else (1 << w) - 1,
    "and": lambda a, b, w: a & b,
    "or": lambda a, b, w: a | b,
    "umin": lambda a, b, w: min(a, b),
    "umax": lambda a, b, w: max(a, b),
    "uadd_sat": lambda a, b, w: min(a + b, (1 << w) - 1),
    "usub_sat": lambda a, b, w: max(a - b, 0),
    "uaddo": lambda a, b, w: (a + b) >> w,
    "umulo": lambda a, b, w: a * b >> w > 0,
    "ult": lambda a, b, w: a < b,
    "ucmp": _three_way,
}
_SIGNED: dict[str, _Exact] = {
    "sext": lambda a, b, w: a,
    "trunc": lambda a, b, w: a,
    "not": lambda a, b, w: ~a,
    "abs": lambda a, b, w: abs(a),
    "xor": lambda a, b, w: a ^ b,
    "sub": lambda a, b, w: a - b,
    "mul": lambda a, b, w: a * b,
    "shl": lambda a, b, w: a << min(b % (1 << w), w),
    "ashr": lambda a, b, w: a >> min(b % (1 << w), w),
    "sdiv": lambda a, b, w: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "smin": lambda a, b, w: min(a, b),
    "smax": lambda a, b, w: max(a, b),
    "sadd_sat": lambda a, b, w: _clamp(a + b, w),
    "ssub_sat": lambda a, b, w: _clamp(a - b, w),
    "saddo": lambda a, b, w: _clamp(a + b, w) != a + b,
    "ssubo": lambda a, b, w: _clamp(a - b, w) != a - b,
    "smulo": lambda a, b, w: _clamp(a * b, w) != a * b,
    "slt": lambda a, b, w: a < b,
    "scmp": _three_way,
}
"""Each is monotone in either operand while that keeps its sign, if `_is_monotone` agrees."""

INVERTIBLE = frozenset({*_UNSIGNED, *_SIGNED, "add", "eq", "ctpop", "cttz", "bswap", "bitreverse"})


@lru_cache(maxsize=1 << 14)
def preimage(step: Step, values: ValueSet) -> ValueSet | None:
    """None if it has no simple form. `values` must not be decided by what is known."""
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
    """A constant has few shifts, so each is tried."""
    width, function = step.operand.width, _function(step)
    if width > _MAX_AMOUNTS:
        return None
    top = (1 << width) - 1
    spans = [
        (n, n if n < width else top) for n in range(width + 1) if values.has(function(n) & top)
    ]
    found = spanning(width, spans)
    return found if len(found.spans) <= _MAX_SPANS else None


def _is_monotone(step: Step) -> bool:
    op, position, constant, operand, _ = step
    rest = (1 << operand.width - 1) - 1
    if op in ("and", "or"):
        lost = (~constant if op == "and" else constant) & rest
        return not lost & lost + 1
    if op == "xor":
        return constant & rest in (0, rest)
    if op == "sdiv":
        return not position and constant != 0
    return op in _SIGNED or op in _UNSIGNED


def _of_intervals(step: Step, values: Intervals) -> ValueSet | None:
    op, position, constant, operand, result = step
    width, half = operand.width, 1 << operand.width - 1
    if op == "add":
        return values.moved(-constant)
    if op == "eq" or (op in ("ult", "slt") and not position):
        least = {"eq": constant, "ult": 0, "slt": half}[op]
        holds = spanning(width, [(least, least + (constant - least) % (2 * half) - (op != "eq"))])
        return holds if values.has(1) else ~holds
    if op in ("ctpop", "cttz"):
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
    return found if len(found.spans) <= _MAX_SPANS else None


def _between(
    function: Callable[[int], int], low: int, high: int, into: Intervals
) -> Iterator[Span]:
    """Where a function that is monotone from `low` to `high` wraps into a set."""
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
    """No bits, all bits, or so many zeros at the low end."""
    width = step.operand.width
    top = (1 << width) - 1
    for equal, side in ((True, values), (False, ~values)):
        match possible(side, step.result).spans:
            case [(low, high)] if step.op == "ctpop":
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
    """The operand's mask and bits. Bits outside the mask mean that nothing matches."""
    op, _, constant, operand, result = step
    width, fixed = operand.width, result.zeros | result.ones
    top, count = (1 << width) - 1, min(constant, width)
    if op in ("add", "sub", "mul"):
        return _of_low_bits(step, mask, bits)
    if op in ("ashr", "sext"):
        shift = count if op == "ashr" else 0
        copies = mask & -1 << max(width - 1 - shift, 0)
        if bits & copies not in (0, copies):
            return 0, 1
        sign = bool(copies) << width - 1
        return (mask & ~copies) << shift | sign, (bits & ~copies) << shift | sign * bool(
            bits & copies
        )
    if op in ("bswap", "bitreverse"):
        unit = 8 if op == "bswap" else 1
        return _reversed(mask, width, unit), _reversed(bits, width, unit)
    mask, bits = mask & ~fixed, bits & ~fixed
    match op:
        case "and" | "or":
            kept = constant if op == "and" else ~constant
            return mask & kept, (bits if op == "and" else bits ^ mask & constant)
        case "xor" | "not":
            return mask, bits ^ mask & (constant if op == "xor" else top)
        case "zext" | "trunc":
            return mask & top, bits
        case "lshr":
            return mask << count & top, bits << count
        case "shl" if not bits & (1 << count) - 1:
            return mask >> count, bits >> count
    return None


def _reversed(bits: int, width: int, unit: int) -> int:
    return sum((bits >> at & (1 << unit) - 1) << width - unit - at for at in range(0, width, unit))


def _of_low_bits(step: Step, mask: int, bits: int) -> tuple[int, int] | None:
    """Arithmetic can be undone on a run of bits into which nothing carries."""
    op, position, constant, operand, result = step
    below = (1 << mask.bit_length()) - 1
    fixed = (result.zeros | result.ones) & below
    if mask | fixed == below:
        mask, bits = below, bits | result.ones & below
    lowest = mask & -mask
    if mask + lowest & mask or (op == "sub" and not position):
        return None
    if op == "add":
        return None if constant & lowest - 1 else (mask, bits - constant & mask)
    if lowest != 1 or (op == "mul" and not constant & mask):
        return None
    if op == "sub":
        return mask, constant - bits & mask
    power = constant & -constant
    if bits % power:
        return 0, 1
    return mask // power, bits // power * pow(
        constant // power, -1, 1 << operand.width
    ) & mask // power
