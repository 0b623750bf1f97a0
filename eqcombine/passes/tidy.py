"""What needs no search: constants, twins, loads of known values, and what nothing can observe."""

from collections.abc import Hashable

from eqcombine.extract.placement import location_of, place
from eqcombine.extract.terms import constant_address
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.memory import Memory, is_plain_load, prepare_reuse, unobservable
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.dag import MAYBE_POISON
from eqcombine.frontend.semantics.fold import fold
from eqcombine.frontend.semantics.operations import OPERATIONS, SHIFTS
from eqcombine.frontend.types import Kind, signed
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
from eqcombine.frontend.writer import spell, text_around_operands
from eqcombine.passes.dead import clear_dead_blocks
from eqcombine.passes.editor import Editor
from eqcombine.passes.freezes import thaw
from eqcombine.passes.hoisting import hoist
from eqcombine.passes.induction import merge_loop_phis
from eqcombine.passes.subjects import branched_value

_Earlier = dict[Hashable, Instruction]
"""The last instruction that had each key."""


def tidy(editor: Editor) -> None:
    if not editor.due("tidy"):
        return
    is_first = editor.look("tidy") is None
    clear_dead_blocks(editor)
    _number_values(editor, follows_loads=is_first or editor.is_thorough)
    for group in unobservable(editor.function, editor.flow):
        editor.remove(group, "unobservable")


def _number_values(editor: Editor, follows_loads: bool) -> None:
    """One walk down the dominator tree, in which each value meets its earlier twins."""
    flow = editor.flow
    memory: Memory | None = None
    earlier: _Earlier = {}
    for block in flow.preorder():
        if block in flow.headers:
            merge_loop_phis(editor, block)
        for instruction in block:
            if instruction.dead:
                continue
            if not instruction.pure:
                if instruction.op == ops.CALL:
                    _simplify_call(editor, instruction)
                elif follows_loads and is_plain_load(instruction):
                    memory = memory or Memory(editor.function, flow)
                    _forward(editor, instruction, memory.equal_value(instruction))
            elif not instruction.users:
                editor.remove([instruction], "unobservable")
            elif (simpler := _simplified(editor, instruction)) is not None:
                editor.substitute(instruction, simpler, "fold")
            elif instruction.op != ops.FREEZE or not thaw(editor, instruction):
                _meet_twin(editor, instruction, earlier)


def _meet_twin(editor: Editor, instruction: Instruction, earlier: _Earlier) -> None:
    key = _key(instruction)
    twin = earlier.get(key)
    if twin and editor.flow.available(twin, instruction):
        editor.merge(instruction, twin, "common-subexpression")
    elif twin and not twin.dead and (hoisted := hoist(editor, twin, instruction)):
        earlier[key] = hoisted
        earlier |= {_key(u): u for u in hoisted.users if u.pure and u.block is twin.block}
    else:
        earlier[key] = instruction


def _simplify_call(editor: Editor, call: Instruction) -> None:
    if call.callee == "@llvm.assume" and call.args == [TRUE] and not call.call.has_bundles:
        editor.remove([call], "known-assume")
    # What is no constant may yet become one, by inlining.
    elif call.callee.startswith("@llvm.is.constant.") and isinstance(call.args[0], Constant):
        editor.substitute(call, TRUE, "fold")


def _forward(editor: Editor, load: Instruction, value: Value | None) -> None:
    if value is None or editor.exhausted or load.pinned:
        return
    for kept in value.args if isinstance(value, Term) else [value]:
        if isinstance(kept, Instruction) and kept.op == ops.LOAD:
            prepare_reuse(kept, load)
            editor.numbering.reconsider(kept)
    editor.substitute(load, place(value, load, editor.flow, {}, {}, {}), "known-load")


def _key(instruction: Instruction) -> Hashable:
    op, args = instruction.op, instruction.args
    if op == ops.PHI:
        return (
            instruction.block,
            instruction.type,
            frozenset(zip(instruction.incoming, args, strict=True)),
        )
    if op == ops.GEP:
        return _address_key(instruction)
    if op == ops.OPAQUE:
        metadata = [pair for pair in instruction.metadata.items() if pair[0] != "dbg"]
        return *text_around_operands(instruction), *metadata, *args
    operands = frozenset(args) if OPERATIONS[op].commutes else tuple(args)
    return op, instruction.type, instruction.imm, operands


def _address_key(gep: Instruction) -> Hashable:
    """The bytes of each step. Equal steps make equal flags mean the same."""
    steps: list[object] = [gep.args[0]]
    for index, scale in zip(gep.args[1:], gep.imm, strict=True):
        if not isinstance(index, Constant) or index.splat is None:
            steps.append((index, scale))
        elif offset := signed(index.splat, index.type.bits) * scale:
            last = steps[-1]
            if offset < 0 and "nuw" in gep.flags:  # The index is then huge, and its product wraps.
                steps.append((index, scale))
            elif isinstance(last, int) and last * offset > 0:
                steps[-1] = last + offset
            else:
                steps.append(offset)
    return tuple(steps)


def _is(value: Value, cell: int) -> bool:
    if isinstance(value, Symbol):
        return value.text == ("poison" if cell == POISON else "undef")
    return isinstance(value, Constant) and value.imm.count(cell) == len(value.imm)


def _simplified(editor: Editor, instruction: Instruction) -> Value | None:
    op, args, type_ = instruction.op, instruction.args, instruction.type
    if op == ops.PHI:
        is_loop = instruction.block in editor.flow.headers
        entering = only_input(instruction) if is_loop else branched_value(instruction, editor.flow)
        return _only_choice(editor, instruction, [entering] if entering else args)
    if op in OPERATIONS and OPERATIONS[op].trap and args[1].op == ops.SELECT:
        arms = [arm for arm in args[1].args[1:] if not _is(arm, 0)]
        if len(arms) == 1:  # The other arm would trap.
            editor.assign(instruction, [1], arms[0], "nonzero-divisor")
    if (
        op == ops.BITCAST
        and args[0].op == ops.BITCAST
        and not (instruction.pinned or editor.exhausted)
    ):
        (source,) = args[0].args  # The cast between could only spread poison to more lanes.
        cast = source if source.type is type_ else Term(op, type_, (source,))
        return place(cast, instruction, editor.flow, location_of(instruction), {}, {})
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
            if operation.form == "compare" and arg.type.kind is Kind.INT:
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
    if len(others) > 1 and MAYBE_POISON in editor.judge.definedness.doubts(defined[0]):
        return None
    top = choice.block.instructions[0] if choice.op == ops.PHI else choice
    return defined[0] if editor.flow.available(defined[0], top) else None
