"""What the cost model needs to know about a target."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

from eqcombine.frontend.ops import Opcode

Features = frozenset[str]
"""The enabled features, without their `+`."""

SIMPLE = 7
"""The price of an addition, in time and in size, on every target."""


class Price(NamedTuple):
    speed: int
    size: int


def instructions(count: float) -> Price:
    """The price of so many simple machine instructions."""
    return Price(round(count * SIMPLE), round(count * SIMPLE))


class Group(IntEnum):
    """Instructions that have one price. `extract/cost.py` says which belong to each."""

    NOTHING = auto()
    FREE = auto()
    """What usually needs no machine instruction, such as a `trunc`, a phi or a constant offset."""
    ADDRESS = auto()
    """What usually folds into its user, such as an index that an addressing mode can scale."""
    EXTENSION = auto()
    SIMPLE = auto()
    SELECT = auto()
    MULTIPLY = auto()
    BYTE_SWAP = auto()
    FUNNEL_SHIFT = auto()
    COUNT_ZEROS = auto()
    COUNT_ONES = auto()
    MIN_MAX = auto()
    """Minimum, maximum, absolute value, and unsigned saturation."""
    SEQUENCE = auto()
    """Any other operation that takes a few machine instructions."""
    DIVIDE = auto()
    DIVIDE_BY_CONSTANT = auto()
    REMAINDER_BY_CONSTANT = auto()
    LANE = auto()
    VECTOR_SHIFT = auto()
    FLOAT = auto()
    FLOAT_SIGN = auto()
    FLOAT_PAIR = auto()
    """A fused multiply-add, or a float minimum or maximum."""
    FLOAT_DIVIDE = auto()
    LIBRARY_CALL = auto()


COMMON_PRICES: Mapping[Group, Price] = {
    Group.NOTHING: Price(0, 0),
    Group.FREE: Price(3, 3),
    Group.ADDRESS: Price(4, 4),
    Group.EXTENSION: Price(6, 6),
    Group.SIMPLE: Price(SIMPLE, SIMPLE),
    Group.SELECT: Price(9, 9),
    Group.MULTIPLY: Price(9, 9),
    Group.BYTE_SWAP: Price(SIMPLE, SIMPLE),
    Group.FUNNEL_SHIFT: Price(9, 9),
    Group.COUNT_ZEROS: Price(9, 9),
    Group.COUNT_ONES: Price(9, 9),
    Group.MIN_MAX: Price(10, 11),
    Group.SEQUENCE: Price(13, 13),
    Group.DIVIDE: Price(50, 12),
    Group.DIVIDE_BY_CONSTANT: Price(20, 13),
    Group.REMAINDER_BY_CONSTANT: Price(35, 28),
    Group.LANE: Price(7, 8),
    Group.VECTOR_SHIFT: Price(SIMPLE, SIMPLE),
    Group.FLOAT: Price(9, 8),
    Group.FLOAT_SIGN: Price(9, 9),
    Group.FLOAT_PAIR: Price(10, 11),
    Group.FLOAT_DIVIDE: Price(30, 8),
    Group.LIBRARY_CALL: Price(60, 12),
}
"""Each target lists only where it differs. What is usually free still has a price, for the times
that it is not."""


class Fold(IntEnum):
    """Operands that a machine instruction may compute on its way."""

    SHIFT = auto()
    """Any shift by a constant."""
    SCALE = auto()
    """A left shift by 1, 2 or 3."""
    COMPLEMENT = auto()
    PRODUCT = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Target:
    prices: Mapping[Group, Price]
    register_bits: int
    constant_price: Callable[[Opcode, int], int]
    """What an operation pays to read a constant, which is given as a signed number. It is zero
    for those that fit in an immediate field."""
    address_scales: frozenset[int]
    """The factors by which a load or a store can scale an index."""
    folds: Mapping[Fold, frozenset[Opcode]]
    """The operations that absorb each kind of operand."""
    sets_flags: frozenset[Opcode] = frozenset()
    """The operations after which a compare of their result with zero is free."""
    has_unaligned_access: bool = False
    """Whether a load takes one instruction at any address."""
