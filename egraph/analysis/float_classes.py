"""Which of `llvm.is.fpclass`'s ten classes a float may be in, wherever it is not poison."""

from collections.abc import Callable
from functools import reduce
from operator import or_

from eqcombine import policy
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.frontend import ops
from eqcombine.frontend.attributes import FLOAT_CLASSES, promises
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.algebra import MANTISSA_BITS
from eqcombine.frontend.semantics.operations import OPERATIONS, VALUE_CHANGING
from eqcombine.frontend.values import POISON, UNDEF, Constant, Value

ALL, NAN, INFINITE, NORMAL, SUBNORMAL, ZERO = (
    FLOAT_CLASSES[name] for name in ("all", "nan", "inf", "norm", "sub", "zero")
)
SIGNALLING = FLOAT_CLASSES["snan"]
NEGATIVE, POSITIVE = 0b00_0011_1100, 0b11_1100_0000
ROUNDINGS = (ops.FLOOR, ops.CEIL, ops.FTRUNC, ops.ROUND, ops.RINT, ops.NEARBYINT, ops.ROUNDEVEN)
EXTREMES = (ops.MINNUM, ops.MAXNUM, ops.MINIMUM, ops.MAXIMUM)
PREDICATES = (
    ops.FFALSE, ops.FOEQ, ops.FOGT, ops.FOGE, ops.FOLT, ops.FOLE, ops.FONE, ops.FORD,
    ops.FUNO, ops.FUEQ, ops.FUGT, ops.FUGE, ops.FULT, ops.FULE, ops.FUNE, ops.FTRUE,
)  # fmt: skip
"""Each stands at the mask of the outcomes for which it holds: equal, greater, less, unordered."""


def class_of(bits: int, width: int) -> int:
    sign, least = 1 << width - 1, 1 << MANTISSA_BITS[width]
    size, infinity = bits & sign - 1, sign - least
    if size > infinity:
        return FLOAT_CLASSES["qnan" if size & least >> 1 else "snan"]
    step = (size > 0) + (size >= least) + (size == infinity)
    return 1 << (5 - step if bits & sign else 6 + step)


