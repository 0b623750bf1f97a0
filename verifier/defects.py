"""Which values may be undef, and which poison, as the flags of a variable node."""

from eqcombine.frontend import ops
from eqcombine.frontend.attributes import promises
from eqcombine.frontend.ir import Function, Instruction, Local
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.dag import ILL_DEFINED, MAYBE_POISON, MAYBE_UNDEF
from eqcombine.frontend.semantics.operations import LOOSE, OPERATIONS
from eqcombine.frontend.values import NO_FLAGS, POISON, UNDEF, Constant, Flags, Immediates, Value

_POISON: Flags = frozenset({MAYBE_POISON})
_OF_CELL = {UNDEF: MAYBE_UNDEF, POISON: MAYBE_POISON}
_SPOILING = (ops.OPAQUE, ops.EXTRACTELEMENT, ops.INSERTELEMENT)


def own_defects(op: Opcode, imm: Immediates, flags: Flags) -> Flags:
    """Whether a constant is undef or poison, or an operation is though its operands are not."""
    if op == ops.CONST:
        return frozenset(defect for cell, defect in _OF_CELL.items() if cell in imm)
    operation = OPERATIONS.get(op)
    spoils = flags - LOOSE or op in _SPOILING or (operation and operation.poison)
    return _POISON if spoils else NO_FLAGS


def defects(function: Function) -> dict[Value, Flags]:
    """Whether each local may be undef and whether poison, as the least solution over the loops."""
    found: dict[Value, Flags] = {}

    def given(value: Value) -> Flags:
        if isinstance(value, Constant):
            return own_defects(ops.CONST, value.imm, NO_FLAGS)
        if value.op == ops.GEP and not isinstance(value, Local):
            return own_defects(ops.GEP, (), value.flags).union(*map(given, value.args))
        return NO_FLAGS if promises(value, function.context).noundef else ILL_DEFINED

    pending: list[Local] = [*function.arguments, *function.instructions()]
    for each in pending:
        found[each] = NO_FLAGS if isinstance(each, Instruction) and each.pure else given(each)
    for each in pending:
        if isinstance(each, Instruction) and each.pure and each.op != ops.FREEZE:
            inherited = (found[arg] if arg in found else given(arg) for arg in each.args)
            now = own_defects(each.op, each.imm, each.flags).union(*inherited)
            if now != found[each]:
                found[each] = now
                pending += each.users
    return found
