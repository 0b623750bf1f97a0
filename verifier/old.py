"""Reading the old function: its values become nodes, and what it demands of them facts."""

from collections.abc import Container

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory import Memory, is_plain_load
from eqcombine.frontend.analysis.memory.effects import action
from eqcombine.frontend.analysis.memory.objects import origins
from eqcombine.frontend.analysis.memory.unobservable import TARGETS
from eqcombine.frontend.attributes import Promises
from eqcombine.frontend.ir import Block, Instruction, Local
from eqcombine.frontend.semantics.dag import ILL_DEFINED
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import NO_FLAGS, Term, Value
from eqcombine.verifier.facts import Place
from eqcombine.verifier.graph import chooses
from eqcombine.verifier.prover import Prover
from eqcombine.verifier.sides import Side, incoming, may_trap

_EDGE_DEPTH = 4


class Old(Side):
    """A load reads an unknown, unless `Memory` knows its value and it is not among the `kept`."""

    def __init__(self, flow: Flow, prover: Prover, kept: Container[Instruction]) -> None:
        super().__init__(flow.function, prover.graph)
        self._flow, self._prover, self._facts, self._kept = flow, prover, prover.facts, kept
        self._first: dict[int, Value] = {}
        """The first value to have each node."""
        self._memory = Memory(flow.function, flow, self._representative)
        self.contents: dict[Value, int] = {}
        """What each load read, whatever it promises."""
        self.removed: set[Value] = set()
        """The allocas that the new function lacks."""
        self.forwarded: set[Instruction] = set()
        self.refined: set[Instruction] = set()
        """The forwarded loads whose nodes may be better defined than what memory holds."""

    def _representative(self, value: Value) -> Value:
        return self._first.get(self.nodes.get(value, -1), value)

    def has(self, node: int) -> bool:
        return node in self._first

    def node(self, value: Value) -> int:
        if value not in self.nodes:
            node = super().node(value)
            self._first.setdefault(node, value)
            for each in value.args[:1]:
                self.node(each)
            if value.op == ops.SYMBOL and (stated := self.result(value)).noundef:
                self._facts.add("defined", self.promised(node, stated), Place(self._flow.order[0]))
        return self.nodes[value]

    def _define(self, value: Local, node: int, block: Block) -> None:
        if isinstance(value, Instruction) and is_plain_load(value):
            node = self.annotated(value, node)
        stated = self.result(value)
        promised = self.promised(node, stated)
        if stated.noundef:
            self._facts.add("defined", promised, Place(block))
        self.nodes[value] = node if stated.noundef else promised
        self._first.setdefault(self.nodes[value], value)

    def unknown(self, value: Local, block: Block) -> int:
        defects = NO_FLAGS if self.result(value).noundef else ILL_DEFINED
        node = self._graph.unknown(value.type, defects)
        if value.op != ops.PHI:
            self._graph.inputs.add(node)
        self._define(value, node, block)
        return node

    def demand(self, user: Instruction) -> None:
        """Notes what would make the instruction undefined behaviour."""
        here = Place(user.block)
        for index, arg in enumerate(user.args):
            stated = self.operand(user, index)
            if user.op in (ops.LOAD, ops.STORE) and stated.noundef and "volatile" not in user.flags:
                stated = Promises(True, arg.type.kind is Kind.POINTER)
            if stated.noundef:
                self._facts.add("defined", self.promised(self.node(arg), stated), here)
        if action(user) == "assume":
            self._facts.add("holds", self.node(user.args[0]), here)

    def read(self, instruction: Instruction) -> bool:
        """False for an effect, which the new function must have too."""
        block, does = instruction.block, action(instruction)
        if instruction.op == ops.PHI:
            args = [self.node(incoming(instruction, each)) for each in self._flow.sources[block]]
            self.phi(instruction, self._facts.merged(block, args))
        elif instruction.pure:
            self._pure(instruction)
        elif is_plain_load(instruction):
            self._load(instruction)
        elif instruction in self.removed:
            self.unknown(instruction, block)
        elif does == "assume":
            self.demand(instruction)
        else:
            return does in TARGETS and self._is_gone(instruction.args[TARGETS[does]])
        return True

    def on_edge(self, pure: Instruction, edge: Place) -> int:
        """Its node for when its block is entered by this edge, so that each phi is its input.

        A choice that it has yet to make is offered to the edge.
        """
        if pure.op == ops.PHI or self.nodes[pure] not in self._prover.undecided[pure.block]:
            return self._translated(pure, edge, _EDGE_DEPTH)
        args = [self._translated(arg, edge, _EDGE_DEPTH) for arg in pure.args]
        start = len(self._graph.nodes)
        node = self.compute(pure, args)
        self._offer_choices(start, edge.block)
        return node

    def _translated(self, value: Value, edge: Place, depth: int) -> int:
        if not (depth and isinstance(value, Instruction) and value.block is edge.target):
            return self.node(value)
        if not value.pure or chooses(value.op, value.flags):
            return self.node(value)
        if value.op != ops.PHI:
            return self.compute(value, [self._translated(a, edge, depth - 1) for a in value.args])
        if value.block in self._flow.headers:
            return self.node(value)
        return self._graph.flagged(self.node(incoming(value, edge.block)), value.flags)

    def _is_gone(self, pointer: Value) -> bool:
        """Whether it points into removed allocas. No pointer of the new function refines that."""
        if not self.removed:
            return False
        bases = {self._first.get(each) for each in self._graph.bases(self.node(pointer))}
        return bases <= self.removed or set(origins(pointer) or [pointer]) <= self.removed

    def phi(self, phi: Instruction, node: int) -> None:
        start = len(self._graph.nodes)
        self._define(phi, self._graph.flagged(node, phi.flags), phi.block)
        self._offer_choices(start, phi.block)

    def _pure(self, instruction: Instruction) -> None:
        start = len(self._graph.nodes)
        node = self.compute(instruction, [self.node(arg) for arg in instruction.args])
        self._offer_choices(start, instruction.block)
        if may_trap(instruction):
            self._facts.add("ran", node, Place(instruction.block))
        if "noundef" in instruction.text:
            self.demand(instruction)
        self._define(instruction, node, instruction.block)

    def _offer_choices(self, start: int, block: Block) -> None:
        fresh = range(start, len(self._graph.nodes))
        self._prover.undecided[block].update(filter(self._graph.is_choice, fresh))

    def _load(self, load: Instruction) -> None:
        self.demand(load)
        equal = None if load in self._kept else self._memory.equal_value(load)
        if equal is None:
            self.contents[load] = self.unknown(load, load.block)
        else:
            self.forwarded.add(load)
            source = equal.args[0] if isinstance(equal, Term) else equal
            if not isinstance(source, Local) or self._content(source) != self.node(source):
                self.refined.add(load)
            self.contents[load] = self._content(equal)
            self._define(load, self.contents[load], load.block)

    def _content(self, value: Value) -> int:
        if isinstance(value, Term):
            return self._graph.operation(value, [self._content(arg) for arg in value.args])
        return self.contents[value] if value in self.contents else self.node(value)
