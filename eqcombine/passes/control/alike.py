"""Instructions on different paths that do the same, but for their operands."""

import re
from collections.abc import Hashable, Sequence

from eqcombine.frontend import ops
from eqcombine.frontend.cloning import can_clone
from eqcombine.frontend.ir import Function, Instruction, Local
from eqcombine.frontend.metadata import only
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import UNKNOWN
from eqcombine.frontend.values import Value

_PROMISES = frozenset({
    "tbaa", "tbaa.struct", "range", "nonnull", "noundef", "align", "dereferenceable",
    "dereferenceable_or_null", "alias.scope", "noalias", "invariant.load", "DIAssignID",
    "heapallocsite",
})  # fmt: skip
"""The kinds of metadata that an instruction may simply lose."""
_SUBPROGRAM = re.compile(r" !dbg (!\d+)")
_UNMERGED_CALL = re.compile(r" (?:nomerge|returns_twice|alwaysinline) ")
"""What is always inlined may need its constant arguments, as operands of inline assembly."""
_FIXED_ARGUMENT = re.compile(r" (?:immarg|swifterror|inalloca|preallocated|byval|sret)\b")
_ANY_CONSTANT = (ops.ADD, ops.SUB, ops.AND, ops.OR, ops.XOR, ops.SELECT, ops.INSERTVALUE)
"""The operations that are no cheaper for knowing that an operand is a constant."""
_ENDINGS = (ops.BR, ops.RET, ops.UNREACHABLE)


def shape(function: Function, instruction: Instruction) -> Hashable:
    """Instructions of one shape differ only in promises and in operands that may vary. One that
    must not be merged is its own shape."""
    op, site = instruction.op, instruction.call
    if op in OPERATIONS:
        may_merge = "noundef" not in instruction.text
    elif op == ops.CALL:
        attributes = function.context.attributes(site.attributes)
        attributes += function.context.attributes(function.context.header(instruction.callee))
        is_special = _UNMERGED_CALL.search(attributes)
        may_merge = site.is_complete and not is_special and "deoptimize" not in instruction.callee
    else:
        may_merge = (op in (ops.LOAD, ops.STORE) or op in _ENDINGS) and not instruction.flags
    metadata = instruction.metadata
    if not may_merge or "nosanitize" in metadata or not can_clone(function, instruction):
        return instruction
    operands = [
        arg.type if _may_vary(instruction, index) else arg
        for index, arg in enumerate(instruction.args)
    ]
    kept = frozenset(pair for pair in metadata.items() if pair[0] not in {"dbg", *_PROMISES})
    call = (instruction.callee, site) if op == ops.CALL else ()
    return op, instruction.type, instruction.imm, call, kept, *operands


def _may_vary(instruction: Instruction, index: int) -> bool:
    """Whether a phi could stand for an operand, without hiding it from the code generator."""
    operand, op = instruction.args[index], instruction.op
    if operand.type is UNKNOWN or (isinstance(operand, Local) and "swifterror" in operand.text):
        return False
    if op == ops.CALL:
        parameters = instruction.call.parameters
        is_ordinary = index < len(parameters) and not _FIXED_ARGUMENT.search(parameters[index])
        return is_ordinary and not instruction.callee.startswith("@llvm.")
    if op in OPERATIONS and operand.op == ops.CONST:
        return OPERATIONS[op].syntax == "compare" or op in _ANY_CONSTANT
    return True


def keep_common_promises(
    function: Function, kept: Instruction, others: Sequence[Instruction]
) -> None:
    """Make one instruction fit to run in the place of others too."""
    for other in others:
        kept.drop_flags(kept.flags - other.flags)
        kept.align, kept.edited = min(kept.align, other.align), True
        same = [kind for kind, node in kept.metadata.items() if other.metadata.get(kind) == node]
        kept.metadata = only(kept.metadata, *same)
    subprogram = _SUBPROGRAM.search(function.header)
    if subprogram and kept.op == ops.CALL and not kept.location:  # LLVM wants one on each call.
        kept.set_metadata("dbg", f"!DILocation(line: 0, scope: {subprogram[1]})")


def column(row: Sequence[Instruction], index: int) -> tuple[Value, ...]:
    """One operand of each of some instructions."""
    return tuple(each.args[index] for each in row)
