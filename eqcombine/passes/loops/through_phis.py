"""Operations that move through a loop's phi, from its user to its inputs."""

from eqcombine.extract.editor import Editor
from eqcombine.extract.terms import may_trap
from eqcombine.frontend import builder, ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.fold import fold
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import Constant, Term, Value


def move_through_phi(editor: Editor, phi: Instruction) -> None:
    """If a phi's only user makes each of its inputs simpler, a phi of those results replaces both.

    The e-graph does this for other phis, but to it a loop's phi is an unknown.
    """
    if len(phi.users) != 1 or phi.pinned or phi.type.kind is not Kind.INT:
        return
    (user,) = phi.users
    others = [each for each in user.args if each is not phi]
    if user.op not in OPERATIONS or user.pinned or may_trap(user) or user.type.kind is not Kind.INT:
        return
    if user.block not in editor.flow.rank or not all(isinstance(e, Constant) for e in others):
        return
    results = [_applied(editor, user, phi, each) for each in phi.args]
    inputs = [each for each in results if each is not None]
    if len(inputs) < len(results):
        return
    cost = editor.costs.cost
    is_cheaper = cost(Term(ops.PHI, user.type, inputs)) <= cost(phi) + cost(user)
    if is_cheaper and editor.admit(user, "through-loop-phi"):
        new = builder.phi(phi.block, user.type, dict(zip(phi.incoming, inputs, strict=True)))
        editor.replace(user, new)


def _applied(editor: Editor, user: Instruction, phi: Instruction, value: Value) -> Value | None:
    """What the user gives for this input, if that takes no instruction."""
    if isinstance(value, Constant):
        args = [each if isinstance(each, Constant) else value for each in user.args]
        big_endian = editor.function.context.layout.big_endian
        return fold(user.op, user.type, args, user.imm, big_endian=big_endian)
    if value is user or value.op not in (ops.ZEXT, ops.SEXT):
        return None
    source, last = value.args[0], user.args[-1]
    if source.type is not user.type or source is phi:
        return None
    is_test = user.op == ops.NE and isinstance(last, Constant) and last.splat == 0
    return source if user.op == ops.TRUNC or is_test else None