def classes(
    value: Value,
    numbering: ValueNumbering,
    may_be_undef: Callable[[Value], bool],
    depth: int = policy.FLOAT_CLASS_DEPTH,
) -> int:
    """The mask of a value's classes. `x * x` counts as a square only if `x` cannot be undef."""
    if isinstance(value, Constant):
        cells = (cell for cell in value.imm if cell != POISON)
        return reduce(or_, (ALL if c == UNDEF else class_of(c, value.type.bits) for c in cells), 0)
    op, args, flags = value.op, value.args, value.flags
    allowed = ALL & ~(NAN * ("nnan" in flags) | INFINITE * ("ninf" in flags))
    if op not in OPERATIONS and op != ops.PHI:
        return allowed & ~promises(value, numbering.flow.function.context).never
    if not depth or flags & VALUE_CHANGING:
        return allowed
    if op in (ops.SITOFP, ops.UITOFP):
        known = numbering.known(args[0])
        low, high = (known.smin, known.smax) if op == ops.SITOFP else (known.umin, known.umax)
        return allowed & _converted(low, high, value.type.bits)
    if op in (ops.SELECT, ops.PHI):
        inputs = (classes(v, numbering, may_be_undef, depth // 2) for v in args[op == ops.SELECT :])
        return allowed & reduce(or_, inputs, 0)
    if op not in _TRANSFER:
        return allowed
    operands = [classes(arg, numbering, may_be_undef, depth - 1) & allowed for arg in args]
    square = len(args) > 1 and args[0] is args[1] and not may_be_undef(args[0])
    return allowed & transfer(op, operands, square)


def transfer(op: Opcode, operands: list[int], square: bool = False) -> int:
    """The classes of an operation's result. `square` says that its first two operands are equal."""
    if square and op in (ops.FMUL, ops.FMA):
        operands = [_fabs(operands[0])] * 2 + operands[2:]
    may_signal = any(each & SIGNALLING for each in operands)
    return _TRANSFER[op](*operands) & (ALL if may_signal else ~SIGNALLING)


def _converted(low: int, high: int, width: int) -> int:
    exponent = 1 << width - MANTISSA_BITS[width] - 2
    sizes = NORMAL | INFINITE * (max(-low, high).bit_length() >= exponent)
    signs = NEGATIVE * (low < 0) | POSITIVE * (high > 0)
    return sizes & signs | ZERO & POSITIVE * (low <= 0 <= high)


def _fneg(a: int) -> int:
    return NAN & a | int(f"{a >> 2:08b}"[::-1], 2) << 2


def _fabs(a: int) -> int:
    return (a | _fneg(a)) & ~NEGATIVE


def _signs(a: int) -> int:
    """All the classes that have a sign which `a` may have."""
    return NEGATIVE * bool(a & NEGATIVE) | POSITIVE * bool(a & POSITIVE)


def _nan(*reasons: int) -> int:
    """Both kinds of NaN if any reason holds, since arithmetic may leave a NaN signalling."""
    return NAN * any(reasons)


def _copysign(a: int, b: int) -> int:
    return (a | _fneg(a)) & (ALL if b & NAN else _signs(b) | NAN)


def _fadd(a: int, b: int) -> int:
    """Only two negative zeros sum to one, and infinities cancel only if their signs differ."""
    minus_zero = ZERO & NEGATIVE
    numbers = _signs(a | b) & ~minus_zero | a & b & minus_zero
    return numbers | _nan((a | b) & NAN, a & _fneg(b) & INFINITE)


def _product_signs(a: int, b: int) -> int:
    a, b = _signs(a), _signs(b)
    return POSITIVE * bool(a & b) | NEGATIVE * bool(a & _fneg(b))


def _fmul(a: int, b: int) -> int:
    invalid = (a & ZERO and b & INFINITE) or (a & INFINITE and b & ZERO)
    return _product_signs(a, b) | _nan((a | b) & NAN, invalid)


def _fdiv(a: int, b: int) -> int:
    invalid = (a & ZERO and b & ZERO) or (a & INFINITE and b & INFINITE)
    return _product_signs(a, b) | _nan((a | b) & NAN, invalid)


def _fma(a: int, b: int, c: int) -> int:
    """A product that is not rounded can make the sum underflow to a zero of its own sign."""
    product = _fmul(a, b)
    return _fadd(product, c) | _signs(product)


def _sqrt(a: int) -> int:
    kept = a & (ZERO | INFINITE & POSITIVE)
    finite = NORMAL & POSITIVE * bool(a & POSITIVE & (NORMAL | SUBNORMAL))
    return kept | finite | _nan(a & NAN, a & NEGATIVE & ~ZERO)


def _rounded(a: int) -> int:
    finite = _signs(a & (NORMAL | SUBNORMAL)) & (NORMAL | ZERO)
    return a & (ZERO | INFINITE) | finite | _nan(a & NAN)


def _extreme(a: int, b: int) -> int:
    return a | b | _nan((a | b) & NAN)


def _extreme_number(a: int, b: int) -> int:
    """A quiet NaN beside a number is passed over. A signalling one may give a quiet NaN."""
    return (a | b) & ~NAN | _nan(a & NAN and b & NAN) | _nan((a | b) & SIGNALLING) & ~SIGNALLING


_TRANSFER: dict[Opcode, Callable[..., int]] = {
    ops.FNEG: _fneg,
    ops.FABS: _fabs,
    ops.COPYSIGN: _copysign,
    ops.FADD: _fadd,
    ops.FSUB: lambda a, b: _fadd(a, _fneg(b)),
    ops.FMUL: _fmul,
    ops.FDIV: _fdiv,
    ops.FMA: _fma,
    ops.SQRT: _sqrt,
    ops.FPEXT: lambda a: a & ~SUBNORMAL | _signs(a & SUBNORMAL) & NORMAL | _nan(a & NAN),
    ops.FPTRUNC: lambda a: _signs(a) | _nan(a & NAN),
    **dict.fromkeys(ROUNDINGS, _rounded),
    **dict.fromkeys((ops.MINIMUM, ops.MAXIMUM), _extreme),
    **dict.fromkeys((ops.MINNUM, ops.MAXNUM), _extreme_number),
}
