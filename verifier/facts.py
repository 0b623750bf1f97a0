"""What may be assumed, because a run in which it is false has undefined behaviour in the source."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from eqcombine.frontend import ops
from eqcombine.frontend.types import I1
from eqcombine.verifier.bdd import ALWAYS, NEVER, Bdd, Condition, Level
from eqcombine.verifier.conditions import Conditions
from eqcombine.verifier.graph import STATE, Graph
from eqcombine.verifier.identities import COMPARES

REACH = 3
"""A fact counts as being about the nodes this far below it."""

_INJECTIVE = {ops.ADD, ops.SUB, ops.XOR, ops.NOT, ops.ZEXT, ops.SEXT, ops.BITCAST}
"""If the result of one of these is well defined, so are the operands."""
_MAX_DEPTH = 8


class Facts:
    """Each fact has a guard. The guard of what follows a call says that the call has returned, so
    a later fact may be used at an earlier place, but never to excuse what a callee can see."""

    def __init__(self, graph: Graph, bdd: Bdd, conditions: Conditions) -> None:
        self._graph, self._bdd, self._conditions = graph, bdd, conditions
        self._defined: dict[int, tuple[Condition, ...]] = {}
        """Guards under which each node is neither poison nor undef. They are kept apart because
        their union is costly, and most nodes are never asked about."""
        self.invariants: dict[int, Condition] = {}
        """Where each node of one bit is true or poison."""
        self.possible = ALWAYS
        """Where the source neither reaches `unreachable` nor breaks an assumption."""
        self._feasible = ALWAYS
        """`possible`, without the combinations of atoms that the solver has ruled out."""
        self._about: dict[int, list[int]] = {}
        self._indexed: set[int] = set()
        self._unindexed: list[int] = []
        self._atoms_indexed = 0

    def exclude(self, undefined: Condition) -> None:
        self.possible = self._bdd.without(self.possible, undefined)
        self.learn(undefined)

    def learn(self, infeasible: Condition) -> None:
        self._feasible = self._bdd.without(self._feasible, infeasible)

    def feasible(self, condition: Condition, other: Condition = ALWAYS) -> bool:
        """Whether, for all that is known, both may be true."""
        return self._bdd.meet(self._bdd.both(condition, other), self._feasible)

    def feasible_path(self, condition: Condition) -> dict[Level, bool]:
        return self._bdd.cube(self._bdd.both(condition, self._feasible))

    def covers(self, cover: Condition, where: Condition) -> bool:
        """Whether `cover` holds on every feasible path of `where`."""
        return self._bdd.implies(where, cover) or not self._bdd.meet(where, self._feasible, cover)

    @contextmanager
    def hypothetically(self) -> Iterator[None]:
        """Afterwards, forgets all that was added or learned."""
        saved = dict(self._defined), dict(self.invariants), self._feasible
        yield
        self._defined, self.invariants, self._feasible = saved

    def add_invariant(self, node: int, guard: Condition) -> None:
        self.invariants[node] = self._bdd.either(self.invariants.get(node, NEVER), guard)
        self._unindexed.append(node)

    def is_invariant(self, node: int, where: Condition) -> bool:
        return self.covers(self.invariants.get(node, NEVER), where)

    def add_defined(self, index: int, guard: Condition, depth: int = _MAX_DEPTH) -> None:
        known = self._defined.get(index, ())
        if not self._graph.may_be[index] or not guard or guard in known:
            return
        if any(self._bdd.implies(guard, each) for each in (*known[:1], *known[1:][-1:])):
            return
        if self._graph.is_poison(index):
            self.learn(guard)
        self.note_defined(index, guard)
        self._unindexed.append(index)
        if depth:
            for operand, where in self._consequences(index, guard):
                self.add_defined(operand, where, depth - 1)

    def note_defined(self, index: int, guard: Condition) -> None:
        """Records what follows from other facts. Queries are not told of it."""
        self._defined[index] = (*self._defined.get(index, ()), guard)

    def has_defined(self, index: int) -> bool:
        return index in self._defined

    def where_defined(self, index: int, wanted: Condition = NEVER) -> Condition:
        """Where a node is known to be well defined, or a part of that which covers `wanted`."""
        if not self._graph.may_be[index]:
            return ALWAYS
        guards = self._defined.get(index, (NEVER,))
        if len(guards) > 1:
            if wanted in guards:
                return wanted
            if wanted and self._bdd.implies(wanted, guards[0]):
                return guards[0]
            guards = self._defined[index] = (self._bdd.union(guards),)
        return guards[0]

    def _consequences(self, index: int, guard: Condition) -> list[tuple[int, Condition]]:
        """What else is well defined, and where, if this node is."""
        graph, bdd = self._graph, self._bdd
        op, type_, args, imm, flags, _ = graph.nodes[index]
        if op == ops.PHI:
            return self._under(guard, self._conditions.arms(index))
        if index in graph.choices or not args:
            return []
        if graph.has_promises(index) and len(flags) > 1:
            return [(graph.flagged(args[0], frozenset([flag])), guard) for flag in sorted(flags)]
        if op == ops.GEP:
            return [(arg, guard) for arg in (args if "nusw" in flags and all(imm) else args[:1])]
        if op == ops.INSERTVALUE:
            return [(args[1], guard)]
        if op in _INJECTIVE or (op == ops.TRUNC and flags):
            return [(arg, guard) for arg in args]
        if flags and type_ is I1:
            return [(graph.apply(op, type_, *args, imm=imm), guard)]
        if op == ops.SELECT and graph.type(args[0]) is I1 and self._decides(args, guard):
            taken = self._conditions.of(args[0])
            arms = (args[1], bdd.both(guard, taken)), (args[2], bdd.without(guard, taken))
            return [(args[0], guard), *arms]
        if op in (ops.SELECT, ops.OPAQUE, ops.LOAD, ops.CALL) or type_.lanes or type_.fields:
            return []
        if op in COMPARES and graph.integer(args[1]) is not None:
            return self._of_compared(index, guard)
        whole = (arg for arg in args if len(graph.type(arg).cells) == 1)
        return [(arg, guard) for arg in whole if not graph.may_be_undef(arg)]

    def _under(
        self, guard: Condition, arms: Iterable[tuple[Condition, int]]
    ) -> list[tuple[int, Condition]]:
        may_be = self._graph.may_be
        return [(arm, self._bdd.both(guard, gate)) for gate, arm in arms if may_be[arm]]

    def _of_compared(self, test: int, guard: Condition) -> list[tuple[int, Condition]]:
        """The consequences of a well-defined comparison with a constant.

        If its operand may be undef, the comparison still distributes over a phi or a select.
        """
        graph, (op, _, (value, limit), *_) = self._graph, self._graph.nodes[test]
        node = graph.nodes[value]
        if not graph.may_be_undef(value):
            return [(value, guard)]
        if node.op == ops.PHI:
            arms = self._conditions.arms(value)
            return self._under(guard, [(gate, graph.compare(op, arm, limit)) for gate, arm in arms])
        if node.op == ops.SELECT and not node.flags:
            results = [graph.compare(op, arm, limit) for arm in node.args[1:]]
            return [(graph.select(node.args[0], *results), guard)]
        return []

    def _decides(self, operands: tuple[int, ...], guard: Condition) -> bool:
        """Whether the condition of a well-defined select cannot be undef."""
        graph, (test, then, otherwise) = self._graph, operands
        are_distinct = then != otherwise and None not in map(graph.integer, (then, otherwise))
        is_known = self._bdd.implies(guard, self.where_defined(test, guard))
        return are_distinct or is_known or not graph.may_be_undef(test)

    def about(self, index: int) -> list[int]:
        """The facts and atoms that read a node, or are that node."""
        if self._atoms_indexed < len(self._conditions.levels):
            self._unindexed += list(self._conditions.levels)[self._atoms_indexed :]
            self._atoms_indexed = len(self._conditions.levels)
        for fact in self._unindexed:
            if fact not in self._indexed:
                self._indexed.add(fact)
                for each in self._read_by(fact):
                    self._about.setdefault(each, []).append(fact)
        self._unindexed.clear()
        return self._about.get(index, [])

    def _read_by(self, fact: int) -> list[int]:
        graph, depths = self._graph, {fact: REACH if self._graph.type(fact) is I1 else 1}
        found = [fact]
        for index in found:
            node = graph.nodes[index]
            depth = depths[index] - (node.op not in (ops.BITCAST, ops.PTRTOINT, ops.NOT))
            for arg in node.args if depth >= 0 and node.op != ops.LOAD else ():
                below = graph.nodes[arg]
                if arg not in depths and below.op != ops.CONST and below.type is not STATE:
                    depths[arg] = depth
                    found.append(arg)
        return found
