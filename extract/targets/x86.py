"""x86-64."""

from eqcombine.extract.targets.target import COMMON_PRICES, Features, Fold, Group, Price, Target
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode


def x86(architecture: str, features: Features) -> Target:
    return Target(
        prices={
            **COMMON_PRICES,
            Group.DIVIDE_BY_CONSTANT: Price(20, 16),
            # Without AVX, a vector shift overwrites its operand.
            Group.VECTOR_SHIFT: COMMON_PRICES[Group.SIMPLE] if "avx" in features else Price(8, 9),
        },
        has_unaligned_access=True,
        register_bits=64,
        constant_price=_constant_price,
        address_scales=frozenset({1, 2, 4, 8}),
        folds={
            Fold.SCALE: frozenset({ops.ADD}),
            Fold.COMPLEMENT: frozenset({ops.AND} if "bmi" in features else ()),
        },
        sets_flags=frozenset({ops.ADD, ops.SUB, ops.AND, ops.OR, ops.XOR}),
    )


def _constant_price(op: Opcode, number: int) -> int:
    return 0 if -(1 << 31) <= number < 1 << 32 else 2
