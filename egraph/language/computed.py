"""The value of a rule's constant parts, in any instance of the algebra."""

import math
import struct
from collections.abc import Callable

from eqcombine.egraph.language.patterns import Pattern
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.semantics.operations import OPERATIONS

_PACKING = {16: ">e", 32: ">f", 64: ">d"}


def float_bits(number: float, width: int) -> int:
    try:
        return int.from_bytes(struct.pack(_PACKING[width], number))
    except OverflowError:
        return float_bits(math.copysign(math.inf, number), width)


def computed(
    pattern: Pattern, like: Callable[[Pattern], Word], given: Callable[[Pattern], Word]
) -> Word:
    """The value of a constant part of a rule. `like` gives any word of a part's type, and `given`
    the value of a matched constant or of a question to the analyses."""
    op, word = pattern.op, like(pattern)
    if op == ops.LITERAL:
        return _literal(pattern.imm, word)
    if op == ops.WIDTH:
        return like(pattern.args[0]).size().resize(word)
    if op == ops.CONSTANT or (op == ops.QUERY and not pattern.args[0].constant):
        return given(pattern)
    args = [computed(arg, like, given) for arg in pattern.args]
    if op == ops.QUERY:
        (value,) = args
        if pattern.imm == "single":
            return (value & (value - value.const(1))).is_zero()
        return ~value if pattern.imm == "zeros" else value
    operation = OPERATIONS[op]
    assert operation.value
    return operation.value(*args, word) if operation.sized_by_result else operation.value(*args)


def flag_holds(op: Opcode, flag: str, args: list[Word], result: Word) -> Word:
    """Whether an integer flag is true of these operands, and the operation defined."""
    operation = OPERATIONS[op]
    holds = result.const(1, 1)
    for violated in (operation.poison, operation.trap, operation.flags.get(flag)):
        if violated:
            holds &= ~(violated(*args, result) if operation.sized_by_result else violated(*args))
    return holds


def _literal(value: object, like: Word) -> Word:
    if isinstance(value, int):
        return like.const(value)
    if not isinstance(value, float):
        return like.sign_bit()
    word = like.const(float_bits(value, 16))
    if float_bits(value, 64):  # Positive zero has the same bits at every width.
        for width in (32, 64):
            is_that_wide = like.size().eq(like.const(width))
            word = is_that_wide.choose(like.const(float_bits(value, width)), word)
    return word
