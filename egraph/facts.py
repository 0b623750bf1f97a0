"""What holds at each place of a function: branches taken, assumes run, and joins of both."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import NamedTuple

from eqcombine.egraph.analysis.recurrences import invariant
from eqcombine.egraph.analysis.transfer import join
from eqcombine.egraph.canonical import Overlay, analysed
from eqcombine.egraph.knowledge import Knowledge
from eqcombine.frontend.analysis.flow import is_taken, taken
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.semantics.known import Known, exactly
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1
from eqcombine.frontend.values import TRUE, Constant, Term, Value

_MAX_CASES = 8
"""A switch with more says nothing on its default edge."""
_MAX_CLIMB = 12
"""How many dominators above an edge give it facts for a join."""


class Fact(NamedTuple):
    """`value` is in `known`, or poison."""

    value: Value
    known: Known
    defined: bool = True
    """Whether it is also neither poison nor undef."""
    local: bool = False
    """Whether it holds only inside one operand, as a select's condition does."""


def edge_facts(source: Block, target: Block) -> list[Fact]:
    terminator = source.terminator
    if terminator.op not in ("br", "switch") or len(source.edges) < 2:
        return []
    (subject,) = terminator.args
    if isinstance(subject, Constant) or not analysed(subject.type):
        return []
    if terminator.op == "br":
        return [Fact(subject, exactly(1, target is source.successors[0]))]
    cases = terminator.imm
    if target is not source.successors[0]:
        bits = subject.type.bits
        values = (exactly(bits, cases[edge - 1].imm[0]) for edge in source.edges[target])
        return [Fact(subject, reduce(join, values))]
    if len(cases) > _MAX_CASES:
        return []
    others = [c for c, to in zip(cases, source.successors[1:], strict=True) if to is not target]
    return [Fact(Term("eq", I1, (subject, case)), exactly(1, 0)) for case in others]


def conjunction(facts: Iterable[Fact]) -> Value:
    """A term that is true where they all hold."""
    tests: list[Value] = [Term("within", I1, (fact.value,), fact.known) for fact in facts]
    return reduce(lambda a, b: Term("and", I1, (a, b)), tests) if tests else TRUE


