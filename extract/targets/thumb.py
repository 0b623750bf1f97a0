"""32-bit ARM, priced as Thumb-2."""

from eqcombine.extract.targets.aarch64 import ARITHMETIC, LOGIC
from eqcombine.extract.targets.target import (
    COMMON_PRICES,
    Features,
    Fold,
    Group,
    Price,
    Target,
    instructions,
)
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode


def thumb(architecture: str, features: Features) -> Target:
    divides = "hwdiv" in features or "hwdiv-arm" in features
    return Target(
        prices={
            **COMMON_PRICES,
            Group.SELECT: instructions(1.8),  # An `it` and a move.
            Group.MULTIPLY: Price(8, 8),
            Group.FUNNEL_SHIFT: Price(9, 12),
            Group.COUNT_ZEROS: Price(9, 12),
            Group.COUNT_ONES: instructions(10),
            Group.MIN_MAX: instructions(2.6),
            Group.SEQUENCE: instructions(3),
            Group.DIVIDE: Price(40, 12) if divides else COMMON_PRICES[Group.LIBRARY_CALL],
            Group.DIVIDE_BY_CONSTANT: Price(24, 22),
            Group.REMAINDER_BY_CONSTANT: Price(38, 36),
        },
        register_bits=32,
        constant_price=_constant_price,
        address_scales=frozenset({1, 2, 4, 8}),
        folds={
            Fold.SHIFT: LOGIC | ARITHMETIC,
            Fold.COMPLEMENT: frozenset({ops.AND, ops.OR}),
            Fold.PRODUCT: frozenset({ops.ADD, ops.SUB}),
        },
        sets_flags=LOGIC | {ops.ADD, ops.SUB},
    )


def _constant_price(op: Opcode, number: int) -> int:
    """An immediate is a shifted byte, or for an addition any 12 bits. Most instructions have a
    variant that negates or complements it."""
    size = ~number if number < 0 and op in LOGIC else abs(number)
    is_shifted_byte = size < 256 * (size & -size or 1)
    if is_shifted_byte or (op in (ops.ADD, ops.SUB) and size < 1 << 12):
        return 0
    return 3 if size < 1 << 16 else 6
