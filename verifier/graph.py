"""The values of two functions as rows of one DAG, in which equal expressions are one row."""

from collections.abc import Sequence
from typing import Any

from eqcombine.frontend.attributes import Promises, promises
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.dag import ILL_DEFINED, Dag
from eqcombine.frontend.semantics.operations import LOOSE, OPERATIONS
from eqcombine.frontend.types import I1, Kind, Type, integer, signed
from eqcombine.frontend.values import NO_FLAGS, POISON, Constant, Flags, Symbol, Value
from eqcombine.verifier.defects import own_defects
from eqcombine.verifier.text import spelled_out, template

_DERIVING = ("gep", "select", "bitcast")
"""The rows that make a pointer from other pointers."""


def chooses(op: str, flags: Flags) -> bool:
    """Whether two runs on the same operands may differ."""
    operation = OPERATIONS.get(op)
    return op == "freeze" or bool(operation and operation.arithmetic) or bool(flags & LOOSE)


def promise_flags(stated: Promises, type_: Type, null_is_valid: bool = False) -> Flags:
    """The flags under which a row is poison unless it keeps these promises."""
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
    """Beside the rows of a claim there is "opaque": some function of its operands and its text.

    A row that `chooses` has a number of its own as its `imm`, and so stands for one instruction.
    """

    def __init__(self, pointer_bits: int) -> None:
        super().__init__()
        self._offset = integer(pointer_bits)
        self.defects: list[Flags] = []
        """For each row, whether it may be undef and whether poison."""
        self.glue: set[int] = set()
        """Rows that stand for no instruction, and so do not count towards any depth."""
        self.inputs: set[int] = set()
        """The variables that are arguments, or the results of effects."""
        self.true, self.false = self.const(I1, 1), self.const(I1, 0)

    def add(
        self,
        op: str,
        type_: Type,
        args: tuple[int, ...] = (),
        imm: Any = None,
        flags: Flags = NO_FLAGS,
    ) -> int:
        index = super().add(op, type_, args, imm, flags)
        if index == len(self.defects):
            defects = flags if op == "var" else own_defects(op, imm, flags)
            inherited = (self.defects[arg] for arg in args)
            self.defects.append(NO_FLAGS if op == "freeze" else defects.union(*inherited))
        return index

    def unknown(self, type_: Type, defects: Flags = NO_FLAGS) -> int:
        return self.add("var", type_, (), (len(self.rows), None), defects)

    def constant(self, value: Value, context: Context) -> int:
        """A `Constant` or a `Symbol`."""
        if isinstance(value, Constant):
            return self.add("const", value.type, (), value.imm)
        assert isinstance(value, Symbol)
        if value.args:
            return self.operation(value, [self.constant(arg, context) for arg in value.args])
        defects = NO_FLAGS if promises(value, context).noundef else ILL_DEFINED
        return self.add("var", value.type, (), (value.text, None), defects)

    def instruction(self, value: Instruction, args: Sequence[int], context: Context) -> int:
        """A pure instruction, other than a phi."""
        if value.op == "opaque":
            text = spelled_out(template(value), context).removeprefix("tail ")
            if text.startswith("freeze "):  # Each is a value of its own.
                text += str(len(self.rows))
            return self.add("opaque", value.type, tuple(args), text)
        return self.operation(value, args)

    def operation(self, value: Value, args: Sequence[int]) -> int:
        op, flags = value.op, value.flags
        if op == "gep" and ("inbounds" in flags or "nusw" not in flags):
            return self._steps(value, args)
        if op == "select" and flags and value.type.kind is Kind.OTHER:
            return self.flagged(self.add(op, value.type, tuple(args)), flags)
        if OPERATIONS[op].commutes:
            args = sorted(args)
        imm = len(self.rows) if chooses(op, flags) else value.imm
        return self.add(op, value.type, tuple(args), imm, flags)

    def _steps(self, gep: Value, args: Sequence[int]) -> int:
        """One index at a time, with constants in bytes, so that the GEP's type leaves no trace."""
        pointer, bits = args[0], self._offset.bits
        for index, scale in zip(args[1:], gep.imm, strict=True):
            row = self.rows[index]
            if row.op == "const" and row.imm[0] >= 0:
                step = signed(row.imm[0], row.type.bits) * scale
                if abs(step) < 1 << bits - 1 and scale and (step >= 0 or "nuw" not in gep.flags):
                    if not step:
                        continue
                    index, scale = self.const(self._offset, step), 1
            pointer = self.add("gep", gep.type, (pointer, index), (scale,), gep.flags)
        return pointer

    def flagged(self, value: int, flags: Flags) -> int:
        """The same value, under promises or fast-math flags."""
        type_ = self.rows[value].type
        if not flags:
            return value
        if type_.kind is Kind.OTHER:
            for flag in sorted(flags):
                value = (self.altered if flag in LOOSE else self.guarded)(value, flag)
            return value
        imm = len(self.rows) if chooses("bitcast", flags) else None
        return self.joint("bitcast", type_, value, imm=imm, flags=flags)

    def altered(self, value: int, annotation: str) -> int:
        """The value under a flag or metadata that may do anything to it."""
        return self.add("opaque", self.rows[value].type, (value,), annotation)

    def guarded(self, value: int, promise: str) -> int:
        """The value under a promise that is not modelled: itself, or poison by an unknown test."""
        type_ = self.rows[value].type
        if type_.fields or not type_.cells:
            return self.altered(value, promise)
        kept = self.add("opaque", type_.with_element(I1), (value,), promise)
        poison = self.add("const", type_, (), (POISON,) * len(type_.cells))
        return self.joint("select", type_, kept, value, poison)

    def joint(
        self, op: str, type_: Type, *args: int, imm: Any = None, flags: Flags = NO_FLAGS
    ) -> int:
        """A row of glue."""
        index = self.add(op, type_, args, imm, flags)
        self.glue.add(index)
        return index

    def is_wiring(self, index: int) -> bool:
        """Whether a fact reaches through a row for free: glue, or logic that joins conditions."""
        row = self.rows[index]
        return index in self.glue or (row.type is I1 and row.op in ("and", "or", "xor", "select"))

    def commutes(self, index: int) -> bool:
        operation = OPERATIONS.get(self.rows[index].op)
        return bool(operation and operation.commutes)

    def is_choice(self, index: int) -> bool:
        return chooses(self.rows[index].op, self.rows[index].flags)

    def both(self, a: int, b: int) -> int:
        return self._logic("and", a, b, absorbing=self.false, neutral=self.true)

    def either(self, a: int, b: int) -> int:
        return self._logic("or", a, b, absorbing=self.true, neutral=self.false)

    def _logic(self, op: str, a: int, b: int, absorbing: int, neutral: int) -> int:
        if absorbing in (a, b):
            return absorbing
        if neutral in (a, b):
            return b if a == neutral else a
        return self.joint(op, I1, a, b)

    def goes(self, terminator: Instruction, condition: int, ways: Sequence[bool]) -> int:
        """Whether a `br` or `switch` on this condition takes one of the ways that are marked."""
        if all(ways):
            return self.true
        if terminator.op == "br":
            return condition if ways[0] else self.joint("not", I1, condition)
        some = self.false
        for case, way in zip(terminator.imm, ways[1:], strict=True):
            if way != ways[0]:
                value = self.add("const", case.type, (), case.imm)
                some = self.either(some, self.joint("eq", I1, condition, value))
        return self.joint("not", I1, some) if ways[0] else some

    def bases(self, pointer: int) -> list[int]:
        """The rows that a pointer is made from by GEPs and selects."""
        found = [pointer]
        for index in found:
            row = self.rows[index]
            sources = row.args[1:] if row.op == "select" else row.args[:1]
            if row.op in _DERIVING:
                found += [each for each in sources if each not in found]
        return [each for each in found if self.rows[each].op not in _DERIVING]
