"""The abstract bit-vector algebra in which the operation table is written."""

from abc import ABC, abstractmethod
from typing import Self

from eqcombine.frontend.ops import Opcode

MANTISSA_BITS = {16: 10, 32: 23, 64: 52}


class Word(ABC):
    """A bit vector. Truth values are words of one bit, and floats are their bit patterns.

    Every method is total, as in SMT-LIB: an oversized shift shifts everything out, `x / 0` is
    all ones and `x % 0` is `x`. Float arithmetic gives the one quiet NaN of `nan()`.
    """

    __slots__ = ()
    width: int

    @abstractmethod
    def const(self, value: int, width: int = 0) -> Self:
        """`value`, wrapped to `width` bits, or else to this word's."""

    @abstractmethod
    def __add__(self, other: Self) -> Self: ...
    @abstractmethod
    def __sub__(self, other: Self) -> Self: ...
    @abstractmethod
    def __mul__(self, other: Self) -> Self: ...
    @abstractmethod
    def __and__(self, other: Self) -> Self: ...
    @abstractmethod
    def __or__(self, other: Self) -> Self: ...
    @abstractmethod
    def __xor__(self, other: Self) -> Self: ...
    @abstractmethod
    def shl(self, amount: Self) -> Self: ...
    @abstractmethod
    def lshr(self, amount: Self) -> Self: ...
    @abstractmethod
    def udiv(self, other: Self) -> Self: ...
    @abstractmethod
    def urem(self, other: Self) -> Self: ...
    @abstractmethod
    def eq(self, other: Self) -> Self: ...
    @abstractmethod
    def ult(self, other: Self) -> Self: ...

    @abstractmethod
    def choose(self, if_true: Self, if_false: Self) -> Self:
        """A select, of which this word of one bit is the condition."""

    @abstractmethod
    def resize(self, like: Self) -> Self:
        """Zero-extended or truncated to the width of `like`."""

    @abstractmethod
    def compute(self, name: Opcode, *others: Self) -> Self:
        """IEEE arithmetic, to nearest even: fadd, fsub, fmul, fdiv, frem (C's fmod), fma, sqrt,
        and rounding to a whole number by floor, ceil, ftrunc, round or rint."""

    @abstractmethod
    def convert(self, name: Opcode, like: Self) -> Self:
        """To the width of `like`: fpext, fptrunc, sitofp, uitofp, or fptosi and fptoui,
        which give 0 where the result does not fit."""

    # The rest follows from the above. An instance overrides what it can do better.

    def __invert__(self) -> Self:
        return self ^ self.const(-1)

    def __neg__(self) -> Self:
        return self.const(0) - self

    def size(self) -> Self:
        """The width, as a word of that width."""
        return self.const(self.width)

    def doubled(self) -> Self:
        """A word of twice the width, to pass as `like`."""
        return self.const(0, 2 * self.width)

    def sign_bit(self) -> Self:
        return self.const(1 << self.width - 1)

    def ne(self, other: Self) -> Self:
        return ~self.eq(other)

    def is_zero(self) -> Self:
        return self.eq(self.const(0))

    def slt(self, other: Self) -> Self:
        return (self ^ self.sign_bit()).ult(other ^ self.sign_bit())

    def is_negative(self) -> Self:
        return ~self.ult(self.sign_bit())

    def magnitude(self) -> Self:
        return self.is_negative().choose(-self, self)

    def ashr(self, amount: Self) -> Self:
        return self.is_negative().choose(~(~self).lshr(amount), self.lshr(amount))

    def sdiv(self, other: Self) -> Self:
        quotient = self.magnitude().udiv(other.magnitude())
        return (self ^ other).is_negative().choose(-quotient, quotient)

    def srem(self, other: Self) -> Self:
        remainder = self.magnitude().urem(other.magnitude())
        return self.is_negative().choose(-remainder, remainder)

    def signed_resize(self, like: Self) -> Self:
        sign = self.sign_bit().resize(like)
        return (self.resize(like) ^ sign) - sign

    def umulo(self, other: Self) -> Self:
        wide = self.doubled()
        return (self.resize(wide) * other.resize(wide)).ne((self * other).resize(wide))

    def smulo(self, other: Self) -> Self:
        wide = self.doubled()
        product = self.signed_resize(wide) * other.signed_resize(wide)
        return product.ne((self * other).signed_resize(wide))

    def field(self, low: int, width: int) -> Self:
        return self.lshr(self.const(low)).resize(self.const(0, width))

    def ctpop(self) -> Self:
        total = self.const(0)
        for position in range(self.width):
            total += self.field(position, 1).resize(self)
        return total

    def ctlz(self) -> Self:
        count = self.size()
        for position in range(self.width):
            count = self.field(position, 1).choose(self.const(self.width - 1 - position), count)
        return count

    def cttz(self) -> Self:
        return self.size() - (~self & (self - self.const(1))).ctlz()

    def reversed(self, unit: int) -> Self:
        """With its groups of `unit` bits in the opposite order."""
        result = self.const(0)
        for low in range(0, self.width, unit):
            result |= self.field(low, unit).resize(self).shl(self.const(self.width - unit - low))
        return result

    def least_normal(self) -> Self:
        """The smallest normal float of this width: the lowest bit of the exponent."""
        return self.const(1 << MANTISSA_BITS[self.width])

    def infinity(self) -> Self:
        return self.sign_bit() - self.least_normal()

    def nan(self) -> Self:
        return self.infinity() | self.least_normal().lshr(self.const(1))

    def fabs(self) -> Self:
        return self & ~self.sign_bit()

    def is_nan(self) -> Self:
        return self.infinity().ult(self.fabs())

    def is_signalling(self) -> Self:
        return self.is_nan() & self.fabs().ult(self.nan())

    def is_infinite(self) -> Self:
        return self.fabs().eq(self.infinity())

    def with_payload(self, other: Self) -> Self:
        """This float, or `other` if both are NaN."""
        return (self.is_nan() & other.is_nan()).choose(other, self)
