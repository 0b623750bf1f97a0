"""RISC-V, of 32 or 64 bits."""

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

_WITHOUT_ZBB = {
    Group.EXTENSION: instructions(1.2),  # Two shifts, unless it folds into a load.
    Group.BYTE_SWAP: instructions(10),
    Group.FUNNEL_SHIFT: instructions(2.9),
    Group.COUNT_ZEROS: instructions(12),
    Group.COUNT_ONES: instructions(18),
    Group.MIN_MAX: instructions(2.6),
}
_WITH_ZBB = {Group.MIN_MAX: instructions(1.3)}


def riscv(architecture: str, features: Features) -> Target:
    """Zbb adds the bit counts, rotates, minimum and maximum, and Zba the scaled additions."""
    has_zbb, call = "zbb" in features, COMMON_PRICES[Group.LIBRARY_CALL]
    prices = {
        **COMMON_PRICES,
        **(_WITH_ZBB if has_zbb else _WITHOUT_ZBB),
        # There is no conditional move. A select is a branch and a copy, or with Zicond a blend.
        Group.SELECT: Price(15, 15) if "zicond" in features else Price(16, 13),
        Group.SEQUENCE: instructions(3),
        Group.DIVIDE_BY_CONSTANT: Price(24, 22),
        Group.REMAINDER_BY_CONSTANT: Price(42, 36),
    }
    if "m" not in features:
        prices[Group.DIVIDE] = call
        if "zmmul" not in features:
            prices[Group.MULTIPLY] = call
    return Target(
        prices=prices,
        register_bits=32 if architecture.startswith("riscv32") else 64,
        constant_price=_constant_price,
        address_scales=frozenset({1, 2, 4, 8} if "zba" in features else {1}),
        folds={
            Fold.SCALE: frozenset({ops.ADD} if "zba" in features else ()),
            Fold.COMPLEMENT: frozenset({ops.AND, ops.OR, ops.XOR} if has_zbb else ()),
        },
    )


def _constant_price(op: Opcode, number: int) -> int:
    """An immediate has 12 bits, and `lui` gives the 20 above them."""
    if -(1 << 11) <= number < 1 << 11:
        return 0
    if -(1 << 31) <= number < 1 << 31:
        return 5 if number & 0xFFF else 3
    return 9
