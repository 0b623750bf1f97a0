"""Freezes that stop nothing, or that can move onto an operand that is frozen anyway."""

from eqcombine.extract.change import Change
from eqcombine.extract.editor import Editor
from eqcombine.extract.selection import attempt
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.semantics.operations import LOOSE, OPERATIONS
from eqcombine.frontend.values import Term, Value

_MAX_DEPTH = 4
_MAX_USERS = 16


def thaw(editor: Editor, freeze: Instruction) -> bool:
    """Whether the freeze has gone."""
    (value,) = freeze.args
    if not editor.legality.definedness.may_be(value) or _promises_a_value(value):
        return editor.substitute(freeze, value, "idle-freeze")
    site = editor.site(freeze)
    new = _defined(editor, value, freeze, _MAX_DEPTH)
    if new and attempt(editor, Change(site, new, ["freeze-moves-up"], conjecture=True)) is not None:
        return True
    for user in list(freeze.users)[:_MAX_USERS]:
        if value in user.args and user.op in OPERATIONS and isinstance(value, Local):
            editor.assign(user, [user.args.index(value)], freeze, "frozen-operand")
    return False


def _promises_a_value(value: Value) -> bool:
    """Whether it is a call of an intrinsic with `noundef` on its result."""
    if not isinstance(value, Instruction) or " noundef " not in value.call.result:
        return False
    return value.op in OPERATIONS or value.callee.startswith("@llvm.")


def _defined(editor: Editor, value: Value, freeze: Instruction, depth: int) -> Value | None:
    """The value without its flags and on frozen operands, if it is then never undef or poison."""
    definedness = editor.legality.definedness
    if not definedness.may_be(value):
        return value
    for user in list(value.users)[:_MAX_USERS] if isinstance(value, Local) else ():
        if user.op == ops.FREEZE and editor.flow.available(user, freeze):
            return user
    operation = OPERATIONS.get(value.op)
    if not (depth and operation and operation.signature) or value.flags & LOOSE:
        return None
    args = [found for arg in value.args if (found := _defined(editor, arg, freeze, depth - 1))]
    if len(args) < len(value.args):
        return None
    plain = Term(value.op, value.type, args, value.imm)
    return None if definedness.may_be(plain) else plain
