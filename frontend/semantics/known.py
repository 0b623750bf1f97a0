"""What is known about a value: a set of bit patterns, the same for every lane."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.types import signed


class Known(NamedTuple):
    """Known bits, an unsigned and a signed range (both inclusive), and being a power of two."""

    width: int
    zeros: int
    ones: int
    umin: int
    umax: int
    smin: int
    smax: int
    single: bool = False
    """Whether at most one bit is set."""

    @property
    def value(self) -> int | None:
        """The only member, if there is just one."""
        return self.umin if self.umin == self.umax else None

    @property
    def empty(self) -> bool:
        return self.umin > self.umax

    def __contains__(self, value: object) -> bool:
        return (
            isinstance(value, int)
            and not value & self.zeros
            and not ~value & self.ones
            and self.umin <= value <= self.umax
            and self.smin <= signed(value, self.width) <= self.smax
            and not (self.single and value & value - 1)
        )

    def holds(self, word: Word) -> Word:
        """Membership, in any instance of the algebra."""
        const, top = word.const, anything(self.width)
        outside = const(0, 1)
        if self.zeros | self.ones:
            outside |= (word & const(self.zeros | self.ones)).ne(const(self.ones))
        if self.umin != top.umin:
            outside |= word.ult(const(self.umin))
        if self.umax != top.umax:
            outside |= const(self.umax).ult(word)
        if (self.smin, self.smax) not in ((top.smin, top.smax), (self.umin, self.umax)):
            outside |= word.slt(const(self.smin)) | const(self.smax).slt(word)
        if self.single:
            outside |= ~(word & (word - const(1))).is_zero()
        return ~outside


@cache
def anything(width: int) -> Known:
    half = 1 << width - 1
    return Known(width, 0, 0, 0, 2 * half - 1, -half, half - 1, width == 1)


def exactly(width: int, value: int) -> Known:
    number, others = signed(value, width), ~value & (1 << width) - 1
    return Known(width, others, value, value, value, number, number, not value & value - 1)
