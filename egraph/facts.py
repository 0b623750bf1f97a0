"""The facts at each place of a function: from branches, assumes, joins and loop invariants."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import islice
from typing import NamedTuple

from eqcombine import policy
from eqcombine.egraph.analysis.recurrences import invariant
from eqcombine.egraph.analysis.transfer import join, nonzero
from eqcombine.egraph.canonical import Overlay, analysed
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import is_taken, taken
from eqcombine.frontend.ir import Block, Instruction, Local
from eqcombine.frontend.semantics.known import Known, exactly
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1, Kind
from eqcombine.frontend.values import TRUE, Constant, Term, Value


class Fact(NamedTuple):
    """`value` is in `known`, or poison."""

    value: Value
    known: Known
    defined: bool = True
    """Whether `value` is also known to be neither poison nor undef."""
    local: bool = False
    """Whether the fact holds only within one operand, as a select's condition does in an arm."""


def edge_facts(source: Block, target: Block) -> list[Fact]:
    """What a branch or a switch tells of its operand along one edge."""
    terminator = source.terminator
    if terminator.op not in (ops.BR, ops.SWITCH) or len(source.edges) < 2:
        return []
    (subject,) = terminator.args
    if isinstance(subject, Constant) or not analysed(subject.type):
        return []
    if terminator.op == ops.BR:
        return [Fact(subject, exactly(1, target is source.successors[0]))]
    cases = terminator.cases
    if target is not source.successors[0]:
        bits = subject.type.bits
        values = (exactly(bits, cases[edge - 1].imm[0]) for edge in source.edges[target])
        return [Fact(subject, reduce(join, values))]
    if len(cases) > policy.DEFAULT_EDGE_CASES:
        return []
    others = [c for c, to in zip(cases, source.successors[1:], strict=True) if to is not target]
    return [Fact(Term(ops.EQ, I1, (subject, case)), exactly(1, 0)) for case in others]


class Within(Term):
    """True where its operand is in `known`."""

    __slots__ = ("known",)

    def __init__(self, operand: Value, known: Known) -> None:
        super().__init__(ops.WITHIN, I1, (operand,))
        self.known = known


def conjunction(facts: Iterable[Fact]) -> Value:
    """A term that is true where they all hold."""
    tests: list[Value] = [Within(fact.value, fact.known) for fact in facts]
    return reduce(lambda a, b: Term(ops.AND, I1, (a, b)), tests) if tests else TRUE


