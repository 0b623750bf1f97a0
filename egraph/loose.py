"""Seeing through instructions with loose fast-math flags, which are leaves to their users.

The only user of such an instruction may take it to have its plain value.
"""

from egraph.knowledge import Knowledge
from frontend.ir import Instruction
from frontend.semantics.operations import LOOSE, OPERATIONS
from frontend.types import Kind
from frontend.values import Value

_DEPTH = 2


def tightened(instruction: Instruction, knowledge: Knowledge) -> int | None:
    """Its row if the operands that it alone reads had no flags; None if that is no different."""
    args = instruction.args
    if not args or args[-1].type.kind is not Kind.FLOAT or not _is_lane_wise(instruction):
        return None
    dag, own = knowledge.dag, knowledge.row(instruction)
    rows = tuple([_plain(arg, knowledge, _DEPTH) for arg in args])
    if rows == tuple(map(knowledge.row, args)):
        return None
    plain = dag.lower(instruction.op, instruction.type, rows)
    _, _, _, leaf, flags = dag.rows[own]
    return dag.add(*dag.rows[plain][:3], leaf, flags) if flags else plain


def _is_lane_wise(value: Value) -> bool:
    return value.op in OPERATIONS and bool(OPERATIONS[value.op].signature)


def _plain(value: Value, knowledge: Knowledge, depth: int) -> int:
    private = isinstance(value, Instruction) and len(value.users) == 1
    if not (depth and private and value.type.kind is Kind.FLOAT and _is_lane_wise(value)):
        return knowledge.row(value)
    rows = tuple([_plain(arg, knowledge, depth - 1) for arg in value.args])
    if not value.flags & LOOSE and rows == tuple(map(knowledge.row, value.args)):
        return knowledge.row(value)
    return knowledge.dag.lower(value.op, value.type, rows)
