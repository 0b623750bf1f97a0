"""Seeing through instructions whose fast-math flags let their values vary.

Users must agree on the value of such an instruction, so they take it to be a variable. But if it
has only one user, that user may choose the value that it would have without the flags.
"""

from functools import partial

from eqcombine import policy
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import Value


def without_fast_math(instruction: Instruction, numbering: ValueNumbering) -> int | None:
    """An instruction's node, with no fast-math flags on the operands that only it uses. None if
    that is the node that it has."""
    args = instruction.args
    if not args or not _is_floating(args[-1]) or not _is_lane_wise(instruction):
        return None
    dag, own = numbering.dag, numbering.node(instruction)
    nodes = tuple([_plain(arg, numbering, policy.FAST_MATH_OPERAND_DEPTH) for arg in args])
    if nodes == tuple(map(numbering.node, args)):
        return None
    plain = dag.lower(instruction.op, instruction.type, nodes, instruction.imm)
    _, _, _, leaf, flags, _ = dag.nodes[own]
    return dag.add(*dag.nodes[plain][:3], leaf, flags) if flags else plain


def _is_floating(value: Value) -> bool:
    return value.type.kind is Kind.FLOAT or value.op == ops.FREXP


def _is_lane_wise(value: Value) -> bool:
    if value.op == ops.EXTRACTVALUE:
        return value.args[0].op == ops.FREXP
    return value.op in OPERATIONS and bool(OPERATIONS[value.op].signature)


def _plain(value: Value, numbering: ValueNumbering, depth: int) -> int:
    dag = numbering.dag
    if not (depth and _is_floating(value) and isinstance(value, Instruction)):
        return numbering.node(value)
    if len(value.users) != 1 or not numbering.parts(value):
        return numbering.node(value)
    if value.op == ops.PHI:
        return numbering.choice(value, numbering.node, partial(dag.lower, ops.SELECT, value.type))
    if not (_is_lane_wise(value) or value.op == ops.FREXP):
        return numbering.node(value)
    nodes = tuple([_plain(arg, numbering, depth - 1) for arg in value.args])
    return dag.lower(value.op, value.type, nodes, value.imm)
