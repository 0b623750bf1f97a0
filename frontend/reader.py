"""Reading one function from the text that LLVM prints."""

import re
from collections.abc import Callable
from functools import cache
from sys import intern

from eqcombine.frontend import ops, types
from eqcombine.frontend.context import Context, gep_flags
from eqcombine.frontend.ir import Block, Function, Instruction, Local
from eqcombine.frontend.layout import UnsizedError
from eqcombine.frontend.module import function_symbol
from eqcombine.frontend.operands import OperandReader, Operands, end_of, last_local
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.operations import FAST_MATH, INTRINSICS, OPERATIONS, models
from eqcombine.frontend.syntax import NAME, Span, closing, items
from eqcombine.frontend.types import Type
from eqcombine.frontend.values import Constant, Value

_LINE = re.compile(r"\n(?!     |    [^#]|  \])")
_HEAD = re.compile(
    rf"  (?:(%{NAME}) = )?(?:(?:tail|musttail|notail) )?(\w+) ?"
    r"((?:(?:n[su]w|exact|disjoint|nneg|samesign|inbounds|nusw|volatile|atomic|weak"
    r"|fast|nnan|ninf|nsz|arcp|contract|afn|reassoc) )*)"
)
_LABEL = re.compile(rf"{NAME}(?=:)")
_TARGET = re.compile(rf'"[^"]*"|label (%{NAME})')
_CALLEE = re.compile(rf'(?:[^"@% ]++|"[^"]*"|[@% ])*?(?:([@%]{NAME})\(| asm | \((?=ptr @|i\d+ \d))')
_INDICES = re.compile(r"(?:, \d+)+")
_INCOMING = re.compile(rf"\[ (.*), (%{NAME}) \]", re.DOTALL)
_CASE = re.compile(r"^    i\d+ (\S+), label ", re.MULTILINE)
_RESULT_PREFIX = re.compile(r"(?:noundef )?(?:range\(i\d+ (-?\d+), (-?\d+)\) )?")
_INTRINSIC = re.compile(r"@llvm\.(.+?)(?:\.(?:nxv\d+|v\d+)?[if]\d+)+")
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
        entry = f"%{sum(each.name[1:].isdigit() for each in self.function.arguments)}"
        block, heads = Block(entry, ""), []
        records: list[str] = []
        for line in lines:
            if head := _HEAD.match(line):
                instruction = Instruction(head[1] or "", line, block)
                if head[1]:
                    self.locals[head[1]] = instruction
                if records:
                    instruction.records, records = tuple(records), []
                if not block.instructions:
                    self.blocks[block.name] = block
                instruction.position = len(block.instructions)
                block.instructions.append(instruction)
                heads.append((instruction, head))
            elif line.startswith("    #"):
                records.append(line)
            elif label := _LABEL.match(line):
                block = Block(f"%{label[0]}", f"{label[0]}:")
        self.function.blocks = list(self.blocks.values())
        return heads

    def _link(self, block: Block) -> None:
        block.terminator = block.instructions[-1]
        for name in _TARGET.findall(block.terminator.text):
            if name:
                block.edges.setdefault(self.blocks[name], []).append(len(block.successors))
                block.successors.append(self.blocks[name])
                self.blocks[name].predecessors.append(block)

    def _model(
        self, new: Instruction, op: Opcode, type_: Type, words: str, operands: Operands
    ) -> Operands:
        """Mark an instruction as pure, and give it its opcode if its types are modelled."""
        new.type, new.pure, new.op = type_, True, ops.OPAQUE
        types_ = tuple([arg.type for arg in operands[0]])
        if "!fpmath" not in new.text and models(op, type_, types_, self.function.ieee):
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
        if "atomic" in new.flags:
            return self.operands.mentioned(new.text, start)
        return self.operands.typed(new.text, start, count)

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
        callee = _CALLEE.match(text, head.end())
        if callee is None or not callee[1]:
            return self._opaque(new, head)
        end = closing(text, callee.end(1))
        arguments = self.operands.arguments(text, callee.end(), end)
        if arguments is None:
            return self._opaque(new, head)
        bundled, bundle_spans = self.operands.mentioned(text, end)
        operands = arguments[0] + bundled, arguments[1] + bundle_spans
        if callee[1][0] == "%":
            return [*operands[0], self.locals[callee[1]]], [*operands[1], callee.span(1)]
        new.callee = callee[1]
        plain = head[2] == ops.CALL and ' [ "' not in text[end:] and "musttail" not in head[0]
        if plain and callee[1].startswith("@llvm."):
            return self._intrinsic(new, head, callee, operands)
        return operands

    def _intrinsic(
        self, new: Instruction, head: re.Match[str], callee: re.Match[str], operands: Operands
    ) -> Operands:
        """A call that only computes becomes an operation of the table, or else "opaque"."""
        declared = self.context.attributes(self.context.definitions.get(callee[1], ""))
        if " speculatable " not in declared or " memory(none) " not in declared:
            return operands
        if " convergent " in declared or " presplitcoroutine " in self.function.attributes:
            return operands
        new.op, new.pure = ops.OPAQUE, True
        name = _INTRINSIC.fullmatch(callee[1])
        operation = INTRINSICS.get(name[1]) if name else None
        prefix = _RESULT_PREFIX.match(new.text, head.end())
        if not (operation and prefix) or " strictfp " in self.context.attributes(new.text):
            return operands
        type_, end = self.context.type_at(new.text, prefix.end())
        args, spans = operands
        if (
            ", !range " in new.text
            or end + 1 != callee.start(1)
            or not _are_bare(new.text, callee.end(), operands)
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


def _are_bare(text: str, start: int, arguments: Operands) -> bool:
    """Whether no argument has an attribute that could make it poison."""
    for arg, span in zip(*arguments, strict=True):
        assert span
        if text[start + len(arg.type.text) : span[0]] not in (" ", " noundef "):
            return False
        start = span[1] + 2
    return True


_Read = Callable[[_Reader, Instruction, re.Match[str]], Operands]
_FORMS: dict[str, _Read] = {"plain": _Reader._arithmetic, "cast": _Reader._cast}
_READERS: dict[str, _Read] = {
    **{name: _FORMS[each.form] for name, each in OPERATIONS.items() if each.form in _FORMS},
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
    ops.PHI: _Reader._phi,
}
