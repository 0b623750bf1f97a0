"""WebAssembly. Sizes are those of the module, and times those of an engine on a common CPU."""

from eqcombine.extract.targets.target import COMMON_PRICES, Features, Group, Price, Target
from eqcombine.frontend.ops import Opcode


def wasm(architecture: str, features: Features) -> Target:
    """Nearly every operation is one byte, and its operands take the rest."""
    return Target(
        prices={
            **COMMON_PRICES,
            Group.ADDRESS: Price(4, 6),
            Group.SELECT: Price(9, 11),
            Group.MULTIPLY: Price(9, 7),
            Group.BYTE_SWAP: Price(45, 45),
            Group.COUNT_ZEROS: Price(9, 4),
            Group.COUNT_ONES: Price(9, 4),
            Group.MIN_MAX: Price(15, 17),
            Group.SEQUENCE: Price(21, 21),
            Group.DIVIDE: Price(50, 7),
            Group.DIVIDE_BY_CONSTANT: Price(20, 8),
            Group.REMAINDER_BY_CONSTANT: Price(35, 8),
            Group.FLOAT: Price(9, 7),
            Group.FLOAT_DIVIDE: Price(30, 7),
        },
        has_unaligned_access=True,
        register_bits=64,
        constant_price=_constant_price,
        address_scales=frozenset({1}),
        folds={},
    )


def _constant_price(op: Opcode, number: int) -> int:
    """A constant takes one byte for every seven bits, its sign included."""
    return (number if number >= 0 else ~number).bit_length() // 7
