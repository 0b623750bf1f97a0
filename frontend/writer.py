"""Writing a function back as text. What was not edited comes back as it went in."""

import re
from itertools import count

from eqcombine.frontend import ops
from eqcombine.frontend.constants import spell_cells
from eqcombine.frontend.ir import Function, Instruction, Local
from eqcombine.frontend.records import Records
from eqcombine.frontend.semantics.operations import FAST_MATH, OPERATIONS
from eqcombine.frontend.syntax import NAME
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import Constant, Symbol, Value

_FLAG_ORDER = (
    "inbounds", "nusw", "nuw", "nsw", "exact", "disjoint", "nneg", "samesign",
    "reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn",
)  # fmt: skip
_OLD_FLAGS = re.compile(
    rf"(  %{NAME} = (?:(?:no)?tail )?\w+ )(?:(?:fast|{'|'.join(_FLAG_ORDER)}) )*"
    r"(noundef )?(range\([^)]*\) )?"
)


def write_function(function: Function) -> str:
    name_new_instructions(function)
    lines, records = [function.header], Records(function, spell)
    for block in function.blocks:
        if block.label:
            lines.append(block.label)
        for instruction in block.instructions:
            if instruction.records:
                lines += map(records.updated, instruction.records)
            if not instruction.dead:
                lines.append(spell_instruction(instruction))
    return "\n".join([*lines, "}"])


def name_new_instructions(function: Function) -> None:
    """Give a name that nothing else has to each instruction that we made and that lacks one."""
    taken = {block.name for block in function.blocks}
    names = (f"%eq{number or ''}" for number in count())
    for instruction in function.instructions():
        if not instruction.name and not instruction.spans and instruction.pure:
            instruction.name = next(n for n in names if n not in function.locals and n not in taken)
            function.locals[instruction.name] = instruction


def spell(value: Value) -> str:
    """An operand, without its type."""
    if isinstance(value, Local):
        return value.name
    if isinstance(value, Constant):
        return spell_cells(value.type, value.imm)
    assert isinstance(value, Symbol)
    return value.text


def spell_instruction(instruction: Instruction) -> str:
    """One that we made has no spans, and only its metadata attachments as `text`."""
    text = instruction.text
    if not instruction.edited:
        return text
    if not instruction.spans:
        operands = [spell(arg) for arg in instruction.args]
        return f"  {instruction.name} = {spell_operation(instruction, operands)}{text}"
    parts, end = [], 0
    places = zip(instruction.spans, instruction.args, strict=True)
    for (start, stop), arg in sorted(((s, a) for s, a in places if s), key=lambda pair: pair[0]):
        parts += [text[end:start], spell(arg)]
        end = stop
    text = "".join(parts) + text[end:]
    modelled = instruction.op in OPERATIONS or instruction.op == ops.PHI
    return _with_flags(text, instruction) if modelled else text


def _with_flags(text: str, instruction: Instruction) -> str:
    """The text with only the flags that the instruction still has."""
    old = _OLD_FLAGS.match(text)
    assert old
    ranged = any(flag.startswith("range") for flag in instruction.flags)
    rest = text[old.end() :]
    switch = instruction.op != ops.PHI and OPERATIONS[instruction.op].switch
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
    if isinstance(value, Instruction) and op == ops.PHI:
        pairs = zip(operands, value.incoming, strict=True)
        return f"phi {flags}{type_} " + ", ".join(f"[ {v}, {block.name} ]" for v, block in pairs)
    if op == ops.GEP:
        return f"getelementptr {flags}{_source_type(value.imm)}, {', '.join(typed)}"
    operation = OPERATIONS[op]
    if operation.form == "cast":
        return f"{op} {flags}{typed[0]} to {type_}"
    if operation.form == "plain":
        return f"{op} {flags}{', '.join([typed[0], *operands[1:]])}"
    if operation.form == "compare":
        floating = value.args[0].type.kind is Kind.FLOAT
        opcode, predicate = ("fcmp", op[1:]) if floating else ("icmp", op)
        return f"{opcode} {flags}{predicate} {typed[0]}, {operands[1]}"
    if operation.form == "call":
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
