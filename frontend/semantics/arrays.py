"""The numpy instance of the algebra: a word holds many samples at once."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.algebra import MANTISSA_BITS, Word
from eqcombine.frontend.types import signed

Array = np.ndarray[Any, Any]

_FORMATS: dict[int, tuple[Any, Any]] = {
    16: (np.uint16, np.float16), 32: (np.uint32, np.float32), 64: (np.uint64, np.float64),
}  # fmt: skip
_ARITHMETIC: dict[Opcode, Callable[..., Array]] = {
    ops.FADD: np.add, ops.FSUB: np.subtract, ops.FMUL: np.multiply, ops.FDIV: np.divide,
    ops.FREM: np.fmod, ops.SQRT: np.sqrt, ops.FLOOR: np.floor, ops.CEIL: np.ceil,
    ops.FTRUNC: np.trunc, ops.RINT: np.rint,
    ops.ROUND: lambda x: np.copysign(np.trunc(abs(x)) + (abs(x - np.trunc(x)) >= 0.5), x),
}  # fmt: skip


class Samples(Word):
    """Unsigned values: uint64 up to 64 bits, Python's integers above. A constant has one sample."""

    __slots__ = ("array", "width")

    def __init__(self, array: Array, width: int) -> None:
        self.array = array
        self.width = width

    @staticmethod
    def of(values: Sequence[int], width: int) -> Samples:
        return Samples(np.array(values, np.uint64 if width <= 64 else object), width)

    def const(self, value: int, width: int = 0) -> Samples:
        return _constant(value, width or self.width)

    def _wrapped(self, array: Array) -> Samples:
        width = self.width
        return Samples(array if width == 64 else array & _constant(-1, width).array, width)

    def __add__(self, other: Samples) -> Samples:
        return self._wrapped(self.array + other.array)

    def __sub__(self, other: Samples) -> Samples:
        return self._wrapped(self.array - other.array)

    def __mul__(self, other: Samples) -> Samples:
        return self._wrapped(self.array * other.array)

    def __and__(self, other: Samples) -> Samples:
        return Samples(self.array & other.array, self.width)

    def __or__(self, other: Samples) -> Samples:
        return Samples(self.array | other.array, self.width)

    def __xor__(self, other: Samples) -> Samples:
        return Samples(self.array ^ other.array, self.width)

    def shl(self, amount: Samples) -> Samples:
        return self._wrapped(self.array << np.minimum(amount.array, self.width))

    def lshr(self, amount: Samples) -> Samples:
        return Samples(self.array >> np.minimum(amount.array, self.width), self.width)

    def udiv(self, other: Samples) -> Samples:
        quotient = self.array // np.maximum(other.array, 1)
        return Samples(np.where(other.array == 0, self.const(-1).array, quotient), self.width)

    def urem(self, other: Samples) -> Samples:
        remainder = self.array % np.maximum(other.array, 1)
        return Samples(np.where(other.array == 0, self.array, remainder), self.width)

    def eq(self, other: Samples) -> Samples:
        return Samples((self.array == other.array).astype(np.uint64), 1)

    def ult(self, other: Samples) -> Samples:
        return Samples((self.array < other.array).astype(np.uint64), 1)

    def ne(self, other: Samples) -> Samples:
        return Samples((self.array != other.array).astype(np.uint64), 1)

    def __invert__(self) -> Samples:
        return Samples(self.array ^ _constant(-1, self.width).array, self.width)

    def choose(self, if_true: Samples, if_false: Samples) -> Samples:
        return Samples(np.where(self.array, if_true.array, if_false.array), if_true.width)

    def resize(self, like: Samples) -> Samples:
        array = self.array
        if like.width < self.width:
            array = array & self.const((1 << like.width) - 1).array
        return Samples(array.astype(like.array.dtype, copy=False), like.width)

    def umulo(self, other: Samples) -> Samples:
        return self.const(-1).udiv(self).ult(other)

    def smulo(self, other: Samples) -> Samples:
        limit = ~self.sign_bit() + (self ^ other).is_negative().resize(self)
        return limit.udiv(self.magnitude()).ult(other.magnitude())

    def ctpop(self) -> Samples:
        if self.width > 64:
            return Samples.of([each.bit_count() for each in self.array], self.width)
        return Samples(np.bitwise_count(self.array).astype(np.uint64), self.width)

    def ctlz(self) -> Samples:
        smeared = self.array
        for step in range((self.width - 1).bit_length()):
            smeared = smeared | smeared >> (1 << step)
        return self.size() - Samples(smeared, self.width).ctpop()

    def floats(self) -> Array:
        unsigned, floating = _FORMATS[self.width]
        values: Array = self.array.astype(unsigned).view(floating)
        return values

    def _from_floats(self, values: Array) -> Samples:
        unsigned, floating = _FORMATS[self.width]
        bits = values.astype(floating).view(unsigned).astype(np.uint64)
        return Samples(np.where(np.isnan(values), self.nan().array, bits), self.width)

    def compute(self, name: Opcode, *others: Samples) -> Samples:
        operands = [word.floats() for word in (self, *others)]
        with np.errstate(all="ignore"):
            if name != ops.FMA:
                return self._from_floats(_ARITHMETIC[name](*operands))
            triples = zip(*(each.tolist() for each in np.broadcast_arrays(*operands)), strict=True)
            return self._from_floats(np.array([_fma(self.width, *each) for each in triples]))

    def convert(self, name: Opcode, like: Samples) -> Samples:
        with np.errstate(all="ignore"):
            if name in (ops.FPEXT, ops.FPTRUNC):
                return like._from_floats(self.floats())
            if name in (ops.SITOFP, ops.UITOFP):
                numbers = self.array.tolist()
                if name == ops.SITOFP:
                    numbers = [signed(each, self.width) for each in numbers]
                return like._from_floats(np.array([_rounded(n, like.width) for n in numbers]))
        low = -(1 << like.width - 1) if name == ops.FPTOSI else 0
        whole = [int(each) if math.isfinite(each) else 0 for each in self.floats().tolist()]
        limit = 1 << like.width
        return Samples.of([n % limit if low <= n < low + limit else 0 for n in whole], like.width)


@lru_cache(maxsize=1 << 12)
def _constant(value: int, width: int) -> Samples:
    return Samples.of([value & (1 << width) - 1], width)


def _rounded(exact: int | Fraction, width: int) -> float:
    """Rounded once, to the format of that width, which going through a double would not do."""
    if isinstance(exact, int) and abs(exact) < 1 << 53:
        return float(exact)
    bits = MANTISSA_BITS[width]
    exact = Fraction(exact)
    power = exact.numerator.bit_length() - exact.denominator.bit_length()
    power -= abs(exact) < Fraction(2) ** power
    unit = Fraction(2) ** (max(power, 2 - (1 << width - 2 - bits)) - bits)
    nearest = round(abs(exact) / unit) * unit
    size = float(nearest) if nearest < 1 << 1024 else math.inf
    return size if exact > 0 else -size


def _fma(width: int, a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    return _rounded(exact, width) if exact else 0.0
