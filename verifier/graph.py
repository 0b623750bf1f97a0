"""The values of two functions as nodes of one DAG, in which equal expressions are one node."""

from collections.abc import Sequence

from eqcombine.frontend import ops
from eqcombine.frontend.attributes import Promises, promises
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.dag import ILL_DEFINED, Dag
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.semantics.operations import LOOSE, OPERATIONS
from eqcombine.frontend.types import I1, Kind, Type, integer, signed
from eqcombine.frontend.values import NO_FLAGS, POISON, Constant, Flags, Immediates, Symbol, Value
from eqcombine.verifier.defects import own_defects
from eqcombine.verifier.text import spelled_out, template

_DERIVING = (ops.GEP, ops.SELECT, ops.BITCAST)
"""The nodes that make a pointer from other pointers."""


def chooses(op: Opcode, flags: Flags) -> bool:
    """Whether two runs on the same operands may differ."""
    operation = OPERATIONS.get(op)
    return op == ops.FREEZE or bool(operation and operation.arithmetic) or bool(flags & LOOSE)


def promise_flags(stated: Promises, type_: Type, null_is_valid: bool = False) -> Flags:
    """The flags under which a node is poison unless it keeps these promises."""
    if type_.kind is Kind.OTHER:
        return NO_FLAGS
    ranges = sorted((low & type_.mask, high & type_.mask) for low, high in stated.ranges)
    # A union of ranges is all that lies outside each gap between them.
    flags = {f"range({low},{ranges[i - 1][1]})" for i, (low, _) in enumerate(ranges)}
    if stated.nonnull and not null_is_valid:
        flags.add("range(1,0)")
    if stated.alignment > 1:
        flags.add(f"align({stated.alignment})")
    if stated.never:
        flags.add(f"nofpclass({stated.never})")
    return frozenset(flags)


