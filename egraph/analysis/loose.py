"""Seeing through instructions with loose fast-math flags, which are leaves to their users.

The only user of such an instruction may take it to have its plain value.
"""

from eqcombine.egraph.knowledge import Knowledge
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import Value

_DEPTH = 2


def tightened(instruction: Instruction, knowledge: Knowledge) -> int | None:
    """Its row if the operands that it alone reads had no flags; None if that is no different."""
    args = instruction.args
    if not args or not _is_floating(args[-1]) or not _is_lane_wise(instruction):
        return None
    dag, own = knowledge.dag, knowledge.row(instruction)
    rows = tuple([_plain(arg, knowledge, _DEPTH) for arg in args])
    if rows == tuple(map(knowledge.row, args)):
        return None
    plain = dag.lower(instruction.op, instruction.type, rows, instruction.imm)
    _, _, _, leaf, flags = dag.rows[own]
    return dag.add(*dag.rows[plain][:3], leaf, flags) if flags else plain


def _is_floating(value: Value) -> bool:
    return value.type.kind is Kind.FLOAT or value.op == "frexp"


def _is_lane_wise(value: Value) -> bool:
    if value.op == "extractvalue":
        return value.args[0].op == "frexp"
    return value.op in OPERATIONS and bool(OPERATIONS[value.op].signature)


def _plain(value: Value, knowledge: Knowledge, depth: int) -> int:
    dag = knowledge.dag
    if not (depth and _is_floating(value) and isinstance(value, Instruction)):
        return knowledge.row(value)
    if len(value.users) != 1 or not knowledge.parts(value):
        return knowledge.row(value)
    if value.op == "phi":
        return knowledge.choice(
            value, knowledge.row, lambda *args: dag.lower("select", value.type, args)
        )
    if not (_is_lane_wise(value) or value.op == "frexp"):
        return knowledge.row(value)
    rows = tuple([_plain(arg, knowledge, depth - 1) for arg in value.args])
    return dag.lower(value.op, value.type, rows, value.imm)
