"""Reading one function from the text that LLVM prints."""

import re
from collections.abc import Callable
from functools import cache
from sys import intern

from eqcombine.frontend import ops, types
from eqcombine.frontend.context import Context, gep_flags
from eqcombine.frontend.ir import Block, CallSite, Function, Instruction, Local
from eqcombine.frontend.layout import UnsizedError
from eqcombine.frontend.libcalls import library_operation
from eqcombine.frontend.metadata import read_metadata, without_attachments
from eqcombine.frontend.module import function_symbol
from eqcombine.frontend.operands import OperandReader, Operands, end_of, last_local
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.operations import FAST_MATH, INTRINSICS, OPERATIONS, models
from eqcombine.frontend.syntax import LABEL, NAME, Span, closing, items
from eqcombine.frontend.types import Type
from eqcombine.frontend.values import Constant, Value
from eqcombine.frontend.writer import implicit_entry

_LINE = re.compile(r"\n(?!     |    [^#]|  \])")
_HEAD = re.compile(
    rf"  (?:(%{NAME}) = )?(?:(?:tail|musttail|notail) )?(\w+) ?"
    r"((?:(?:n[su]w|exact|disjoint|nneg|samesign|inbounds|nusw|volatile|atomic|weak"
    r"|fast|nnan|ninf|nsz|arcp|contract|afn|reassoc) )*)"
)
_BLOCK = re.compile(rf"{NAME}(?=:)")
_ALIGN = re.compile(r'(?:[^",]++|"[^"]*"|,)*?, align (\d+)')
_AFTER_CALL = re.compile(r"(?: #\d+)?")
_CALLEE = re.compile(rf'(?:[^"@% ]++|"[^"]*"|[@% ])*?(?:([@%]{NAME})\(| asm | \((?=ptr @|i\d+ \d))')
_INDICES = re.compile(r"(?:, \d+)+")
_INCOMING = re.compile(rf"\[ (.*), (%{NAME}) \]", re.DOTALL)
_CASE = re.compile(r"^    i\d+ (\S+), label ", re.MULTILINE)
_RESULT_PREFIX = re.compile(r"(?:noundef )?(?:range\(i\d+ (-?\d+), (-?\d+)\) )?")
_INTRINSIC = re.compile(r"@llvm\.(.+?)(?:\.(?:nxv\d+|v\d+)?[if]\d+)+")
_NEVER_POISON = {" ", " noundef "}
"""The attributes of an argument that cannot make it poison."""
_PURE_OPCODES = {ops.INTTOPTR, ops.ADDRSPACECAST, ops.PTRTOADDR}


def read_function(text: str, context: Context) -> Function:
    """Parse a definition from `Module.functions`."""
    return _Reader(text, context).function


