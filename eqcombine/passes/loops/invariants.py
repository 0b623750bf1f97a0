"""What holds of a loop's phis on every trip, or on every trip but the first."""

from eqcombine import policy
from eqcombine.extract.editor import Editor
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.semantics.fold import fold
from eqcombine.frontend.types import signed
from eqcombine.frontend.values import FALSE, TRUE, Constant, Term, Value, splat
from eqcombine.passes.loops.order import Order, bound, comparison, edge_conditions

_UNSIGNED = {ops.SEXT: ops.ZEXT, ops.SDIV: ops.UDIV, ops.SREM: ops.UREM}


def use_invariants(editor: Editor, phis: list[Instruction]) -> None:
    """Decide the compares of loop phis, and make their signed operations unsigned."""
    users = [each for each in _near_users(phis) if each.block in editor.flow.rank]
    if not users:
        return
    order = Order(editor.numbering)
    for user in users:
        if user.dead:
            continue
        value = _unsigned(editor, order, user) if user.op in _UNSIGNED else _outcome(order, user)
        if value is not None:
            editor.substitute(user, value, "loop-invariant")


def _near_users(phis: list[Instruction]) -> list[Instruction]:
    """The compares and signed operations of the phis, perhaps extended or plus a constant."""
    values, found = list(phis), dict[Instruction, None]()
    for _ in range(policy.COUNTER_DISTANCE):
        users = [user for value in values for user in value.users]
        found |= dict.fromkeys(each for each in users if each.op in _UNSIGNED or comparison(each))
        values = [
            each
            for each in users
            if each.op in (ops.ZEXT, ops.SEXT)
            or (each.op in (ops.ADD, ops.SUB) and each.args[1].op == ops.CONST)
        ]
    return list(found)


def _outcome(order: Order, compare: Instruction) -> Value | None:
    compared = comparison(compare)
    assert compared
    op, first, second, negated = compared
    less = bound(first, second, 1, op == ops.SLT)
    if op == ops.EQ:
        goals = [(less, False), (bound(second, first, 1, False), False)]
    else:
        goals = [(less, True), (less.negated(), False)]
    for goal, holds in goals:
        if order.proves(goal, compare.block):
            return TRUE if holds != negated else FALSE
    return None


def _unsigned(editor: Editor, order: Order, user: Instruction) -> Value | None:
    """The unsigned operation, if it is cheaper and the operands cannot be negative."""
    operand, last = user.args[0], user.args[-1]
    if user.op == ops.SEXT:
        flags = frozenset({"nneg"})  # The code generator may then extend either way.
    elif isinstance(last, Constant) and signed(last.splat or 0, last.type.bits) > 0:
        flags = user.flags
    else:
        return None
    term = Term(_UNSIGNED[user.op], user.type, tuple(user.args), flags=flags)
    if editor.costs.cost(term) >= editor.costs.cost(user):
        return None
    return (
        term if order.proves(bound(splat(operand.type, 0), operand, 0, True), user.block) else None
    )


def skip_first_trip(editor: Editor, phi: Instruction, entry: Block, latch: Block) -> None:
    """A phi that is one constant on all later trips is that wherever the first cannot get to."""
    later = phi.input_from(latch)
    if phi.pinned or not isinstance(later, Constant) or min(later.imm) < 0:
        return
    for user in list(phi.users)[: policy.USERS_SCANNED]:
        for index in user.indices_of(phi):
            place = user.incoming[index] if user.op == ops.PHI else user.block
            is_alone = user.op != ops.PHI or user.incoming.count(place) == 1
            if is_alone and not user.dead and _misses_first_trip(editor.flow, place, phi, entry):
                editor.assign(user, [index], later, "later-trips")


def _misses_first_trip(flow: Flow, block: Block, phi: Instruction, entry: Block) -> bool:
    """Whether a branch on the way from the header to the block goes elsewhere on the first trip."""
    for _ in range(policy.JOIN_DOMINATORS):
        if block is phi.block or block not in flow.rank:
            break
        if len(flow.sources[block]) == 1:
            for test, holds in edge_conditions(flow.sources[block][0], block):
                outcome = _on_first_trip(test, phi.block, entry, policy.COUNTER_DISTANCE)
                if outcome is (FALSE if holds else TRUE):
                    return True
        block = flow.idom[block]
    return False


def _on_first_trip(value: Value, header: Block, entry: Block, depth: int) -> Constant | None:
    if isinstance(value, Instruction) and value.op == ops.PHI and value.block is header:
        value, depth = value.input_from(entry), 0
    if isinstance(value, Constant):
        return value if min(value.imm) >= 0 else None
    if not depth or value.type.lanes or not (comparison(value) or value.op in (ops.ADD, ops.AND)):
        return None
    operands = [_on_first_trip(each, header, entry, depth - 1) for each in value.args]
    known = [each for each in operands if each]
    return fold(value.op, value.type, known) if len(known) == len(operands) else None
