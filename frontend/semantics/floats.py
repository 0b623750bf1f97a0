"""Float operations that are only a matter of bits, for the operation table."""

from collections.abc import Sequence

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.algebra import MANTISSA_BITS, Word


def _rank(x: Word) -> Word:
    """A signed number that orders floats as IEEE does, both zeros alike."""
    return x.is_negative().choose(-x.fabs(), x)


def ordered(x: Word, y: Word) -> Word:
    return ~(x.is_nan() | y.is_nan())


def equal(x: Word, y: Word) -> Word:
    return ordered(x, y) & _rank(x).eq(_rank(y))


def less(x: Word, y: Word) -> Word:
    return ordered(x, y) & _rank(x).slt(_rank(y))


def in_class(x: Word, mask: Word) -> Word:
    """`llvm.is.fpclass`. The mask counts from signalling NaN, through -inf, up to +inf."""
    size, number = x.fabs(), mask.const
    finite = size.ult(x.least_normal()).choose(number(1), number(2))
    step = size.is_zero().choose(number(0), x.is_infinite().choose(number(3), finite))
    signed = x.is_negative().choose(number(5) - step, number(6) + step)
    position = x.is_nan().choose(size.ult(x.nan()).choose(number(0), number(1)), signed)
    return ~(mask.lshr(position) & number(1)).is_zero()


def extreme(x: Word, y: Word, greatest: bool, keeps_nan: bool) -> Word:
    """The minimum or maximum, with -0 below +0. A NaN operand is either kept or passed over."""
    x_is_less = less(x, y) | (equal(x, y) & x.is_negative())
    number = x_is_less.choose(y, x) if greatest else x_is_less.choose(x, y)
    if keeps_nan:
        return ordered(x, y).choose(number, x.nan())
    return x.is_nan().choose(y.is_nan().choose(x.nan(), y), y.is_nan().choose(x, number))


def signals_beside_number(x: Word, y: Word) -> Word:
    return (x.is_signalling() & ~y.is_nan()) | (y.is_signalling() & ~x.is_nan())


def may_be_result(nan: Word, operands: Sequence[Word]) -> Word:
    """Whether arithmetic may give this NaN: with no payload, or an operand's, quieted or not."""
    allowed = nan.fabs().eq(nan.nan())
    for operand in operands:
        fraction = operand & (operand.least_normal() - operand.const(1))
        shift = MANTISSA_BITS[nan.width] - MANTISSA_BITS[operand.width]
        moved = fraction.lshr(fraction.const(max(-shift, 0))).resize(nan)
        kept = moved.shl(nan.const(max(shift, 0))) | nan.infinity()
        allowed |= operand.is_nan() & (nan.fabs().eq(kept) | nan.fabs().eq(kept | nan.nan()))
    return allowed


def _normalized(x: Word) -> tuple[Word, Word]:
    """For a finite float that is not zero: its fraction bits and biased exponent, as if normal."""
    bits = MANTISSA_BITS[x.width]
    size = x.fabs()
    subnormal = size.ult(x.least_normal())
    shift = subnormal.choose(size.ctlz() - x.const(x.width - 1 - bits), x.const(0))
    exponent = subnormal.choose(x.const(1) - shift, size.lshr(x.const(bits)))
    return size.shl(shift) & x.const((1 << bits) - 1), exponent


def _half_exponent(x: Word) -> int:
    """The biased exponent of 0.5."""
    return (1 << x.width - 2 - MANTISSA_BITS[x.width]) - 2


def is_finite(x: Word) -> Word:
    return x.fabs().ult(x.infinity())


def mantissa(x: Word) -> Word:
    half = x.const(_half_exponent(x) << MANTISSA_BITS[x.width])
    scaled = x & x.sign_bit() | half | _normalized(x)[0]
    special = x.is_nan().choose(x.nan(), x)
    return (is_finite(x) & ~x.fabs().is_zero()).choose(scaled, special)


def exponent(x: Word, like: Word) -> Word:
    unbiased = (_normalized(x)[1] - x.const(_half_exponent(x))).signed_resize(like)
    return (is_finite(x) & ~x.fabs().is_zero()).choose(unbiased, like.const(0))


def out_of_range(x: Word, like: Word, signed: bool) -> Word:
    """Whether fptosi or fptoui has no result: then it gives 0, though `x` is at least 1."""
    one = x.const(_half_exponent(x) + 1 << MANTISSA_BITS[x.width])
    return x.convert(ops.FPTOSI if signed else ops.FPTOUI, like).is_zero() & ~x.fabs().ult(one)
