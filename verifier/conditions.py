"""Path conditions: Boolean functions of atoms, which are nodes of one bit.

The variable of an atom stands for any one value that the atom may take, and for any value at all
if it is poison. A run without undefined behaviour branches only on well-defined values, so the
guard of a block is true or false whichever values are picked.
"""

from collections.abc import Callable, Iterable, Iterator

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1, Kind
from eqcombine.verifier.bdd import ALWAYS, NEVER, Bdd, Condition, Level
from eqcombine.verifier.graph import Graph
from eqcombine.verifier.ranges import settled_by_bounds

_MAX_DEPTH = 3
"""How many operations may stand between a condition and a phi of constants that decides it."""
_MAX_CASES = 64
_MAX_SHARED = 4

Cases = dict[int, Condition]
"""Constants that a value may be, each with the condition under which it is."""


class Conditions:
    def __init__(self, graph: Graph, bdd: Bdd) -> None:
        self._graph, self._bdd = graph, bdd
        self.atoms: dict[Level, int] = {}
        """The atom of each variable that has one. The others say how an event turns out."""
        self.levels: dict[int, Level] = {}
        """The variable of each atom."""
        self.of_source: set[Level] = set()
        self._shared: dict[Level, list[Condition]] = {}
        """For an atom of the source, the guards under which the target tests it too."""
        self.place: Level = 0
        """Where new variables go in the order."""
        self._conditions: dict[int, Condition] = {graph.true: ALWAYS, graph.false: NEVER}
        self._cases: dict[int, Cases] = {}
        self._partial: dict[int, tuple[Condition, Condition]] = {}
        self._room = 0
        """How many more operands of phis the test under way may look at."""
        self._tested: dict[int, Condition] = {}
        """For a value, whether it equals any of the constants that it has been compared with."""

    def outcome(self) -> Condition:
        """A new variable for how an event turns out, such as whether a call returns."""
        return self._bdd.variable(self.place)

    def merge(self, arms: Iterable[tuple[Condition, int]]) -> int:
        """The value of the arm whose condition holds."""
        gates = _by_value(arms)
        if len(gates) == 1:
            return next(iter(gates))
        return self._graph.phi({value: self._bdd.union(each) for value, each in gates.items()})

    def merge_conditions(self, arms: Iterable[tuple[Condition, Condition]]) -> Condition:
        """Like `merge`, for conditions. Where no gate holds, it is the one that most arms have."""
        (result, _), *others = sorted(_by_value(arms).items(), key=lambda each: -len(each[1]))
        for value, gates in others:
            result = self._bdd.choose(self._bdd.union(gates), value, result)
        return result

    def arms(self, phi: int) -> Iterator[tuple[Condition, int]]:
        """Each operand of a phi, with its gate."""
        node = self._graph.nodes[phi]
        return zip(node.imm, node.args, strict=True)

    def over_arms(
        self, phi: int, where: Condition, answer: Callable[[Condition, int], Condition | None]
    ) -> Condition | None:
        """Joins the answers for each operand of a phi under its gate, unless one is None."""
        bdd, result = self._bdd, NEVER
        for gate, arm in self.arms(phi):
            if (holds := answer(bdd.both(where, gate), arm)) is None:
                return None
            result = bdd.either(result, bdd.both(gate, holds))
        return result

    def inputs(self, value: int, where: Condition) -> set[int]:
        """The values other than phis that may flow into this one on the paths of `where`."""
        found, seen = [value], {value}
        for each in found:
            if self._graph.is_phi(each):
                arms = ((gate, arm) for gate, arm in self.arms(each) if arm not in seen)
                live = [arm for gate, arm in arms if self._bdd.meet(gate, where)]
                seen.update(live)
                found += live
        return {each for each in found if not self._graph.is_phi(each)}

    def share(self, condition: Condition, where: Condition) -> None:
        """Notes that the target branches on a condition of the source."""
        for part in self._bdd.parts(condition, _MAX_SHARED)[:_MAX_SHARED]:
            self._shared.setdefault(self._bdd.top(part), []).append(where)

    def is_shared(self, atom: Level, path: Condition) -> bool:
        guards = self._shared.get(atom, ()) if atom in self.of_source else ()
        return any(self._bdd.meet(path, each) for each in guards)

    def knows(self, index: int) -> bool:
        """Whether a node has been used as a condition, or as part of one."""
        return index in self._conditions

    def of(self, index: int) -> Condition:
        """Where a node of one bit is true, provided that it is well defined there."""
        if index not in self._conditions:
            self._conditions[index] = self._convert(index)
        return self._conditions[index]

    def _convert(self, index: int) -> Condition:
        graph, bdd = self._graph, self._bdd
        op, _, args, imm, flags, _ = graph.nodes[index]
        if op == ops.PHI:
            return bdd.union([bdd.both(gate, self.of(arg)) for gate, arg in self.arms(index)])
        if not graph.is_function(index):
            return self._atom(index)
        if all(graph.type(arg) is I1 for arg in args):
            logic = self._logic(op, [self.of(arg) for arg in args])
            if logic is not None:
                return logic
        if flags:
            return self.of(graph.apply(op, I1, *args, imm=imm))
        self._room = _MAX_CASES
        known, holds = self._decided(index)
        return holds if known == ALWAYS else bdd.choose(known, holds, self._comparison(index))

    def _decided(self, test: int) -> tuple[Condition, Condition]:
        """Where the path taken so far settles a test, and where the test is then true.

        Jump threading exploits this: on some paths an operand is constant, or was tested before.
        """
        graph, bdd, node = self._graph, self._bdd, self._graph.nodes[test]
        if test in self._conditions:
            return ALWAYS, self._conditions[test]
        if node.op == ops.NOT:
            known, holds = self._decided(node.args[0])
            return known, bdd.without(known, holds)
        if (settled := settled_by_bounds(graph, test)) is not None:
            return ALWAYS, ALWAYS if settled else NEVER
        if test not in self._partial:
            phis = [arg for arg in node.args if graph.is_phi(arg)]
            known = holds = NEVER
            if len(phis) == 1 and node.op in OPERATIONS and self._room > 0:
                for gate, arm in self.arms(phis[0]):
                    self._room -= 1
                    args = [arm if arg == phis[0] else arg for arg in node.args]
                    inner = self._decided(graph.apply(node.op, I1, *args, imm=node.imm))
                    known = bdd.either(known, bdd.both(gate, inner[0]))
                    holds = bdd.either(holds, bdd.both(gate, inner[1]))
            elif node.op in OPERATIONS:
                cases = self._constant_cases(test, _MAX_DEPTH)
                known, holds = bdd.union(cases.values()), cases.get(graph.true, NEVER)
            self._partial[test] = known, holds
        return self._partial[test]

    def _logic(self, op: str, operands: list[Condition]) -> Condition | None:
        bdd = self._bdd
        match op:
            case ops.NOT:
                return bdd.negate(*operands)
            case ops.AND:
                return bdd.both(*operands)
            case ops.OR:
                return bdd.either(*operands)
            case ops.XOR:
                return bdd.choose(operands[0], bdd.negate(operands[1]), operands[1])
            case ops.SELECT:
                return bdd.choose(*operands)
        return None

    def _comparison(self, index: int) -> Condition:
        """Tests of one value against different constants exclude each other by construction."""
        graph, bdd, node = self._graph, self._bdd, self._graph.nodes[index]
        atom = self._atom(index)
        if node.op != ops.EQ or graph.integer(node.args[1]) is None:
            return atom
        earlier = self._tested.get(node.args[0], NEVER)
        self._tested[node.args[0]] = bdd.either(earlier, atom)
        return bdd.without(atom, earlier)

    def _atom(self, index: int) -> Condition:
        variable = self._bdd.variable(self.place)
        level = self.levels[index] = self._bdd.top(variable)
        self.atoms[level] = index
        return variable

    def _operand(self, index: int) -> int | None:
        """The one operand that is no constant, if the node is a plain function of just that."""
        graph, node = self._graph, self._graph.nodes[index]
        varying = [arg for arg in node.args if not graph.is_constant(arg)]
        is_plain = graph.is_function(index) and len(varying) == 1
        return varying[0] if is_plain and node.type.kind is Kind.INT else None

    def _constant_cases(self, index: int, depth: int) -> Cases:
        """The constants that a value equals on some paths, each with those paths."""
        graph, bdd = self._graph, self._bdd
        node, cases = graph.nodes[index], Cases()
        if graph.integer(index) is not None:
            return {index: ALWAYS}
        if node.op == ops.PHI:
            return self._phi_cases(index)
        if depth and node.op == ops.SELECT and not node.flags and graph.type(node.args[0]) is I1:
            return self._select_cases(*node.args, depth=depth - 1)
        if not depth or (operand := self._operand(index)) is None:
            return cases
        if graph.type(operand) is I1:
            inner = {graph.true: self.of(operand), graph.false: bdd.negate(self.of(operand))}
        else:
            inner = self._constant_cases(operand, depth - 1)
        for value, condition in inner.items():
            args = [value if arg == operand else arg for arg in node.args]
            result = graph.apply(node.op, node.type, *args, imm=node.imm)
            if graph.integer(result) is not None:
                cases[result] = bdd.either(cases.get(result, NEVER), condition)
        return cases

    def _select_cases(self, test: int, *arms: int, depth: int) -> Cases:
        if not any(found := [self._constant_cases(arm, depth) for arm in arms]):
            return {}
        return {
            value: self._bdd.choose(self.of(test), *(each.get(value, NEVER) for each in found))
            for value in found[0] | found[1]
        }

    def _phi_cases(self, phi: int) -> Cases:
        if phi not in self._cases:
            bdd, cases = self._bdd, Cases()
            for gate, arg in self.arms(phi):
                for value, condition in self._constant_cases(arg, 1).items():
                    cases[value] = bdd.either(cases.get(value, NEVER), bdd.both(gate, condition))
            self._cases[phi] = cases if len(cases) <= _MAX_CASES else {}
        return self._cases[phi]


def _by_value(arms: Iterable[tuple[Condition, int]]) -> dict[int, list[Condition]]:
    gates: dict[int, list[Condition]] = {}
    for condition, value in arms:
        gates.setdefault(value, []).append(condition)
    return gates
