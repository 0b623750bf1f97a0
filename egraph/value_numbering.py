"""Value numbering: each value of a function gets its node in a canonical DAG, on demand."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import filterfalse

from mypy_extensions import mypyc_attr

from eqcombine.egraph.analysis.transfer import bounded, join, meet, nonzero, wrapping
from eqcombine.egraph.canonical import Canonical
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.attributes import promises
from eqcombine.frontend.ir import Block, Instruction, ProposedPhi
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.semantics.operations import OPERATIONS, VALUE_CHANGING
from eqcombine.frontend.types import I1, Kind
from eqcombine.frontend.values import Constant, Term, Value


class Edge(Value):
    """One bit of the number, among `Flow.sources`, of the edge by which a block was entered."""

    __slots__ = ("bit", "block")

    def __init__(self, block: Block, bit: int) -> None:
        super().__init__(ops.EDGE, I1)
        self.block, self.bit = block, bit


@mypyc_attr(allow_interpreted_subclasses=True)
class ValueNumbering:
    """A phi outside a loop header becomes a tree of selects, so that the select rules serve phis
    too. Its conditions are the branch condition that decides it, or else the bits of the number of
    the edge that was taken."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.dag = Canonical()
        self.nodes: dict[Value, int] = {}
        self.members: dict[int, list[Value]] = {}
        """The values that have had each node. Check `nodes` to see whether one still has it."""
        self._selectors: dict[Block, list[tuple[Value, bool]]] = {}
        self._promised: dict[Value, int] = {}

    def parts(self, value: Value) -> Sequence[Value]:
        """The values from which a value's node is built. A leaf has none."""
        if value.op in OPERATIONS:
            return value.args
        if value.op != ops.PHI or not value.type.cells or not self.is_choice(value):
            return ()
        return [*(each for each, _ in self.selectors(block_of(value))), *self.inputs(value)]

    def is_choice(self, phi: Value) -> bool:
        """Whether a phi becomes a tree of selects."""
        block = block_of(phi)
        return block not in self.flow.headers and bool(self.flow.sources.get(block))

    def inputs(self, phi: Value) -> Sequence[Value]:
        """A phi's value for each of its block's sources."""
        if not isinstance(phi, Instruction):
            return phi.args
        by_block = dict(zip(phi.incoming, phi.args, strict=True))
        return [by_block[source] for source in self.flow.sources[block_of(phi)]]

    def selectors(self, block: Block) -> list[tuple[Value, bool]]:
        """The conditions of a block's tree of selects, one for each bit of the edge's number,
        lowest first. Each comes with the truth value that it has when its bit is set."""
        if decider := self.flow.decider(block):
            return [decider]
        if block not in self._selectors:
            bits = range((len(self.flow.sources[block]) - 1).bit_length())
            self._selectors[block] = [(Edge(block, bit), True) for bit in bits]
        return self._selectors[block]

    def choice(
        self, phi: Value, leaf: Callable[[Value], int], select: Callable[[tuple[int, ...]], int]
    ) -> int:
        """Build a phi's tree of selects with these constructors of nodes."""
        level = [leaf(each) for each in self.inputs(phi)]
        for selector, when_set in self.selectors(block_of(phi)):
            pairs = [
                level[low : low + 2][:: -1 if when_set else 1] for low in range(0, len(level), 2)
            ]
            level = [p[0] if p[0] == p[-1] else select((leaf(selector), *p)) for p in pairs]
        return level[0]

    def node(self, value: Value) -> int:
        nodes = self.nodes
        found = nodes.get(value)
        if found is not None:
            return found
        pending = [value]
        while pending:
            top = pending[-1]
            parts = self.parts(top)
            pending += filterfalse(nodes.__contains__, parts)
            if pending[-1] is top and pending.pop() not in nodes:
                nodes[top] = node = self._lower(top, parts)
                if not isinstance(top, Term):
                    self.members.setdefault(node, []).append(top)
        return nodes[value]

    def known(self, value: Value) -> Known:
        """What holds of a value everywhere, unless it is poison."""
        return self.dag.known[self.node(value)]

    def forget(self, value: Value) -> None:
        """Call this before editing an instruction or replacing it: its users' nodes go stale."""
        pending = [value]
        while pending:
            top = pending.pop()
            if self.nodes.pop(top, None) is not None and isinstance(top, Instruction):
                pending += [user for user in top.users if user.pure]

    def reconsider(self, leaf: Value) -> None:
        """Call this when a leaf has lost an attribute or metadata that told its bits or range."""
        node = self._promised.get(leaf)
        if node is not None and self.dag.nodes[node].known != self._seed(leaf):
            self.forget(leaf)
            del self._promised[leaf]

    def _lower(self, value: Value, parts: Sequence[Value]) -> int:
        dag, nodes, type_ = self.dag, self.nodes, value.type
        if isinstance(value, Constant):
            return dag.constant(type_, value.imm)
        if (
            not parts
            or value.op == ops.FREEZE
            or (value.op == ops.PHI and value.flags & VALUE_CHANGING)
        ):
            return self._leaf(value)
        if value.op == ops.PHI:
            return self.choice(value, nodes.__getitem__, partial(dag.lower, ops.SELECT, type_))
        args = tuple([nodes[part] for part in parts])
        if (
            value.flags
            and value.flags & VALUE_CHANGING
            and OPERATIONS[value.op].syntax != "compare"
        ):
            plain = dag.nodes[dag.lower(value.op, type_, args, value.imm)]
            if plain.op == value.op and OPERATIONS[value.op].signature:
                return dag.add(value.op, type_, plain.args, (self._leaf(value),), value.flags)
            return self._leaf(value)
        return dag.lower(value.op, type_, args, value.imm)

    def _leaf(self, value: Value) -> int:
        """The variable for an opaque value. It outlives `forget`, since the value is the same."""
        if value not in self._promised:
            self._promised[value] = self.dag.leaf(value.type, self._seed(value))
        return self._promised[value]

    def _seed(self, value: Value) -> Known | None:
        """What a leaf's attributes and metadata promise. A value that breaks a promise is poison,
        so it may be taken to keep it."""
        width, function = value.type.bits, self.flow.function
        if value.type.kind not in (Kind.INT, Kind.POINTER) or not value.type.cells:
            return None
        promised = promises(value, function.context)
        parts = [bounded(width, promised.alignment - 1)] if promised.alignment > 1 else []
        if promised.nonnull and " null_pointer_is_valid " not in function.attributes:
            parts.append(nonzero(width))
        if promised.ranges:
            spans = [(low, low + (high - low - 1) % (1 << width)) for low, high in promised.ranges]
            parts.append(reduce(join, (wrapping(width, *span) for span in spans)))
        return reduce(meet, parts) if parts else None


def block_of(phi: Value) -> Block:
    assert isinstance(phi, Instruction | ProposedPhi)
    return phi.block
