"""Functions of the C library that only compute an operation of the table."""

from collections.abc import Sequence

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Function, Instruction
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.operations import FAST_MATH, OPERATIONS
from eqcombine.frontend.types import FLOATS, I32, I64, Type
from eqcombine.frontend.values import Value

_MATH = {
    "fabs": ops.FABS, "copysign": ops.COPYSIGN, "floor": ops.FLOOR, "ceil": ops.CEIL,
    "trunc": ops.FTRUNC, "round": ops.ROUND, "rint": ops.RINT, "nearbyint": ops.NEARBYINT,
    "sqrt": ops.SQRT, "fma": ops.FMA, "fmod": ops.FREM,
}  # fmt: skip
_SETS_ERRNO = (ops.SQRT, ops.FMA, ops.FREM)
_PROMISES = (" noundef", " nofpclass(", " range(")

_FUNCTIONS: dict[str, tuple[Opcode, tuple[Type, ...]]] = {
    **{f"@{name}": (op, (FLOATS[64],)) for name, op in _MATH.items()},
    **{f"@{name}f": (op, (FLOATS[32],)) for name, op in _MATH.items()},
    "@abs": (ops.ABS, (I32,)),
    "@labs": (ops.ABS, (I32, I64)),
    "@llabs": (ops.ABS, (I64,)),
}
"""Each function's operation, and the types that its operands and result may have."""


def library_operation(
    call: Instruction, args: Sequence[Value], function: Function
) -> Opcode | None:
    """None unless the callee is surely the library's own, and leaves `errno` alone."""
    op, types = _FUNCTIONS.get(call.callee, (None, ()))
    if op is None or not function.ieee or not _is_plain(call):
        return None
    if function.name in _FUNCTIONS:  # A `floorf` that calls `floor` must not come to call itself.
        return None
    context = function.context
    header = context.header(call.callee)
    attributes = context.attributes(call.call.attributes) + context.attributes(header)
    if (
        not header.startswith("declare")
        or " nobuiltin " in attributes
        or " strictfp " in attributes
    ):
        return None
    if any(f'"no-builtin{each}"' in function.attributes for each in ("s", f"-{call.callee[1:]}")):
        return None
    # Only the call's own text is asked whether an operation may run early or stand for another.
    if any(each in header and each not in call.text for each in _PROMISES):
        return None
    if op in _SETS_ERRNO and " memory(none) " not in attributes:
        return None
    arity = len(OPERATIONS[op].signature.partition(">")[0])
    signature = [call.call.result.split()[-1], *(each.type.text for each in args)]
    return op if any(signature == [each.text] * (1 + arity) for each in types) else None


def _is_plain(call: Instruction) -> bool:
    """Whether it has no attribute or metadata that the operation could not carry."""
    words = [*call.call.result.split()[:-1], *"".join(call.call.parameters).split()]
    is_marked = not call.metadata.keys().isdisjoint(("range", "fpmath"))
    return call.call.is_complete and not is_marked and {*words} <= {"noundef", "fast", *FAST_MATH}
