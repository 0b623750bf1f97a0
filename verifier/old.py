"""Reading the old function: its values become rows, and what it demands of them facts."""

from collections.abc import Container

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
        """The first value to have each row."""
        self._memory = Memory(flow.function, flow, self._representative)
        self.contents: dict[Value, int] = {}
        """What each load read, whatever it promises."""
        self.removed: set[Value] = set()
        """The allocas that the new function lacks."""
        self.forwarded: set[Instruction] = set()
        self.refined: set[Instruction] = set()
        """The forwarded loads whose rows may be better defined than what memory holds."""

    def _representative(self, value: Value) -> Value:
        return self._first.get(self.rows.get(value, -1), value)

    def has(self, row: int) -> bool:
        return row in self._first

    def row(self, value: Value) -> int:
        if value not in self.rows:
            row = super().row(value)
            self._first.setdefault(row, value)
            for each in value.args[:1]:
                self.row(each)
            if value.op == "symbol" and (stated := self.result(value)).noundef:
                self._facts.add("defined", self.promised(row, stated), Place(self._flow.order[0]))
        return self.rows[value]

    def _define(self, value: Local, row: int, block: Block) -> None:
        if isinstance(value, Instruction) and is_plain_load(value):
            row = self.annotated(value, row)
        stated = self.result(value)
        promised = self.promised(row, stated)
        if stated.noundef:
            self._facts.add("defined", promised, Place(block))
        self.rows[value] = row if stated.noundef else promised
        self._first.setdefault(self.rows[value], value)

    def unknown(self, value: Local, block: Block) -> int:
        defects = NO_FLAGS if self.result(value).noundef else ILL_DEFINED
        row = self._graph.unknown(value.type, defects)
        if value.op != "phi":
            self._graph.inputs.add(row)
        self._define(value, row, block)
        return row

    def demand(self, user: Instruction) -> None:
        """Notes what would make the instruction undefined behaviour."""
        here = Place(user.block)
        for index, arg in enumerate(user.args):
            stated = self.operand(user, index)
            if user.op in ("load", "store") and stated.noundef and "volatile" not in user.flags:
                stated = Promises(True, arg.type.kind is Kind.POINTER)
            if stated.noundef:
                self._facts.add("defined", self.promised(self.row(arg), stated), here)
        if action(user) == "assume":
            self._facts.add("holds", self.row(user.args[0]), here)

    def read(self, instruction: Instruction) -> bool:
        """False for an effect, which the new function must have too."""
        block, does = instruction.block, action(instruction)
        if instruction.op == "phi":
            args = [self.row(incoming(instruction, each)) for each in self._flow.sources[block]]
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
        """Its row for when its block is entered by this edge, so that each phi is its input.

        A choice that it has yet to make is offered to the edge.
        """
        if pure.op == "phi" or self.rows[pure] not in self._prover.undecided[pure.block]:
            return self._translated(pure, edge, _EDGE_DEPTH)
        args = [self._translated(arg, edge, _EDGE_DEPTH) for arg in pure.args]
        start = len(self._graph.rows)
        row = self.compute(pure, args)
        self._offer_choices(start, edge.block)
        return row

    def _translated(self, value: Value, edge: Place, depth: int) -> int:
        if not (depth and isinstance(value, Instruction) and value.block is edge.target):
            return self.row(value)
        if not value.pure or chooses(value.op, value.flags):
            return self.row(value)
        if value.op != "phi":
            return self.compute(value, [self._translated(a, edge, depth - 1) for a in value.args])
        if value.block in self._flow.headers:
            return self.row(value)
        return self._graph.flagged(self.row(incoming(value, edge.block)), value.flags)

    def _is_gone(self, pointer: Value) -> bool:
        """Whether it points into removed allocas. No pointer of the new function refines that."""
        if not self.removed:
            return False
        bases = {self._first.get(each) for each in self._graph.bases(self.row(pointer))}
        return bases <= self.removed or set(origins(pointer) or [pointer]) <= self.removed

    def phi(self, phi: Instruction, row: int) -> None:
        start = len(self._graph.rows)
        self._define(phi, self._graph.flagged(row, phi.flags), phi.block)
        self._offer_choices(start, phi.block)

    def _pure(self, instruction: Instruction) -> None:
        start = len(self._graph.rows)
        row = self.compute(instruction, [self.row(arg) for arg in instruction.args])
        self._offer_choices(start, instruction.block)
        if may_trap(instruction):
            self._facts.add("ran", row, Place(instruction.block))
        if "noundef" in instruction.text:
            self.demand(instruction)
        self._define(instruction, row, instruction.block)

    def _offer_choices(self, start: int, block: Block) -> None:
        fresh = range(start, len(self._graph.rows))
        self._prover.undecided[block].update(filter(self._graph.is_choice, fresh))

    def _load(self, load: Instruction) -> None:
        self.demand(load)
        equal = None if load in self._kept else self._memory.equal_value(load)
        if equal is None:
            self.contents[load] = self.unknown(load, load.block)
        else:
            self.forwarded.add(load)
            source = equal.args[0] if isinstance(equal, Term) else equal
            if not isinstance(source, Local) or self._content(source) != self.row(source):
                self.refined.add(load)
            self.contents[load] = self._content(equal)
            self._define(load, self.contents[load], load.block)

    def _content(self, value: Value) -> int:
        if isinstance(value, Term):
            return self._graph.operation(value, [self._content(arg) for arg in value.args])
        return self.contents[value] if value in self.contents else self.row(value)
