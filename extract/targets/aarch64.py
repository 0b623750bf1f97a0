"""AArch64."""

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
from eqcombine.frontend.semantics.operations import OPERATIONS

LOGIC = frozenset({ops.AND, ops.OR, ops.XOR})
ARITHMETIC = frozenset(
    {ops.ADD, ops.SUB, *(name for name, each in OPERATIONS.items() if each.signature == "ii>b")}
)
"""Additions, subtractions and compares, which share their encodings."""


def aarch64(architecture: str, features: Features) -> Target:
    has_counts = "cssc" in features
    return Target(
        prices={
            **COMMON_PRICES,
            Group.SELECT: instructions(1),
            Group.MULTIPLY: Price(9, 7),
            Group.FUNNEL_SHIFT: Price(8, 8),
            Group.COUNT_ONES: instructions(1 if has_counts else 3),
            Group.MIN_MAX: instructions(1 if has_counts else 1.8),
            Group.SEQUENCE: instructions(2.5),
            Group.DIVIDE: Price(40, 9),
            Group.DIVIDE_BY_CONSTANT: Price(24, 20),
            Group.REMAINDER_BY_CONSTANT: Price(38, 33),
            Group.FLOAT: Price(9, 7),
            Group.FLOAT_PAIR: Price(9, 7),
        },
        has_unaligned_access="strict-align" not in features,
        register_bits=64,
        constant_price=_constant_price,
        address_scales=frozenset({1, 2, 4, 8, 16}),
        folds={
            Fold.SHIFT: LOGIC | ARITHMETIC,
            Fold.COMPLEMENT: LOGIC,
            Fold.PRODUCT: frozenset({ops.ADD, ops.SUB}),
        },
        sets_flags=frozenset({ops.ADD, ops.SUB, ops.AND}),
    )


def _constant_price(op: Opcode, number: int) -> int:
    """Any other constant is built 16 bits at a time, often outside the loop that reads it."""
    size = abs(number)
    if op in ARITHMETIC and (size < 1 << 12 or (size < 1 << 24 and not size & 0xFFF)):
        return 0
    if not number or (op in LOGIC and _is_one_run(number if number > 0 else ~number)):
        return 0
    return 2 if size < 1 << 16 else 4


def _is_one_run(bits: int) -> bool:
    return not (bits + (bits & -bits)) & bits