class _Reader:
    def __init__(self, text: str, context: Context) -> None:
        header, *lines, _ = _LINE.split(text)
        name, parenthesis = function_symbol(header)
        self.context = context
        self.function = function = Function(context, name, header)
        self.locals = function.locals
        self.operands = OperandReader(context, self.locals)
        self.blocks: dict[str, Block] = {}
        attributes = function.attributes
        self.null_is_valid = " null_pointer_is_valid " in attributes
        self._read_arguments(header, parenthesis)
        for instruction, head in self._declare(lines):
            instruction.op = Opcode(intern(head[2]))
            read = _READERS.get(head[2], _Reader._opaque)
            args, instruction.spans = read(self, instruction, head)
            instruction.attach(args)
        for block in function.blocks:
            self._link(block)

    def _read_arguments(self, header: str, parenthesis: int) -> None:
        for start, end in items(header, parenthesis + 1, closing(header, parenthesis)):
            if name := last_local(header, start, end):
                argument = self.locals[name[0]] = Local(ops.ARGUMENT, name[0], header[start:end])
                argument.type = self.context.type_at(header, start)[0]
                self.function.arguments.append(argument)

    def _declare(self, lines: list[str]) -> list[tuple[Instruction, re.Match[str]]]:
        """Make the blocks and instructions, so that operands can refer forwards."""
        block, heads = Block(implicit_entry(self.function)), []
        records: list[str] = []
        for line in lines:
            if head := _HEAD.match(line):
                instruction = Instruction(head[1] or "", line, block)
                if head[1]:
                    self.locals[head[1]] = instruction
                if ", !" in line:
                    instruction.metadata = read_metadata(line)
                if records:
                    instruction.records, records = tuple(records), []
                if not block.instructions:
                    self.blocks[block.name] = block
                instruction.position = float(len(block.instructions))
                block.instructions.append(instruction)
                heads.append((instruction, head))
            elif line.startswith("    #"):
                records.append(line)
            elif label := _BLOCK.match(line):
                block = Block(f"%{label[0]}")
        self.function.blocks = list(self.blocks.values())
        self.function.labels = set(self.blocks)
        return heads

    def _link(self, block: Block) -> None:
        block.terminator = block.instructions[-1]
        block.link([self.blocks[name] for name in LABEL.findall(block.terminator.text) if name])

    def _model(
        self, new: Instruction, op: Opcode, type_: Type, words: str, operands: Operands
    ) -> Operands:
        """Mark an instruction as pure, and give it its opcode if its types are modelled."""
        new.type, new.pure, new.op = type_, True, ops.OPAQUE
        types_ = tuple([arg.type for arg in operands[0]])
        if "fpmath" not in new.metadata and models(op, type_, types_, self.function.ieee):
            new.op, new.flags = Opcode(intern(op)), _flags(words)
        return operands

    def _opaque(self, new: Instruction, head: re.Match[str]) -> Operands:
        return self.operands.mentioned(new.text, head.end())

    def _arithmetic(self, new: Instruction, head: re.Match[str]) -> Operands:
        operands = self.operands.same_typed(new.text, head.end())
        return self._model(new, new.op, operands[0][0].type, head[3], operands)

    def _compare(self, new: Instruction, head: re.Match[str]) -> Operands:
        space = new.text.index(" ", head.end())
        op = Opcode("f" * (head[2] == "fcmp") + new.text[head.end() : space])
        operands = self.operands.same_typed(new.text, space + 1)
        return self._model(new, op, operands[0][0].type.with_element(types.I1), head[3], operands)

    def _cast(self, new: Instruction, head: re.Match[str]) -> Operands:
        to = new.text.rindex(" to ")
        operands = self.operands.typed(new.text[:to], head.end())
        return self._model(
            new, new.op, self.context.type_at(new.text, to + 4)[0], head[3], operands
        )

    def _move(self, new: Instruction, head: re.Match[str]) -> Operands:
        """A select, or an instruction that moves the lanes of vectors."""
        op = new.op
        args, spans = self.operands.typed(new.text, head.end())
        type_ = args[op == ops.SELECT].type
        if op == ops.EXTRACTELEMENT:
            type_ = type_.element
        elif op == ops.SHUFFLEVECTOR:
            type_ = args[2].type.with_element(type_.element)
            if not isinstance(args[2], Constant):
                op = ops.OPAQUE
        return self._model(new, op, type_, head[3], (args, spans))

    def _member(self, new: Instruction, head: re.Match[str]) -> Operands:
        count = 1 + (head[2] == ops.INSERTVALUE)
        operands = self.operands.typed(new.text, head.end(), count)
        indices = _INDICES.match(new.text, end_of(operands[1]))
        assert indices
        new.imm = tuple(map(int, indices[0].split(", ")[1:]))
        type_ = operands[0][0].type
        for index in new.imm if count == 1 else ():
            type_ = type_.member(index)[0]
        return self._model(new, new.op, type_, "", operands)

    def _gep(self, new: Instruction, head: re.Match[str]) -> Operands:
        source, end = self.context.type_at(new.text, head.end())
        args, spans = self.operands.typed(new.text, end + 2)
        type_ = args[0].type
        for index in args[1:]:
            type_ = index.type.with_element(type_.element) if index.type.lanes else type_
        if type_.lanes or (self.null_is_valid and "inbounds" in head[3]):
            return self._model(new, ops.OPAQUE, type_, "", (args, spans))
        try:
            steps, new.imm = self.context.steps(source, args[1:])
        except UnsizedError:
            return self._model(new, ops.OPAQUE, type_, "", (args, spans))
        self._model(new, ops.GEP, type_, head[3], (args, spans))
        if new.op == ops.OPAQUE:
            return args, spans
        steps.insert(0, args[0])
        return steps, [
            None if isinstance(a, Constant) else s for a, s in zip(args, spans, strict=True)
        ]

    def _phi(self, new: Instruction, head: re.Match[str]) -> Operands:
        new.type, end = self.context.type_at(new.text, head.end())
        new.pure, new.flags = True, _flags(head[3])
        new.incoming = incoming = list[Block]()
        args: list[Value] = []
        spans: list[Span | None] = []
        for span in items(new.text, end + 1, len(new.text)):
            if match := _INCOMING.fullmatch(new.text, *span):
                args.append(self.operands.value(new.type, match[1]))
                spans.append(match.span(1))
                incoming.append(self.blocks[match[2]])
        return args, spans

    def _access(self, new: Instruction, head: re.Match[str]) -> Operands:
        """A load or a store. One that is volatile or atomic has that as a flag."""
        new.flags = _flags(head[3])
        start, count = head.end(), 2
        if head[2] == ops.LOAD:
            new.type, end = self.context.type_at(new.text, start)
            start, count = end + 2, 1
        new.align = _alignment(new.text)
        if "atomic" in new.flags:
            return self.operands.mentioned(new.text, start)
        return self.operands.typed(new.text, start, count)

    def _alloca(self, new: Instruction, head: re.Match[str]) -> Operands:
        new.align, body = _alignment(new.text), without_attachments(new.text)
        if not body.startswith(("inalloca ", "swifterror "), head.end()):
            allocated, end = self.context.type_at(body, head.end())
            new.allocated = allocated if body[end:] == f", align {new.align}" else None
        return self._opaque(new, head)

    def _leave(self, new: Instruction, head: re.Match[str]) -> Operands:
        """A terminator with at most one operand."""
        text = new.text
        if text.startswith(("label ", "void"), head.end()):
            return [], []
        operands = self.operands.typed(text, head.end(), 1)
        if head[2] == ops.SWITCH:
            type_ = operands[0][0].type
            new.cases = tuple(self.context.constant(type_, case) for case in _CASE.findall(text))
        return operands

    def _call(self, new: Instruction, head: re.Match[str]) -> Operands:
        """The operands are the arguments, then any in bundles, then an indirect callee."""
        text = new.text
        tail = text[head.end(1) + 3 if head[1] else 2 : head.start(2)].strip()
        callee = _CALLEE.match(text, head.end())
        end = closing(text, callee.end(1)) if callee and callee[1] else 0
        arguments = self.operands.arguments(text, callee.end(), end) if callee and end else None
        has_bundles = ' [ "' in text[end:]
        if callee is None or arguments is None:
            new.call = CallSite(tail, attributes=text, has_bundles=has_bundles)
            return self._opaque(new, head)
        args, spans, parameters = arguments
        group = _AFTER_CALL.match(text, end + 1)
        assert group
        result = text[head.end(2) : callee.start(1)]
        is_complete = not has_bundles and None not in spans
        new.call = CallSite(tail, result, parameters, group[0], has_bundles, is_complete)
        if has_bundles:
            bundled, bundle_spans = self.operands.mentioned(text, end)
            args, spans = args + bundled, spans + bundle_spans
        if callee[1][0] == "%":
            return [*args, self.locals[callee[1]]], [*spans, callee.span(1)]
        new.callee = callee[1]
        plain = new.op == ops.CALL and not has_bundles and tail != "musttail"
        if plain and new.callee.startswith("@llvm."):
            return self._intrinsic(new, head, callee, (args, spans))
        if plain and (op := library_operation(new, args, self.function)):
            new.callee = ""
            return self._model(new, op, args[0].type, head[3], (args, spans))
        return args, spans

    def _intrinsic(
        self, new: Instruction, head: re.Match[str], callee: re.Match[str], operands: Operands
    ) -> Operands:
        """A call that only computes becomes an operation of the table, or else "opaque"."""
        declared = self.context.attributes(self.context.definitions.get(callee[1], ""))
        name = _INTRINSIC.fullmatch(callee[1])
        operation = INTRINSICS.get(name[1]) if name else None
        is_ours = (
            operation and callee[1] not in self.context.definitions
        )  # It is yet to be declared.
        if not (is_ours or (" speculatable " in declared and " memory(none) " in declared)):
            return operands
        if " convergent " in declared or " presplitcoroutine " in self.function.attributes:
            return operands
        new.op, new.pure = ops.OPAQUE, True
        prefix = _RESULT_PREFIX.match(new.text, head.end())
        if not (operation and prefix) or " strictfp " in self.context.attributes(
            new.call.attributes
        ):
            return operands
        type_, end = self.context.type_at(new.text, prefix.end())
        args, spans = operands
        if (
            "range" in new.metadata
            or end + 1 != callee.start(1)
            or not {*new.call.parameters} <= _NEVER_POISON
        ):
            return operands
        words = head[3]
        if operation.switch:
            words += f"{operation.switch} " * args[1].imm[0]
            args, spans = args[:1], spans[:1]
        self._model(new, operation.name, type_, words, (args, spans))
        if new.op == ops.OPAQUE:
            return operands
        new.callee = ""
        if prefix[1]:
            new.flags |= {f"range({prefix[1]},{prefix[2]})"}
        return args, spans


