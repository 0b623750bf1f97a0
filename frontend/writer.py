"""Writing a function back as text. What was not edited comes back as it went in."""

import re

from eqcombine.frontend import ops
from eqcombine.frontend.constants import spell_cells
from eqcombine.frontend.ir import Block, Function, Instruction, Local
from eqcombine.frontend.metadata import spell_metadata, without_attachments
from eqcombine.frontend.records import Records
from eqcombine.frontend.semantics.operations import FAST_MATH, OPERATIONS
from eqcombine.frontend.syntax import LABEL, NAME
from eqcombine.frontend.types import UNKNOWN, Kind, Type
from eqcombine.frontend.values import Constant, Symbol, Value

_FLAG_ORDER = (
    "inbounds", "nusw", "nuw", "nsw", "exact", "disjoint", "nneg", "samesign",
    "reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "volatile",
)  # fmt: skip
_RESULT = re.compile(rf"  (?:%{NAME} = )?")
_OLD_FLAGS = re.compile(
    rf"((?:(?:no)?tail )?\w+ )(?:(?:fast|{'|'.join(_FLAG_ORDER)}) )*(noundef )?(range\([^)]*\) )?"
)


def write_function(function: Function) -> str:
    name_new_instructions(function)
    _rename_out_of_order(function)
    lines, records = [function.header], Records(function, spell)
    for block in function.blocks:
        if len(lines) > 1 or block.name != implicit_entry(function):
            lines.append(f"{block.name[1:]}:")
        for instruction in block.instructions:
            if instruction.records:
                lines += map(records.updated, instruction.records)
            if not instruction.dead:
                lines.append(spell_instruction(instruction))
    return "\n".join([*lines, "}"])


def implicit_entry(function: Function) -> str:
    """The number of an entry block that has no label."""
    return f"%{sum(each.name[1:].isdigit() for each in function.arguments)}"


def name_new_instructions(function: Function) -> None:
    """Name each instruction that we made, unless it has a name or no result."""
    for instruction in function.instructions():
        if not instruction.text and not instruction.name and instruction.type is not UNKNOWN:
            function.give_name(instruction)


def _rename_out_of_order(function: Function) -> None:
    """LLVM wants numbered values and blocks in rising order, so those that moved get names."""
    last = -1
    for block in function.blocks:
        defined: list[Block | Instruction] = [block, *block]
        for each in defined:
            number = each.name[1:]
            if not number.isdigit():
                continue
            if int(number) > last:
                last = int(number)
                continue
            if isinstance(each, Instruction):
                function.give_name(each)
                users = list(each.users)
            else:
                each.name = function.fresh_name()
                users = [source.terminator for source in each.predecessors]
                users += [phi for target in each.edges for phi in target.phis()]
            for user in users:
                user.edited = True


def spell(value: Value) -> str:
    """An operand, without its type."""
    if isinstance(value, Local):
        return value.name
    if isinstance(value, Constant):
        return spell_cells(value.type, value.imm)
    assert isinstance(value, Symbol)
    return value.text


def _typed(value: Value) -> str:
    return f"{value.type.text} {spell(value)}"


def spell_instruction(instruction: Instruction) -> str:
    if not instruction.edited:
        return instruction.text
    result = f"{instruction.name} = " if instruction.name else ""
    body = _from_fields(instruction) or _from_text(instruction)
    return f"  {result}{body}{spell_metadata(instruction.metadata)}"


def _from_fields(instruction: Instruction) -> str:
    """Empty if the text holds something that the fields lack."""
    op, args, flags = instruction.op, instruction.args, instruction.flags
    if op in OPERATIONS:
        return spell_operation(instruction, list(map(spell, args))) if instruction.is_new else ""
    if op == ops.PHI:
        pairs = zip(args, instruction.incoming, strict=True)
        inputs = ", ".join(f"[ {spell(value)}, {source.name} ]" for value, source in pairs)
        return f"phi {spell_flags(flags)}{instruction.type.text} {inputs}"
    if op in (ops.LOAD, ops.STORE) and "atomic" not in flags:
        parts = [instruction.type.text] * (op == ops.LOAD) + list(map(_typed, args))
        return f"{op} {spell_flags(flags)}{', '.join(parts)}, align {instruction.align}"
    if instruction.allocated:
        return f"alloca {instruction.allocated.text}, align {instruction.align}"
    if instruction.call.is_complete:
        return _spell_call(instruction)
    if op in (ops.BR, ops.SWITCH, ops.RET, ops.RESUME, ops.UNREACHABLE):
        return _spell_terminator(instruction)
    return ""


def _spell_terminator(terminator: Instruction) -> str:
    operands = list(map(_typed, terminator.args))
    labels = [f"label {target.name}" for target in terminator.block.successors]
    if terminator.op == ops.SWITCH:
        cases = zip(terminator.cases, labels[1:], strict=True)
        table = "".join(f"    {_typed(case)}, {label}\n" for case, label in cases)
        return f"switch {operands[0]}, {labels[0]} [\n{table}  ]"
    if terminator.op == ops.RET and not operands:
        return "ret void"
    return f"{terminator.op} {', '.join(operands + labels)}".rstrip()