class Facts:
    """The facts that hold at the current place of a walk down the dominator tree."""

    def __init__(self, numbering: ValueNumbering) -> None:
        self.numbering = numbering
        self.known: Overlay = {}
        self.origins: dict[int, tuple[tuple[int, Fact], ...]] = {}
        """The facts behind each node of `known`, each with the `time` at which it was learnt."""
        self.relations: dict[int, list[int]] = {}
        """For each node, the compares that read it and whose outcomes are known."""
        self._born: dict[Value, int] = {}
        self._log: list[tuple[int, Known | None, list[int]]] = []
        self._learnt: dict[Block, Overlay] = {}

    @property
    def time(self) -> int:
        """A clock that counts what has been learnt on the way from the entry to this place."""
        return len(self._log)

    def birth(self, value: Value) -> int:
        """The time at which a value was defined. Earlier facts were tried on it there."""
        return self._born.get(value, 0)

    def learnt_at(self, node: int) -> int:
        """The time of the latest fact about a node."""
        return self.origins[node][-1][0]

    def compares_of(self, node: int) -> list[int]:
        """The latest known compares that read a node."""
        return self.relations.get(node, [])[-policy.WINDOW_COMPARES :]

    def has_equation(self, node: int) -> bool:
        """Whether a node is known to be constant, or a compare that reads it to be an equation."""
        is_constant = node in self.known and self.known[node].value is not None
        return is_constant or any(map(self.is_equation, self.compares_of(node)))

    def is_equation(self, compare: int) -> bool:
        return self.numbering.dag.nodes[compare].op == ops.EQ and self.known[compare].value == 1

    def walk(self) -> Iterator[Instruction]:
        """Yield each reachable instruction. Meanwhile the facts are those just before it."""
        flow = self.numbering.flow
        path: list[tuple[Block, int]] = []
        for block in flow.preorder():
            while path and path[-1][0] is not flow.idom[block]:
                self._rewind(path.pop()[1])
            path.append((block, self.time))
            learnt = self._learnt[block] = {}
            for fact in self._on_entry(block) + self._by_induction(block):
                learnt |= self._add(fact)
            for instruction in block:
                self._born[instruction] = self.time
                yield instruction
                if fact_after := self._after(instruction):
                    learnt |= self._add(fact_after)

    def _after(self, instruction: Instruction) -> Fact | None:
        """An assume held, and a pointer that was accessed is not null. Few pointers are tested."""
        if instruction.callee == "@llvm.assume":
            return Fact(instruction.args[0], exactly(1, 1))
        if instruction.op not in (ops.LOAD, ops.STORE) or instruction.flags:
            return None
        pointer, function = instruction.args[-1], self.numbering.flow.function
        users = islice(pointer.users, policy.USERS_SCANNED) if isinstance(pointer, Local) else ()
        is_tested = any(user.op in (ops.EQ, ops.NE, ops.SELECT) for user in users)
        may_be_null = " null_pointer_is_valid " in function.attributes
        if is_tested and pointer.type.kind is Kind.POINTER and not may_be_null:
            return Fact(pointer, nonzero(pointer.type.bits))
        return None

    def inputs(
        self, source: Block, is_wanted: Callable[[Instruction], bool]
    ) -> Iterator[tuple[Instruction, int]]:
        """Yield each phi operand that comes from a block. Meanwhile the facts are its edge's."""
        for target in dict.fromkeys(taken(source)):
            if phis := list(filter(is_wanted, target.phis())):
                with self.given(edge_facts(source, target)):
                    for phi in phis:
                        if not phi.dead:
                            yield phi, phi.incoming.index(source)

    @contextmanager
    def given(self, facts: list[Fact]) -> Iterator[None]:
        """Add some facts for the length of a `with` block."""
        start = self.time
        for fact in facts:
            self._add(fact)
        yield
        self._rewind(start)

    def _add(self, fact: Fact) -> Overlay:
        dag = self.numbering.dag
        learnt: Overlay = {}
        dag.assume(self.numbering.node(fact.value), fact.known, self.known, learnt)
        origin = ((self.time, fact),)
        for node, known in learnt.items():
            related = self._related(node) if node not in self.known else []
            self._log.append((node, self.known.get(node), related))
            self.known[node] = known
            self.origins[node] = self.origins.get(node, ()) + origin
            for other in related:
                self.relations.setdefault(other, []).append(node)
        return learnt

    def _related(self, node: int) -> list[int]:
        """If a node is a test, the values that it reads, down to its operands' operands."""
        nodes = self.numbering.dag.nodes
        op, type_, args = nodes[node][:3]
        if not type_.is_bool or op not in OPERATIONS or op in (ops.NOT, ops.SELECT):
            return []
        near = [*args, *(inner for arg in args for inner in nodes[arg].args)]
        return [each for each in dict.fromkeys(near) if nodes[each].op != ops.CONST]

    def _rewind(self, time: int) -> None:
        while len(self._log) > time:
            node, before, related = self._log.pop()
            self.origins[node] = self.origins[node][:-1]
            if before is None:
                del self.known[node]
            else:
                self.known[node] = before
            for other in related:
                self.relations[other].pop()
                if not self.relations[other]:
                    del self.relations[other]

    def _on_entry(self, block: Block) -> list[Fact]:
        flow = self.numbering.flow
        sources = [each for each in flow.sources[block] if not flow.dominates(block, each)]
        if len(sources) == 1:
            return edge_facts(sources[0], block)
        if block in flow.headers:
            return []
        return self._on_every_edge(block, [each for each in sources if is_taken(each, block)])

    def _by_induction(self, block: Block) -> list[Fact]:
        phis = block.phis() if block in self.numbering.flow.headers else ()
        return [
            Fact(phi, known, defined=False)
            for phi in phis
            if (known := invariant(self.numbering, phi))
        ]

    def _on_every_edge(self, block: Block, sources: list[Block]) -> list[Fact]:
        """The facts at a join: for each value and each phi, the union of what the edges say."""
        numbering, dag = self.numbering, self.numbering.dag
        edges = [self._on_edge(source, block) for source in sources]
        if not any(edges):
            return []
        facts = []
        for node in min(edges, key=len):
            members = [v for v in numbering.members.get(node, ()) if numbering.nodes.get(v) == node]
            if members and all(node in edge for edge in edges):
                facts.append(Fact(members[0], reduce(join, (edge[node] for edge in edges)), False))
        for phi in block.phis():
            if analysed(phi.type) and phi.type.cells and not phi.type.lanes:
                inputs = dict(zip(phi.incoming, phi.args, strict=True))
                each = (
                    dag.known_under(
                        numbering.node(inputs[source]), policy.JOIN_DEPTH, edge, self.known
                    )
                    for source, edge in zip(sources, edges, strict=True)
                )
                facts.append(Fact(phi, reduce(join, each), False))
        return [fact for fact in facts if not fact.known.empty]

    def _on_edge(self, source: Block, block: Block) -> Overlay:
        """What was learnt between the block's dominator and the end of this edge."""
        numbering, parent = self.numbering, self.numbering.flow.idom
        learnt: Overlay = {}
        above = source
        for _ in range(policy.JOIN_DOMINATORS):
            if above is parent[block]:
                break
            learnt = self._learnt.get(above, {}) | learnt
            above = parent[above]
        for fact in edge_facts(source, block):
            numbering.dag.assume(numbering.node(fact.value), fact.known, self.known, learnt)
        return learnt