@cache
def _flags(words: str) -> frozenset[str]:
    return FAST_MATH if words == "fast " else gep_flags(words)


def _alignment(text: str) -> int:
    stated = _ALIGN.match(text)
    assert stated
    return int(stated[1])


_Read = Callable[[_Reader, Instruction, re.Match[str]], Operands]
_SYNTAXES: dict[str, _Read] = {"plain": _Reader._arithmetic, "cast": _Reader._cast}
_READERS: dict[str, _Read] = {
    **{
        name: _SYNTAXES[each.syntax]
        for name, each in OPERATIONS.items()
        if each.syntax in _SYNTAXES
    },
    **dict.fromkeys(_PURE_OPCODES, _Reader._cast),
    **dict.fromkeys(["icmp", "fcmp"], _Reader._compare),
    **dict.fromkeys(
        [ops.SELECT, ops.EXTRACTELEMENT, ops.INSERTELEMENT, ops.SHUFFLEVECTOR], _Reader._move
    ),
    **dict.fromkeys([ops.EXTRACTVALUE, ops.INSERTVALUE], _Reader._member),
    **dict.fromkeys([ops.LOAD, ops.STORE], _Reader._access),
    **dict.fromkeys([ops.BR, ops.SWITCH, ops.RET, ops.RESUME], _Reader._leave),
    **dict.fromkeys([ops.CALL, ops.INVOKE], _Reader._call),
    "getelementptr": _Reader._gep,
    ops.ALLOCA: _Reader._alloca,
    ops.PHI: _Reader._phi,
}
