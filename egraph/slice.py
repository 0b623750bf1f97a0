"""Slices: some values of a function, cut off at a frontier and lowered to a DAG.

The legality check and the superoptimizer both reason about slices. Each picks its own frontier.
"""

from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial

from eqcombine.egraph.canonical import analysed
from eqcombine.egraph.facts import Fact, Within
from eqcombine.egraph.language.patterns import DEFINED
from eqcombine.egraph.value_numbering import ValueNumbering, block_of
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction, current
from eqcombine.frontend.semantics.dag import Dag, Query
from eqcombine.frontend.semantics.known import anything
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1
from eqcombine.frontend.values import NO_FLAGS, Constant, Flags, Term, Value

Interior = dict[Value, Sequence[Value]]
"""The values inside a frontier, nearest first, each with its operands."""


def interior_of(
    roots: Iterable[Value],
    operands_of: Callable[[Value], Sequence[Value]],
    depth: int,
    size: int,
    at_any_depth: Container[Value] = (),
) -> Interior:
    """Up to `size` values within `depth` of the roots, breadth first. The frontier stops at a value
    for which `operands_of` gives nothing."""
    interior: Interior = {}
    pending = [(root, depth) for root in roots]
    for value, levels in pending:
        is_near = levels > 0 or value in at_any_depth
        if is_near and value not in interior and (operands := operands_of(value)):
            interior[value] = operands
            pending += [(operand, levels - 1) for operand in operands]
            if len(interior) == size:
                break
    return interior


class Slice:
    """Lowers values on demand, as they are just before the instruction `place`.

    A value outside `interior` becomes a variable, with the bits and the range that are known of it.
    A proposed term never does. A phi becomes a tree of selects.
    """

    def __init__(
        self, numbering: ValueNumbering, interior: Container[Value], place: Instruction
    ) -> None:
        self.numbering, self.interior, self.place = numbering, interior, place
        self.dag = Dag()
        self.nodes: dict[Value, int] = {}
        self.values: dict[int, list[Value]] = {}
        """The values that each node stands for."""
        self.defined: list[Value] = []
        """Values that are neither undef nor poison here, such as the condition of a branch."""
        self.ran: list[int] = []
        """The nodes of the divisions that have already run."""

    def node(self, value: Value) -> int:
        node = self.nodes.get(value)
        if node is None:
            node = self.nodes[value] = self._lower(value)
            self.values.setdefault(node, []).append(value)
        return node

    def refinement(self, old: Value, new: Value, facts: Iterable[Fact]) -> Query:
        """The query whether `new` refines `old` wherever the facts hold."""
        before, after = self.node(old), self.node(new)
        assumed = []
        for fact in facts:
            value = current(fact.value)
            assumed.append(self.dag.within(self.node(value), fact.known))
            if fact.defined:
                self.defined.append(value)
        defined = sorted({self.node(value) for value in self.defined})
        return Query(
            tuple(self.dag.nodes),
            before,
            after,
            facts=tuple(assumed),
            defined=tuple(defined),
            ran=tuple(self.ran),
            big_endian=self.numbering.flow.function.context.layout.big_endian,
        )

    def _lower(self, value: Value) -> int:
        if isinstance(value, Constant):
            return self.dag.add(ops.CONST, value.type, (), value.imm)
        if isinstance(value, Within):
            return self.dag.within(self.node(value.args[0]), value.known)
        if isinstance(value, Term) or (value in self.interior and self.numbering.parts(value)):
            return self._phi(value) if value.op == ops.PHI else self._operation(value)
        known = self.numbering.known(value) if analysed(value.type) else None
        if known == anything(value.type.bits or 1):
            known = None
        return self.dag.variable(value.type, len(self.nodes), known, self._variable_flags(value))

    def _variable_flags(self, value: Value) -> Flags:
        """Whether a value on the frontier may be undef or poison. By default it is neither."""
        return NO_FLAGS

    def _operation(self, value: Value) -> int:
        args = tuple([self.node(arg) for arg in value.args])
        # Two freezes of one value may differ, so each gets a number of its own.
        imm = (len(self.nodes),) if value.op == ops.FREEZE else value.imm
        flags = value.flags - {DEFINED} if isinstance(value, Term) else value.flags
        node = self.dag.add(value.op, value.type, args, imm, flags)
        if isinstance(value, Instruction) and OPERATIONS[value.op].trap and self._has_run(value):
            self.ran.append(node)
        return node

    def _has_run(self, instruction: Instruction) -> bool:
        return instruction is self.place or self.numbering.flow.available(instruction, self.place)

    def _phi(self, phi: Value) -> int:
        numbering, dag, block = self.numbering, self.dag, block_of(phi)
        if numbering.flow.dominates(block, self.place.block):
            selectors = (value for value, _ in numbering.selectors(block))
            self.defined += [value for value in selectors if value.op != ops.EDGE]
        node = numbering.choice(phi, self.node, partial(dag.add, ops.SELECT, phi.type))
        if phi.flags:  # A select that always takes the tree carries the phi's fast-math flags.
            return dag.add(ops.SELECT, phi.type, (dag.const(I1, 1), node, node), (), phi.flags)
        return node
