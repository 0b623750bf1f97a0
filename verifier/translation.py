"""Turning constants and pure instructions into nodes, with what their attributes promise."""

import re

from eqcombine.frontend import ops
from eqcombine.frontend.attributes import Promises, metadata_promises, operand_promises, promises
from eqcombine.frontend.ir import Function, Instruction
from eqcombine.frontend.semantics.dag import ILL_DEFINED
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import NO_FLAGS, Constant, Symbol, Value
from eqcombine.verifier.attributes import null_is_valid
from eqcombine.verifier.graph import Graph
from eqcombine.verifier.text import spelled_out, template
from eqcombine.verifier.understood import HARMLESS, PRECONDITIONS, PROMISES

_DIVIDES = re.compile(r" = [su](div|rem) ")
_DEFINED = Promises(noundef=True)
_DEMANDED = {ops.LOAD: 0, ops.STORE: 1, ops.BR: 0, ops.SWITCH: 0}
"""The operand that must be neither undef nor poison."""


class Translation:
    """The nodes for the values of one function."""

    def __init__(self, function: Function, graph: Graph) -> None:
        self.function, self.context, self._graph = function, function.context, graph
        self.nodes: dict[Value, int] = {}
        self.null_is_valid = null_is_valid(function)

    def node(self, value: Value) -> int:
        if value not in self.nodes:
            self.nodes[value] = self._constant(value)
        return self.nodes[value]

    def _constant(self, value: Value) -> int:
        if isinstance(value, Constant):
            return self._graph.add(ops.CONST, value.type, (), value.imm)
        assert isinstance(value, Symbol)
        if value.args:
            return self._operation(value, [self.node(arg) for arg in value.args])
        return self.symbol(value)

    def symbol(self, symbol: Symbol) -> int:
        may_be = NO_FLAGS if promises(symbol, self.context).noundef else ILL_DEFINED
        return self._graph.variable(symbol.type, self._graph.number(symbol.text), flags=may_be)

    def _operation(self, value: Value, args: list[int]) -> int:
        return self._graph.apply(value.op, value.type, *args, imm=value.imm, flags=value.flags)

    def compute(self, pure: Instruction, args: list[int]) -> int:
        """The node for a pure instruction other than a phi."""
        node = self._opaque(pure, args) if pure.op == ops.OPAQUE else self._operation(pure, args)
        if pure.metadata.keys() <= HARMLESS:
            return node
        return self.promised(self.annotated(pure, node), metadata_promises(pure, self.context))

    def _opaque(self, pure: Instruction, args: list[int]) -> int:
        text = spelled_out(template(pure), self.context).removeprefix("tail ")
        is_address = text.startswith("inttoptr ") and self._graph.type(args[0]) is self._graph.word
        if is_address and pure.type.text == "ptr" and self.models_promises(pure.type):
            return self._graph.add(ops.INTTOPTR, pure.type, tuple(args))
        if text.startswith("freeze "):  # Each is a value of its own.
            text += str(len(self._graph.nodes))
        if pure.callee.startswith("@llvm.fmuladd.") and len(set(pure.call.parameters)) == 1:
            self._graph.commuting.add((self._graph.number(text),))
        return self._graph.opaque(text, pure.type, *args)

    def models_promises(self, type_: Type) -> bool:
        """Whether `promised` leaves out nothing for a value of this type."""
        may_be_null = self.null_is_valid and type_.kind is Kind.POINTER
        return type_.kind is not Kind.OTHER and not may_be_null

    def promised(self, node: int, stated: Promises) -> int:
        """The value, or poison where it breaks a promise."""
        type_ = self._graph.type(node)
        if type_.kind is Kind.OTHER:
            is_aligned = stated.alignment > 1
            return self._graph.guarded(node, f"align {stated.alignment}") if is_aligned else node
        ranges = sorted((low & type_.mask, high & type_.mask) for low, high in stated.ranges)
        # A union of ranges is all that lies outside each gap between them.
        flags = {f"range({low},{ranges[i - 1][1]})" for i, (low, _) in enumerate(ranges)}
        if stated.nonnull and not self.null_is_valid:
            flags.add("range(1,0)")
        if stated.alignment > 1:
            flags.add(f"align({stated.alignment})")
        if stated.never:
            flags.add(f"nofpclass({stated.never})")
        return self._graph.flagged(node, frozenset(flags))

    def annotated(self, instruction: Instruction, node: int) -> int:
        """The node under all the metadata that may bear on it and that `promised` leaves out."""
        for kind, metadata in instruction.metadata.items():
            is_modelled = kind != "nofpclass" and self.models_promises(instruction.type)
            if kind in HARMLESS or kind in PRECONDITIONS or (kind in PROMISES and is_modelled):
                continue
            text = f"!{kind} {spelled_out(metadata, self.context)}"
            if kind in PROMISES:
                node = self._graph.guarded(node, text)
            else:
                node = self._graph.opaque(text, self._graph.type(node), node)
        return node

    def of_result(self, value: Value) -> Promises:
        """What the value's own instruction promises of it."""
        if not (isinstance(value, Instruction) and value.pure):
            return promises(value, self.context)
        return Promises(" noundef " in value.call.result or "noundef" in value.metadata)

    def of_operand(self, user: Instruction, index: int) -> Promises:
        """What an instruction promises of an operand."""
        if user.callee == "@llvm.assume" and not index:
            return _DEFINED
        if user.op in (ops.CALL, ops.INVOKE, ops.RET):
            return operand_promises(user, index, self.function.header, self.context)
        if user.pure:
            return Promises(" noundef " in "".join(user.call.parameters[index : index + 1]))
        is_plain = "atomic" not in user.flags
        return _DEFINED if is_plain and _DEMANDED.get(user.op) == index else Promises()

    def division_is_safe(self, op: ops.Opcode, dividend: int, divisor: int) -> list[int]:
        """Conditions that must be well defined and true."""
        graph, type_ = self._graph, self._graph.type(divisor)
        conditions = [graph.compare(ops.NE, divisor, graph.const(type_, 0))]
        if op in (ops.SDIV, ops.SREM):
            negates = graph.compare(ops.EQ, divisor, graph.const(type_, -1))
            fits = graph.compare(ops.NE, dividend, graph.const(type_, 1 << type_.bits - 1))
            conditions.append(graph.select(negates, fits, graph.const(graph.type(fits), 1)))
        return [graph.all_lanes(each) for each in conditions]


def is_division(pure: Instruction) -> bool:
    if pure.op == ops.OPAQUE:
        return bool(_DIVIDES.search(pure.text))
    return pure.op in OPERATIONS and OPERATIONS[pure.op].trap is not None
