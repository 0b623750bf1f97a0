"""Reading the old function: its values become rows, and what it demands of them facts."""

from collections.abc import Container

from frontend.attributes import Promises
from frontend.flow import Flow
from frontend.ir import Block, Instruction, Local
from frontend.memory import Memory
from frontend.refinement.facts import Place
from frontend.refinement.graph import ILL_DEFINED, chooses
from frontend.refinement.prover import Prover
from frontend.refinement.sides import Side, may_trap
from frontend.types import I1, Kind
from frontend.values import NO_FLAGS, Term, Value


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
        self.forwarded: set[Instruction] = set()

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

    def define(self, value: Local, row: int, block: Block) -> None:
        stated = self.result(value)
        promised = self.promised(row, stated)
        if stated.noundef:
            self._facts.add("defined", promised, Place(block))
        self.rows[value] = row if stated.noundef else promised
        self._first.setdefault(self.rows[value], value)

    def unknown(self, value: Local, block: Block) -> int:
        defects = NO_FLAGS if self.result(value).noundef else ILL_DEFINED
        row = self._graph.unknown(value.type, defects)
        self.define(value, row, block)
        return row

    def demand(self, user: Instruction) -> None:
        """Notes what would make the instruction undefined behaviour."""
        here, graph = Place(user.block), self._graph
        for index, arg in enumerate(user.args):
            stated = self.operand(user, index)
            if user.op in ("load", "store") and stated.noundef and "volatile" not in user.flags:
                stated = Promises(True, arg.type.kind is Kind.POINTER)
            if stated.noundef:
                self._facts.add("defined", self.promised(self.row(arg), stated), here)
        if user.imm == "@llvm.assume" and graph.rows[self.row(user.args[0])].type is I1:
            self._facts.add("holds", self.row(user.args[0]), here)

    def pure(self, instruction: Instruction) -> None:
        start = len(self._graph.rows)
        row = self.compute(instruction, [self.row(arg) for arg in instruction.args])
        self.offer_choices(start, instruction.block)
        if may_trap(instruction):
            self._facts.add("ran", row, Place(instruction.block))
        if "noundef" in instruction.text:
            self.demand(instruction)
        self.define(instruction, row, instruction.block)

    def offer_choices(self, start: int, block: Block) -> None:
        rows = self._graph.rows
        fresh = range(start, len(rows))
        self._prover.undecided[block].update(i for i in fresh if chooses(rows[i].op, rows[i].flags))

    def load(self, load: Instruction) -> None:
        self.demand(load)
        equal = None if load in self._kept else self._memory.equal_value(load)
        if equal is None:
            self.contents[load] = self.unknown(load, load.block)
        else:
            self.forwarded.add(load)
            self.contents[load] = self._content(equal)
            self.define(load, self.contents[load], load.block)

    def _content(self, value: Value) -> int:
        if isinstance(value, Term):
            return self._graph.operation(value, [self._content(arg) for arg in value.args])
        return self.contents[value] if value in self.contents else self.row(value)