def _spell_call(call: Instruction) -> str:
    site = call.call
    pairs = zip(call.args, site.parameters, strict=False)  # An indirect callee is left over.
    arguments = ", ".join(f"{arg.type.text}{attributes}{spell(arg)}" for arg, attributes in pairs)
    rest = f"{site.result}{call.callee or spell(call.args[-1])}({arguments}){site.attributes}"
    if call.op != ops.INVOKE:
        return f"{site.tail} call{rest}".lstrip()
    normal, unwind = call.block.successors
    return f"invoke{rest}\n          to label {normal.name} unwind label {unwind.name}"


def text_around_operands(instruction: Instruction) -> list[str]:
    """The pieces of its text between its name, its operands and its metadata."""
    text, result = without_attachments(instruction.text), _RESULT.match(instruction.text)
    assert result
    pieces, start = [], result.end()
    for begin, end in sorted(filter(None, instruction.spans)):
        pieces.append(text[start:begin])
        start = end
    return [*pieces, text[start:]]


def _from_text(instruction: Instruction) -> str:
    """Its text, with the operands, targets and flags that it has now."""
    spans, block = instruction.spans, instruction.block
    places = sorted((span, index) for index, span in enumerate(spans) if span)
    operands = [spell(instruction.args[index]) for _, index in places]
    pieces = zip(text_around_operands(instruction), [*operands, ""], strict=True)
    text = "".join([piece + operand for piece, operand in pieces])
    if instruction is block.terminator:
        targets = iter(block.successors)
        return LABEL.sub(lambda old: f"label {next(targets).name}" if old[1] else old[0], text)
    return _with_flags(text, instruction) if instruction.op in OPERATIONS else text


def _with_flags(text: str, instruction: Instruction) -> str:
    """The text with only the flags that the instruction still has."""
    old = _OLD_FLAGS.match(text)
    assert old
    ranged = any(flag.startswith("range") for flag in instruction.flags)
    rest = text[old.end() :]
    switch = OPERATIONS[instruction.op].switch
    if switch and switch not in instruction.flags:
        rest = re.sub(r"(, i1 (?:noundef )?)true\)", r"\1false)", rest)
    return f"{old[1]}{spell_flags(instruction.flags)}{old[2] or ''}{old[3] if ranged else ''}{rest}"


def spell_flags(flags: frozenset[str]) -> str:
    if flags >= FAST_MATH:
        return "fast "
    implied = "nusw" if "inbounds" in flags else ""
    return "".join(f"{flag} " for flag in _FLAG_ORDER if flag in flags and flag != implied)


def spell_operation(value: Value, operands: list[str]) -> str:
    """The right-hand side of an instruction, given the spelling of its operands."""
    op, type_, flags = value.op, value.type.text, spell_flags(value.flags)
    typed = [f"{arg.type.text} {text}" for arg, text in zip(value.args, operands, strict=True)]
    if op == ops.GEP:
        return f"getelementptr {flags}{_source_type(value.imm)}, {', '.join(typed)}"
    operation = OPERATIONS[op]
    if operation.syntax == "cast":
        return f"{op} {flags}{typed[0]} to {type_}"
    if operation.syntax == "plain":
        return f"{op} {flags}{', '.join([typed[0], *operands[1:]])}"
    if operation.syntax == "compare":
        floating = value.args[0].type.kind is Kind.FLOAT
        opcode, predicate = ("fcmp", op[1:]) if floating else ("icmp", op)
        return f"{opcode} {flags}{predicate} {typed[0]}, {operands[1]}"
    if operation.syntax == "call":
        if operation.switch:
            typed.append(f"i1 {'true' if operation.switch in value.flags else 'false'}")
        types = [*(value.type.fields or [value.type]), *(arg.type for arg in value.args)]
        suffix = "".join(f".{_mangled(types[index])}" for index in operation.overloads)
        return f"call {flags}{type_} @llvm.{operation.intrinsic}{suffix}({', '.join(typed)})"
    return f"{op} {flags}{', '.join([*typed, *map(str, value.imm)])}"


def _source_type(scales: tuple[int, ...]) -> str:
    """A type whose indices count these numbers of bytes: each must divide the one before."""
    text = {1: "i8"}.get(scales[-1], f"[{scales[-1]} x i8]")
    for inner, outer in zip(scales[::-1], scales[-2::-1], strict=False):
        text = f"[{outer // inner} x {text}]"
    return text


def _mangled(type_: Type) -> str:
    lanes = f"{'nx' * type_.scalable}v{type_.lanes}" if type_.lanes else ""
    return f"{lanes}{'f' if type_.kind is Kind.FLOAT else 'i'}{type_.bits}"
