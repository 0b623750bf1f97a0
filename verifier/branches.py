"""The target's branch conditions, in terms of what the source tests.

Where a condition refines one of the source's, both take the same variable. Then the guards of the
two functions are equal wherever their paths meet, with no help from the solver.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from itertools import islice

from eqcombine.frontend import ops
from eqcombine.frontend.types import I1
from eqcombine.verifier.bdd import NEVER, Condition
from eqcombine.verifier.efforts import MAX_EFFORT, WITH_FACTS
from eqcombine.verifier.prover import Prover
from eqcombine.verifier.state import Branch
from eqcombine.verifier.workspace import Workspace

_LOGIC = (ops.NOT, ops.AND, ops.OR, ops.XOR, ops.SELECT, ops.PHI)
_NEARBY = 20
_AHEAD = 3
_CANDIDATES = (8, 4, 3, 2, 1)
"""How many of the source's tests each effort is spent on."""

Counterparts = list[tuple[Condition, int]]
"""Well-defined nodes of the source, each with the part of a guard in which it is the value."""


class Branches:
    def __init__(self, space: Workspace, prover: Prover, branches: Sequence[Branch]) -> None:
        self._space, self._graph, self._bdd = space, space.graph, space.bdd
        self._conditions, self._prover, self._branches = space.conditions, prover, branches
        self._atoms = list(space.conditions.levels)
        self._next: dict[Condition, list[int]] = {}
        self._first_of_target = prover.choices.first_of_target

    def condition(self, where: Condition, node: int) -> Condition | None:
        """Where a node of one bit is true, or None unless it is well defined."""
        for effort in range(WITH_FACTS + 1):
            if (found := self.plain_condition(where, node, effort)) is not None:
                return found
        for effort in range(WITH_FACTS + 1, MAX_EFFORT + 1):
            if (own := self._well_defined(where, node, effort - 1)) is not None:
                return self._new_condition(where, own)
            if (found := self.matched(where, node, effort)) is not None:
                return found
        return self._new_condition(where, node) if self._prover.is_defined(where, node) else None

    def plain_condition(self, where: Condition, node: int, effort: int) -> Condition | None:
        """Like `condition`, for a node that matches the source's tests or is plainly defined."""
        found = self.matched(where, node, effort)
        if found is None and effort and (own := self._well_defined(where, node, 0)) is not None:
            return self._new_condition(where, own)
        return found

    def cases(
        self, where: Condition, node: int, constants: Sequence[int]
    ) -> list[Condition] | None:
        """Where a node equals each constant, or None unless it is well defined."""
        parts = None
        if self._graph.nodes[node].op == ops.FREEZE and node >= self._first_of_target:
            return self._chain(where, node, constants)
        for effort in range(MAX_EFFORT + 1):
            if parts := self._counterparts(where, node, effort):
                break
            if effort and (own := self._well_defined(where, node, effort)) is not None:
                parts = [(where, own)]
                break
        return [self._equals(where, parts, each) for each in constants] if parts else None

    def _chain(self, where: Condition, frozen: int, constants: Sequence[int]) -> list[Condition]:
        """A switch on a frozen value, where the source may test one constant after another."""
        bdd, found = self._bdd, dict[int, Condition]()
        while waiting := [each for each in constants if each not in found]:
            tests = [(each, self._graph.compare(ops.EQ, frozen, each)) for each in waiting]
            tried = ((each, self.matched(where, test, 1)) for each, test in tests[:_NEARBY])
            constant, holds = next((each for each in tried if each[1] is not None), (None, None))
            if constant is None or holds is None:
                found |= {each: bdd.both(where, self._new_condition(where, t)) for each, t in tests}
                break
            found[constant], where = bdd.both(where, holds), bdd.without(where, holds)
        return [found[each] for each in constants]

    def _equals(self, where: Condition, parts: Counterparts, constant: int) -> Condition:
        tests = [(part, self._graph.compare(ops.EQ, node, constant)) for part, node in parts]
        for part, test in tests:
            self._space.facts.add_defined(test, part)
        return self._joined(where, tests)

    def _joined(self, where: Condition, parts: Counterparts) -> Condition:
        result = self._new_condition(where, parts[-1][1])
        for part, node in parts[:-1]:
            result = self._bdd.choose(part, self._new_condition(where, node), result)
        return result

    def _new_condition(self, where: Condition, node: int) -> Condition:
        """The condition of a node. Any new variable is ordered next to the guard's latest one."""
        self._conditions.place = self._bdd.top(where)
        return self._conditions.of(node)

    def _well_defined(self, where: Condition, node: int, effort: int) -> int | None:
        """A well-defined node with the same value, made from the source's as far as possible."""
        prover, graph = self._prover, self._graph
        olds = graph.nearby(self._candidates(where, node, 1)[:6], 120)
        rewritten = prover.in_source_terms(where, node, olds, max(effort, 1))[0]
        if not graph.choices.isdisjoint(range(node + 1, rewritten + 1)):
            rewritten = node
        for each in dict.fromkeys([rewritten, node] if effort else [rewritten]):
            if prover.is_defined(where, each, effort):
                return each
        return None

    def matched(self, where: Condition, index: int, effort: int) -> Condition | None:
        """The condition of a well-defined node that is made only of the source's tests."""
        graph, bdd, node = self._graph, self._bdd, self._graph.nodes[index]
        if not self._space.facts.feasible(where):
            return NEVER
        if node.op == ops.NOT:
            inner = self.matched(where, node.args[0], effort)
            return None if inner is None else bdd.negate(inner)
        if self._conditions.knows(index):
            is_defined = self._prover.defined(where, index) is not None
            if is_defined or self._prover.is_infeasible(
                bdd.without(where, self._guard(index)), effort
            ):
                return self._conditions.of(index)
        is_logic = node.op in _LOGIC and not node.flags
        if is_logic and (found := self._of_parts(where, index, effort)) is not None:
            return found
        if parts := self._counterparts(where, index, effort):
            return self._joined(where, parts)
        if node.op != ops.EQ or node.flags or graph.integer(node.args[1]) is None:
            return None
        parts = self._counterparts(where, node.args[0], min(effort, 1)) or []
        tests = [graph.compare(ops.EQ, each, node.args[1]) for _, each in parts]
        is_a_case = tests and all(map(self._conditions.knows, tests))
        return self._equals(where, parts, node.args[1]) if is_a_case else None

    def _of_parts(self, where: Condition, index: int, effort: int) -> Condition | None:
        """Matches a phi, a select or a logical operation by matching its operands."""
        op, _, args, *_ = self._graph.nodes[index]
        if op == ops.PHI:
            return self._conditions.over_arms(index, where, partial(self.matched, effort=effort))
        if op == ops.SELECT:
            return self._chosen(where, *args, effort=effort)
        for first, second in (args, args[::-1]) if op in (ops.AND, ops.OR) else ():
            arms = (second, self._graph.false) if op == ops.AND else (self._graph.true, second)
            found = self._chosen(where, first, *arms, effort=effort)
            if found is not None and self._is_not_poison(where, second, effort):
                return found
        return None

    def _chosen(self, where: Condition, *args: int, effort: int) -> Condition | None:
        bdd = self._bdd
        if (test := self.matched(where, args[0], effort)) is None:
            return None
        if (then := self.matched(bdd.both(where, test), args[1], effort)) is None:
            return None
        otherwise = self.matched(bdd.without(where, test), args[2], effort)
        return None if otherwise is None else bdd.choose(test, then, otherwise)

    def _is_not_poison(self, where: Condition, node: int, effort: int) -> bool:
        graph, prover = self._graph, self._prover
        anything = graph.add(ops.OR, I1, (node, graph.true))
        is_known = prover.defined(where, node) is not None
        return is_known or prover.refines(where, graph.true, anything, effort)

    def _counterparts(self, where: Condition, node: int, effort: int) -> Counterparts | None:
        graph, bdd, facts = self._graph, self._bdd, self._space.facts
        is_number = graph.type(node) is not I1 and node < self._first_of_target
        if is_number and self._prover.defined(where, node) is not None:
            return [(where, node)]
        parts, rest, tries = Counterparts(), where, _CANDIDATES[effort]
        for each in self._candidates(where, node, effort):
            if graph.type(each) is not graph.type(node):
                continue
            if effort > 1 and self._is_settled(where, each):
                continue
            if not facts.feasible(part := bdd.both(rest, self._guard(each))):
                continue
            for old in self._senses(each, node, effort):
                if self._prover.attempt(part, old, node, effort) is not None:
                    parts.append((part, old))
                    rest = bdd.without(rest, part)
                    break
            else:
                tries -= 1
            if not facts.feasible(rest):
                return parts
            if not tries:
                break
        return parts if parts and self._prover.is_infeasible(rest, effort) else None

    def _is_settled(self, where: Condition, test: int) -> bool:
        """Whether the guard already says how a test of the source turns out."""
        if not self._conditions.knows(test):
            return False
        holds = self._conditions.of(test)
        return self._bdd.implies(where, holds) or not self._bdd.meet(where, holds)

    def _senses(self, old: int, new: int, effort: int) -> list[int]:
        """A test of the source and its negation, the likelier first."""
        if not effort or self._graph.type(old) is not I1:
            return [old]
        samples, senses = self._space.samples, [old, self._graph.negation(old)]
        return senses if samples.likeness(old, new) >= 1 / 2 else senses[::-1]

    def _guard(self, test: int) -> Condition:
        return self._space.facts.where_defined(test)

    @cached_property
    def _tests(self) -> dict[int, frozenset[int]]:
        """The source's tests and their parts, each with the nodes that it is made from."""
        tested = [*(each.operand for each in self._branches), *self._atoms]
        return {each: self._ingredients(each) for each in self._parts(tested)}

    def _parts(self, tests: Iterable[int]) -> list[int]:
        graph, found = self._graph, list(dict.fromkeys(tests))
        seen = set(found)
        for each in found:
            node = graph.nodes[each]
            if node.op in _LOGIC and node.type is I1:
                found += [arg for arg in node.args if arg not in seen][:_NEARBY]
                seen.update(node.args)
        return [each for each in found if graph.nodes[each].op not in (ops.CONST, ops.NOT)]

    def _ingredients(self, root: int) -> frozenset[int]:
        graph = self._graph
        return frozenset(e for e in graph.nearby([root], _NEARBY) if not graph.is_constant(e))

    def _candidates(self, where: Condition, node: int, effort: int) -> list[int]:
        """The source's tests that may be the same as a node, the likeliest first."""
        bdd, samples, mine = self._bdd, self._space.samples, self._ingredients(node)
        self._space.budget.spend(len(self._tests) // 8)
        ahead, scored = self.ahead(where) if effort else [], []
        for test, theirs in self._tests.items():
            is_related = test in ahead or not mine.isdisjoint(theirs)
            if is_related and bdd.meet(where, guard := self._guard(test)):
                numbers = samples.of(node), samples.of(test)
                agree = len({a ^ b for a, b in zip(*numbers, strict=False)}) == 1
                score = len(mine & theirs) / len(mine | theirs) + (test in ahead) / 2
                score += node in theirs
                score += bdd.implies(where, guard) / 2 + agree / (1 if samples.vary(node) else 4)
                scored.append((-score, test))
        return [test for _, test in sorted(scored)]

    def ahead(self, where: Condition) -> list[int]:
        """What the source tests next on a path, after the last branch that both have taken."""
        if where not in self._next:
            bdd, found = self._bdd, []
            for guard, operand, ways in reversed(self._branches):
                is_passed = self._conditions.is_shared(bdd.top(ways[-1]), where)
                if is_passed and bdd.top(guard) <= bdd.top(where) and bdd.meet(where, guard):
                    break
                found.append((guard, operand))
            reached = (operand for guard, operand in reversed(found) if bdd.meet(where, guard))
            self._next[where] = self._parts(islice(reached, _AHEAD))
        return self._next[where]
