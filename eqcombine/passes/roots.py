"""Which instructions are worth a place in a function's e-graph."""

from eqcombine.extract.candidates import is_inert
from eqcombine.extract.editor import Editor
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.semantics.known import anything
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import Constant, Value

_LEAVES = (ops.ARGUMENT, ops.LOAD, ops.CALL)
_SOURCES = (*_LEAVES, ops.PHI)
_CANONICAL_COMPARES = frozenset({ops.EQ, ops.ULT, ops.UGT, ops.SLT, ops.SGT})
_PLAIN = frozenset(
    {ops.ADD, ops.AND, ops.SHL, ops.LSHR, ops.ZEXT, ops.SEXT, ops.PTRTOINT, ops.BITCAST}
)
"""Operations that have no cheaper form of their own."""


def roots_among(editor: Editor, pure: list[Instruction]) -> list[Instruction]:
    """The instructions to look for replacements of. The others are loaded only as operands."""
    if editor.schedule.hot_only:
        hot = editor.flow.hot_blocks() if editor.costs.weighted else set()
        pure = [each for each in pure if each.block in hot]
    if editor.effort.light:
        return [each for each in pure if not _is_lone(each)]
    if editor.schedule.speculative or editor.options.rules:
        return [each for each in pure if not is_inert(each)]
    return [each for each in pure if not (is_inert(each) or _seldom_gains(editor, each))]


def _seldom_gains(editor: Editor, instruction: Instruction) -> bool:
    """Whether it has a shape that is common in real code, and that the rules seldom improve."""
    op, args = instruction.op, instruction.args
    variables = [arg for arg in args if isinstance(arg, Local)]
    if op == ops.PHI:
        is_mixed = len(variables) < len(args) and len({each.op for each in variables}) > 1
        return is_mixed and not instruction.type.is_bool
    if instruction.type.is_bool:
        return op in _CANONICAL_COMPARES and all(_is_unknown(editor, v) for v in variables)
    if len(variables) != 1 or _dies_with_user(variables[0]):
        return False
    if op == ops.GEP:
        return not _adds_constant(args[0])
    return op in _PLAIN and (variables[0].op in _SOURCES or instruction.type.lanes > 1)


def _is_unknown(editor: Editor, value: Value) -> bool:
    """Whether it is wider than a byte, and neither computed nor known to be in any range."""
    bits = value.type.bits
    return value.op in _LEAVES and bits > 8 and editor.numbering.known(value) == anything(bits)


def _adds_constant(pointer: Value) -> bool:
    return pointer.op == ops.GEP and all(index.op == ops.CONST for index in pointer.args[1:])


def _dies_with_user(value: Value) -> bool:
    return isinstance(value, Instruction) and value.op in OPERATIONS and len(value.users) == 1


def _is_lone(instruction: Instruction) -> bool:
    """Whether no operand would die with it, and none is a constant that could make it trivial."""
    if instruction.op == ops.PHI:
        return True
    for arg in instruction.args:
        if isinstance(arg, Constant):
            is_special = arg.splat in (0, 1, arg.type.mask)
            if is_special and instruction.op not in (ops.GEP, ops.EQ, ops.NE):
                return False
        elif _dies_with_user(arg):
            return False
    return True