class Facts:
    """The state of a walk down the dominator tree."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self.known: Overlay = {}
        self.origins: dict[int, tuple[tuple[int, Fact], ...]] = {}
        """The facts behind each row of `known`, each with the `time` at which it was learnt."""
        self.relations: dict[int, list[int]] = {}
        """For a row, the decided compares that read it, however little they say of it alone."""
        self._born: dict[Value, int] = {}
        self._log: list[tuple[int, Known | None, list[int]]] = []
        self._learnt: dict[Block, Overlay] = {}

    @property
    def time(self) -> int:
        """It grows with each thing learnt on the way to this place."""
        return len(self._log)

    def birth(self, value: Value) -> int:
        """The time at which the walk met a value. What it knew then has been tried on that."""
        return self._born.get(value, 0)

    def walk(self) -> Iterator[Instruction]:
        """Each reachable instruction, while the state is that just before it."""
        flow = self.knowledge.flow
        path: list[tuple[Block, int]] = []
        for block in flow.preorder():
            while path and path[-1][0] is not flow.parent[block]:
                self._rewind(path.pop()[1])
            path.append((block, self.time))
            learnt = self._learnt[block] = {}
            for fact in self._on_entry(block) + self._by_induction(block):
                learnt |= self._add(fact)
            for instruction in block:
                self._born[instruction] = self.time
                yield instruction
                if instruction.imm == "@llvm.assume":
                    learnt |= self._add(Fact(instruction.args[0], exactly(1, 1)))

    def inputs(
        self, source: Block, is_wanted: Callable[[Instruction], bool]
    ) -> Iterator[tuple[Instruction, int]]:
        """The phi operands that a block's edges give, each while the state is that on its edge."""
        for target in dict.fromkeys(taken(source)):
            if phis := list(filter(is_wanted, target.phis())):
                with self.given(edge_facts(source, target)):
                    yield from ((phi, phi.imm.index(source)) for phi in phis if not phi.dead)

    @contextmanager
    def given(self, facts: list[Fact]) -> Iterator[None]:
        start = self.time
        for fact in facts:
            self._add(fact)
        yield
        self._rewind(start)

    def _add(self, fact: Fact) -> Overlay:
        dag = self.knowledge.dag
        learnt: Overlay = {}
        dag.assume(self.knowledge.row(fact.value), fact.known, self.known, learnt)
        origin = ((self.time, fact),)
        for row, known in learnt.items():
            related = self._related(row) if row not in self.known else []
            self._log.append((row, self.known.get(row), related))
            self.known[row] = known
            self.origins[row] = self.origins.get(row, ()) + origin
            for other in related:
                self.relations.setdefault(other, []).append(row)
        return learnt

    def _related(self, row: int) -> list[int]:
        rows = self.knowledge.dag.rows
        op, type_, args, _, _ = rows[row]
        if not type_.is_bool or op not in OPERATIONS or op in ("not", "select"):
            return []
        near = [*args, *(inner for arg in args for inner in rows[arg].args)]
        return [each for each in dict.fromkeys(near) if rows[each].op != "const"]

    def _rewind(self, time: int) -> None:
        while len(self._log) > time:
            row, before, related = self._log.pop()
            self.origins[row] = self.origins[row][:-1]
            if before is None:
                del self.known[row]
            else:
                self.known[row] = before
            for other in related:
                self.relations[other].pop()
                if not self.relations[other]:
                    del self.relations[other]

    def _on_entry(self, block: Block) -> list[Fact]:
        flow = self.knowledge.flow
        sources = [each for each in flow.sources[block] if not flow.dominates(block, each)]
        if len(sources) == 1:
            return edge_facts(sources[0], block)
        if block in flow.headers:
            return []
        return self._on_every_edge(block, [each for each in sources if is_taken(each, block)])

    def _by_induction(self, block: Block) -> list[Fact]:
        phis = block.phis() if block in self.knowledge.flow.headers else ()
        return [
            Fact(phi, known, defined=False)
            for phi in phis
            if (known := invariant(self.knowledge, phi))
        ]

    def _on_every_edge(self, block: Block, sources: list[Block]) -> list[Fact]:
        """The predicate phi: what each edge says of a value, or of a phi's input, joined."""
        knowledge, dag = self.knowledge, self.knowledge.dag
        edges = [self._on_edge(source, block) for source in sources]
        if not any(edges):
            return []
        facts = []
        for row in min(edges, key=len):
            members = [v for v in knowledge.members.get(row, ()) if knowledge.rows.get(v) == row]
            if members and all(row in edge for edge in edges):
                facts.append(Fact(members[0], reduce(join, (edge[row] for edge in edges)), False))
        for phi in block.phis():
            if analysed(phi.type) and phi.type.cells and not phi.type.lanes:
                inputs = dict(zip(phi.imm, phi.args, strict=True))
                each = (
                    dag.known_under(knowledge.row(inputs[source]), 2, edge, self.known)
                    for source, edge in zip(sources, edges, strict=True)
                )
                facts.append(Fact(phi, reduce(join, each), False))
        return [fact for fact in facts if not fact.known.empty]

    def _on_edge(self, source: Block, block: Block) -> Overlay:
        """What was learnt between the block's dominator and the end of this edge."""
        knowledge, parent = self.knowledge, self.knowledge.flow.parent
        learnt: Overlay = {}
        above = source
        for _ in range(_MAX_CLIMB):
            if above is parent[block]:
                break
            learnt = self._learnt.get(above, {}) | learnt
            above = parent[above]
        for fact in edge_facts(source, block):
            knowledge.dag.assume(knowledge.row(fact.value), fact.known, self.known, learnt)
        return learnt