class Graph(Dag):
    """Beside the nodes of a query there is "opaque": some function of its operands and its text.

    A node that `chooses` has a number of its own in its `imm`, and so stands for one instruction.
    """

    def __init__(self, pointer_bits: int) -> None:
        super().__init__()
        self._offset = integer(pointer_bits)
        self.defects: list[Flags] = []
        """For each node, whether it may be undef and whether poison."""
        self.glue: set[int] = set()
        """Nodes that stand for no instruction, and so do not count towards any depth."""
        self.inputs: set[int] = set()
        """The variables that are arguments, or the results of effects."""
        self._texts: dict[str, int] = {}
        self.true, self.false = self.const(I1, 1), self.const(I1, 0)

    def add(
        self,
        op: Opcode,
        type_: Type,
        args: tuple[int, ...] = (),
        imm: Immediates = (),
        flags: Flags = NO_FLAGS,
        known: Known | None = None,
    ) -> int:
        index = super().add(op, type_, args, imm, flags, known)
        if index == len(self.defects):
            defects = flags if op == ops.VAR else own_defects(op, imm, flags)
            inherited = (self.defects[arg] for arg in args)
            self.defects.append(NO_FLAGS if op == ops.FREEZE else defects.union(*inherited))
        return index

    def number(self, text: str) -> int:
        """The number that stands for a text. It is negative, and so is no node's own."""
        return self._texts.setdefault(text, -1 - len(self._texts))

    def unknown(self, type_: Type, defects: Flags = NO_FLAGS) -> int:
        return self.variable(type_, len(self.nodes), flags=defects)

    def constant(self, value: Value, context: Context) -> int:
        """A `Constant` or a `Symbol`."""
        if isinstance(value, Constant):
            return self.add(ops.CONST, value.type, (), value.imm)
        assert isinstance(value, Symbol)
        if value.args:
            return self.operation(value, [self.constant(arg, context) for arg in value.args])
        defects = NO_FLAGS if promises(value, context).noundef else ILL_DEFINED
        return self.add(ops.VAR, value.type, (), (self.number(value.text),), defects)

    def instruction(self, value: Instruction, args: Sequence[int], context: Context) -> int:
        """A pure instruction, other than a phi."""
        if value.op == ops.OPAQUE:
            text = spelled_out(template(value), context).removeprefix("tail ")
            if text.startswith("freeze "):  # Each is a value of its own.
                text += str(len(self.nodes))
            return self.add(ops.OPAQUE, value.type, tuple(args), (self.number(text),))
        return self.operation(value, args)

    def operation(self, value: Value, args: Sequence[int]) -> int:
        op, flags = value.op, value.flags
        if op == ops.GEP and ("inbounds" in flags or "nusw" not in flags):
            return self._steps(value, args)
        if op == ops.SELECT and flags and value.type.kind is Kind.OTHER:
            return self.flagged(self.add(op, value.type, tuple(args)), flags)
        if OPERATIONS[op].commutes:
            args = sorted(args)
        imm = (len(self.nodes),) if chooses(op, flags) else value.imm
        return self.add(op, value.type, tuple(args), imm, flags)

    def _steps(self, gep: Value, args: Sequence[int]) -> int:
        """One index at a time, with constants in bytes, so that the GEP's type leaves no trace."""
        pointer, bits = args[0], self._offset.bits
        for index, scale in zip(args[1:], gep.imm, strict=True):
            node = self.nodes[index]
            if node.op == ops.CONST and node.imm[0] >= 0:
                step = signed(node.imm[0], node.type.bits) * scale
                if abs(step) < 1 << bits - 1 and scale and (step >= 0 or "nuw" not in gep.flags):
                    if not step:
                        continue
                    index, scale = self.const(self._offset, step), 1
            pointer = self.add(ops.GEP, gep.type, (pointer, index), (scale,), gep.flags)
        return pointer

    def flagged(self, value: int, flags: Flags) -> int:
        """The same value, under promises or fast-math flags."""
        type_ = self.nodes[value].type
        if not flags:
            return value
        if type_.kind is Kind.OTHER:
            for flag in sorted(flags):
                value = (self.altered if flag in LOOSE else self.guarded)(value, flag)
            return value
        imm = (len(self.nodes),) if chooses(ops.BITCAST, flags) else ()
        return self.joint(ops.BITCAST, type_, value, imm=imm, flags=flags)

    def altered(self, value: int, annotation: str) -> int:
        """The value under a flag or metadata that may do anything to it."""
        return self.add(ops.OPAQUE, self.nodes[value].type, (value,), (self.number(annotation),))

    def guarded(self, value: int, promise: str) -> int:
        """The value under a promise that is not modelled: itself, or poison by an unknown test."""
        type_ = self.nodes[value].type
        if type_.fields or not type_.cells:
            return self.altered(value, promise)
        kept = self.add(ops.OPAQUE, type_.with_element(I1), (value,), (self.number(promise),))
        poison = self.add(ops.CONST, type_, (), (POISON,) * len(type_.cells))
        return self.joint(ops.SELECT, type_, kept, value, poison)

    def joint(
        self, op: Opcode, type_: Type, *args: int, imm: Immediates = (), flags: Flags = NO_FLAGS
    ) -> int:
        """A node of glue."""
        index = self.add(op, type_, args, imm, flags)
        self.glue.add(index)
        return index

    def is_wiring(self, index: int) -> bool:
        """Whether a fact reaches through a node for free: glue, or logic that joins conditions."""
        node = self.nodes[index]
        return index in self.glue or (
            node.type is I1 and node.op in (ops.AND, ops.OR, ops.XOR, ops.SELECT)
        )

    def commutes(self, index: int) -> bool:
        operation = OPERATIONS.get(self.nodes[index].op)
        return bool(operation and operation.commutes)

    def is_choice(self, index: int) -> bool:
        return chooses(self.nodes[index].op, self.nodes[index].flags)

    def both(self, a: int, b: int) -> int:
        return self._logic(ops.AND, a, b, absorbing=self.false, neutral=self.true)

    def either(self, a: int, b: int) -> int:
        return self._logic(ops.OR, a, b, absorbing=self.true, neutral=self.false)

    def _logic(self, op: Opcode, a: int, b: int, absorbing: int, neutral: int) -> int:
        if absorbing in (a, b):
            return absorbing
        if neutral in (a, b):
            return b if a == neutral else a
        return self.joint(op, I1, a, b)

    def goes(self, terminator: Instruction, condition: int, ways: Sequence[bool]) -> int:
        """Whether a `br` or `switch` on this condition takes one of the ways that are marked."""
        if all(ways):
            return self.true
        if terminator.op == ops.BR:
            return condition if ways[0] else self.joint(ops.NOT, I1, condition)
        some = self.false
        for case, way in zip(terminator.cases, ways[1:], strict=True):
            if way != ways[0]:
                value = self.add(ops.CONST, case.type, (), case.imm)
                some = self.either(some, self.joint(ops.EQ, I1, condition, value))
        return self.joint(ops.NOT, I1, some) if ways[0] else some

    def bases(self, pointer: int) -> list[int]:
        """The nodes that a pointer is made from by GEPs and selects."""
        found = [pointer]
        for index in found:
            node = self.nodes[index]
            sources = node.args[1:] if node.op == ops.SELECT else node.args[:1]
            if node.op in _DERIVING:
                found += [each for each in sources if each not in found]
        return [each for each in found if self.nodes[each].op not in _DERIVING]
