"""Folds that need no search: constants, undef and poison, and choices with one outcome."""

from eqcombine.extract.editor import Editor
from eqcombine.extract.terms import constant_address
from eqcombine.frontend import ops
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.dag import MAYBE_POISON
from eqcombine.frontend.semantics.fold import fold
from eqcombine.frontend.semantics.operations import OPERATIONS, SHIFTS
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import (
    POISON,
    TRUE,
    UNDEF,
    Constant,
    Symbol,
    Term,
    Value,
    constant,
    poison,
    splat,
)
from eqcombine.frontend.webs import only_input
from eqcombine.frontend.writer import spell
from eqcombine.passes.phis import branched_value


def simplify_call(editor: Editor, call: Instruction) -> None:
    if call.callee == "@llvm.assume" and call.args == [TRUE] and not call.call.has_bundles:
        editor.remove([call], "known-assume")
    # What is no constant may yet become one, by inlining.
    elif call.callee.startswith("@llvm.is.constant.") and isinstance(call.args[0], Constant):
        editor.substitute(call, TRUE, "fold")


def _is(value: Value, cell: int) -> bool:
    if isinstance(value, Symbol):
        return value.text == ("poison" if cell == POISON else "undef")
    return isinstance(value, Constant) and value.imm.count(cell) == len(value.imm)


def simplified(editor: Editor, instruction: Instruction) -> Value | None:
    """A value that may replace a pure instruction. It may also edit an operand in place."""
    op, args, type_ = instruction.op, instruction.args, instruction.type
    if op == ops.PHI:
        is_loop = instruction.block in editor.flow.headers
        entering = only_input(instruction) if is_loop else branched_value(instruction, editor.flow)
        return _only_choice(editor, instruction, [entering] if entering else args)
    if op in OPERATIONS and OPERATIONS[op].trap and args[1].op == ops.SELECT:
        arms = [arm for arm in args[1].args[1:] if not _is(arm, 0)]
        if len(arms) == 1:  # The other arm would trap.
            editor.assign(instruction, [1], arms[0], "nonzero-divisor")
    if op == ops.BITCAST and args[0].op == ops.BITCAST:
        (source,) = args[0].args  # The cast between could only spread poison to more lanes.
        return source if source.type is type_ else Term(op, type_, (source,))
    constants = [arg for arg in args if isinstance(arg, Constant)]
    if not constants:
        return None
    context = editor.function.context
    if op == ops.OPAQUE:
        return _fixed_address(instruction, constants[0], context)
    if op == ops.GEP and (address := _fixed_step(instruction, context)):
        return address
    if len(constants) == len(args):
        return fold(
            op,
            type_,
            constants,
            instruction.imm,
            instruction.flags,
            big_endian=context.layout.big_endian,
        )
    if op == ops.SELECT:
        if isinstance(args[0], Constant) and (args[0].splat is not None or max(args[0].imm) < 0):
            return args[1] if args[0].splat else args[2]
        return _only_choice(editor, instruction, args[1:])
    if op in SHIFTS and args[1] in constants and min(constants[-1].imm) >= type_.bits:
        return poison(type_)
    if all(each.splat is not None and min(each.imm) >= 0 for each in constants):
        return None
    return _with_undefined(editor, instruction)


def _fixed_step(gep: Instruction, context: Context) -> Value | None:
    """A GEP of constant indices that goes nowhere, or is a constant expression."""
    base, *steps = gep.args
    indices = [each for each in steps if isinstance(each, Constant)]
    if len(indices) < len(steps):
        return None
    if all(index.splat == 0 or not scale for index, scale in zip(indices, gep.imm, strict=True)):
        return base
    return constant_address(base, indices, gep.imm, gep.flags, context)


def _fixed_address(cast: Instruction, number: Constant, context: Context) -> Value | None:
    """An `inttoptr` of a constant is a constant expression."""
    if " = inttoptr " not in cast.text or cast.type.text != "ptr" or number.splat is None:
        return None
    operand = f"{number.type.text} {spell(number)}"
    return context.constant(cast.type, f"inttoptr ({operand} to ptr)" if number.splat else "null")


def _with_undefined(editor: Editor, instruction: Instruction) -> Value | None:
    """Poison spreads, and undef takes whichever value simplifies most."""
    operation, args, type_ = OPERATIONS[instruction.op], instruction.args, instruction.type
    if not (operation.signature or operation.fields or instruction.op == ops.GEP):
        return None
    if any(_is(arg, POISON) for arg in args):
        return poison(type_)
    for index, arg in enumerate(args):
        if operation.trap and index and isinstance(arg, Constant) and min(arg.imm) <= 0:
            return poison(type_)
        if isinstance(arg, Constant) and UNDEF in arg.imm and max(arg.imm) >= 0:
            cells = tuple(max(arg.imm) if cell == UNDEF else cell for cell in arg.imm)
            editor.assign(instruction, [index], constant(arg.type, cells), "undef-lane")
        elif _is(arg, UNDEF) and arg.type.kind is not Kind.POINTER:
            if operation.syntax == "compare" and arg.type.kind is Kind.INT:
                return fold(instruction.op, type_, [splat(arg.type, 0)] * 2)
            if instruction.op != ops.GEP:
                chosen = splat(arg.type, -1 if arg.type.kind is Kind.FLOAT else 0)
                editor.assign(instruction, [index], chosen, "undef-operand")
    return None


def _only_choice(editor: Editor, choice: Instruction, inputs: list[Value]) -> Value | None:
    """The one value of a phi or a select. Poison may become anything, and undef anything else."""
    others = [
        value for value in dict.fromkeys(inputs) if value is not choice and not _is(value, POISON)
    ]
    defined = [value for value in others if not _is(value, UNDEF)]
    if not defined:
        return others[0] if others else poison(choice.type)
    if len(defined) > 1:
        return None
    if len(others) > 1 and MAYBE_POISON in editor.legality.definedness.may_be(defined[0]):
        return None
    top = choice.block.instructions[0] if choice.op == ops.PHI else choice
    return defined[0] if editor.flow.available(defined[0], top) else None
