"""Removes a freeze that stops nothing, or pushes it up to operands that are frozen anyway."""

from itertools import islice

from eqcombine import policy
from eqcombine.extract.change import Change
from eqcombine.extract.editor import Editor
from eqcombine.extract.selection import attempt
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.semantics.operations import OPERATIONS, VALUE_CHANGING
from eqcombine.frontend.values import Term, Value


def simplify_freeze(editor: Editor, freeze: Instruction) -> bool:
    """Returns whether the freeze has gone. If it stays, a user that reads both it and its operand
    is made to read it twice."""
    (value,) = freeze.args
    if not editor.legality.definedness.may_be(value) or _is_noundef_intrinsic(value):
        return editor.substitute(freeze, value, "idle-freeze")
    if new := _well_defined(editor, value, freeze, policy.FREEZE_DEPTH):
        change = Change(editor.site(freeze), new, ["freeze-moves-up"], conjecture=True)
        if attempt(editor, change) is not None:
            return True
    for user in list(islice(freeze.users, policy.USERS_SCANNED)):
        if value in user.args and user.op in OPERATIONS and isinstance(value, Local):
            editor.assign(user, [user.args.index(value)], freeze, "frozen-operand")
    return False


def _is_noundef_intrinsic(value: Value) -> bool:
    if not isinstance(value, Instruction) or " noundef " not in value.call.result:
        return False
    return value.op in OPERATIONS or value.callee.startswith("@llvm.")


def _well_defined(editor: Editor, value: Value, freeze: Instruction, depth: int) -> Value | None:
    """The value without its flags and on frozen operands, if it is then never undef or poison."""
    definedness = editor.legality.definedness
    if not definedness.may_be(value):
        return value
    for user in islice(value.users, policy.USERS_SCANNED) if isinstance(value, Local) else ():
        if user.op == ops.FREEZE and editor.flow.available(user, freeze):
            return user
    operation = OPERATIONS.get(value.op)
    if not (depth and operation and operation.signature) or value.flags & VALUE_CHANGING:
        return None
    args = [found for arg in value.args if (found := _well_defined(editor, arg, freeze, depth - 1))]
    if len(args) < len(value.args):
        return None
    plain = Term(value.op, value.type, args, value.imm)
    return None if definedness.may_be(plain) else plain
