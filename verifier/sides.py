"""What every reading of a function as nodes has in common: the old, the new, and a single run."""

import re

from eqcombine.frontend import ops
from eqcombine.frontend.attributes import (
    Promises,
    metadata_promises,
    operand_promises,
    promises,
)
from eqcombine.frontend.ir import Block, Function, Instruction
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import Value
from eqcombine.verifier.graph import Graph, promise_flags
from eqcombine.verifier.text import spelled_out
from eqcombine.verifier.understood import HARMLESS, PRECONDITIONS, PROMISES

_DIVIDES = re.compile(r" = [su](div|rem) ")
_DEFINED = Promises(noundef=True)
_DEMANDED = {ops.LOAD: 0, ops.STORE: 1, ops.BR: 0, ops.SWITCH: 0}
"""The operand that must be neither undef nor poison."""


class Side:
    """One function's values, and what its instructions demand of them."""

    def __init__(self, function: Function, graph: Graph) -> None:
        self.function, self.context, self._graph = function, function.context, graph
        self.nodes: dict[Value, int] = {}
        self.null_is_valid = " null_pointer_is_valid " in function.attributes

    def node(self, value: Value) -> int:
        if value not in self.nodes:
            self.nodes[value] = self._graph.constant(value, self.context)
        return self.nodes[value]

    def promised(self, node: int, stated: Promises) -> int:
        flags = promise_flags(stated, self._graph.nodes[node].type, self.null_is_valid)
        return self._graph.flagged(node, flags)

    def compute(self, pure: Instruction, args: list[int]) -> int:
        node = self._graph.instruction(pure, args, self.context)
        if ", !" not in pure.text:
            return node
        return self.promised(self.annotated(pure, node), metadata_promises(pure, self.context))

    def annotated(self, instruction: Instruction, node: int) -> int:
        """The node under all the metadata that may bear on it and that `promised` leaves out."""
        for kind, metadata in instruction.metadata.items():
            if kind in HARMLESS or kind in PRECONDITIONS or self._models(kind, instruction.type):
                continue
            wrap = self._graph.guarded if kind in PROMISES else self._graph.altered
            node = wrap(node, f"!{kind} {spelled_out(metadata, self.context)}")
        return node

    def _models(self, metadata: str, type_: Type) -> bool:
        if type_.kind is Kind.OTHER:
            return False
        return metadata in ("range", "align") or (metadata == "nonnull" and not self.null_is_valid)

    def result(self, value: Value) -> Promises:
        """What the value's own instruction promises of it."""
        if not (isinstance(value, Instruction) and value.pure):
            return promises(value, self.context)
        if "noundef" not in value.text:
            return Promises()
        stated = " noundef " in value.text.partition("@")[0] and " call " in value.text
        return Promises(stated or metadata_promises(value, self.context).noundef)

    def operand(self, user: Instruction, index: int) -> Promises:
        """What an instruction promises of an operand."""
        if user.op in (ops.CALL, ops.INVOKE, ops.RET):
            if user.callee == "@llvm.assume" and not index:
                return _DEFINED
            return operand_promises(user, index, self.function.header, self.context)
        if user.pure and "noundef" in user.text and index < len(user.spans):
            span = user.spans[index]
            return Promises(span is not None and user.text.endswith(" noundef ", 0, span[0]))
        plain = "atomic" not in user.flags
        return _DEFINED if plain and _DEMANDED.get(user.op) == index else Promises()


def may_trap(pure: Instruction) -> bool:
    if pure.op == ops.OPAQUE:
        return bool(_DIVIDES.search(pure.text)) or "noundef" in pure.text
    return pure.op in OPERATIONS and OPERATIONS[pure.op].trap is not None


def incoming(phi: Instruction, source: Block) -> Value:
    value: Value = phi.args[phi.incoming.index(source)]
    return value
