"""The instance of the algebra in which a rule's guards are computed: one Python integer."""

from __future__ import annotations

from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.semantics.arrays import Samples


class Number(Word):
    __slots__ = ("value", "width")

    def __init__(self, value: int, width: int) -> None:
        self.value, self.width = value & (1 << width) - 1, width

    def const(self, value: int, width: int = 0) -> Number:
        return Number(value, width or self.width)

    def __add__(self, other: Number) -> Number:
        return Number(self.value + other.value, self.width)

    def __sub__(self, other: Number) -> Number:
        return Number(self.value - other.value, self.width)

    def __mul__(self, other: Number) -> Number:
        return Number(self.value * other.value, self.width)

    def __and__(self, other: Number) -> Number:
        return Number(self.value & other.value, self.width)

    def __or__(self, other: Number) -> Number:
        return Number(self.value | other.value, self.width)

    def __xor__(self, other: Number) -> Number:
        return Number(self.value ^ other.value, self.width)

    def shl(self, amount: Number) -> Number:
        return Number(self.value << min(amount.value, self.width), self.width)

    def lshr(self, amount: Number) -> Number:
        return Number(self.value >> min(amount.value, self.width), self.width)

    def udiv(self, other: Number) -> Number:
        return Number(self.value // other.value if other.value else -1, self.width)

    def urem(self, other: Number) -> Number:
        return Number(self.value % other.value, self.width) if other.value else self

    def eq(self, other: Number) -> Number:
        return Number(self.value == other.value, 1)

    def ult(self, other: Number) -> Number:
        return Number(self.value < other.value, 1)

    def choose(self, if_true: Number, if_false: Number) -> Number:
        return if_true if self.value else if_false

    def resize(self, like: Number) -> Number:
        return Number(self.value, like.width)

    def ctpop(self) -> Number:
        return Number(self.value.bit_count(), self.width)

    def ctlz(self) -> Number:
        return Number(self.width - self.value.bit_length(), self.width)

    def compute(self, name: Opcode, *others: Number) -> Number:
        return _number(_sample(self).compute(name, *map(_sample, others)))

    def convert(self, name: Opcode, like: Number) -> Number:
        return _number(_sample(self).convert(name, _sample(like)))


def _sample(number: Number) -> Samples:
    return Samples.of([number.value], number.width)


def _number(sample: Samples) -> Number:
    return Number(int(sample.array[0]), sample.width)
