"""Values of the source that stand in for the target's.

Where the two are equal, the target goes on with the source's node. All that follows from it is
then the same nodes in both functions, and the source's facts apply as they are.
"""

from collections import Counter
from functools import cached_property

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Local
from eqcombine.frontend.types import I1, Kind
from eqcombine.verifier.bdd import Condition
from eqcombine.verifier.branches import Branches
from eqcombine.verifier.efforts import WITH_FACTS
from eqcombine.verifier.prover import Prover
from eqcombine.verifier.source import Source, kind_of

_MAX_CANDIDATES = 4
"""How many of the source's nodes one of the target's is compared with."""


class Substitution:
    def __init__(self, source: Source, prover: Prover, branches: Branches) -> None:
        self._source, self._prover, self._branches = source, prover, branches
        self._space, self._graph = source.space, source.space.graph

    @cached_property
    def _users(self) -> dict[int, list[int]]:
        """The source's values, by their operands."""
        found: dict[int, list[int]] = {}
        for each in dict.fromkeys(self._source.nodes.values()):
            for arg in self._graph.nodes[each].args:
                found.setdefault(arg, []).append(each)
        return found

    def of_phi(self, where: Condition, new: int) -> int:
        """An equal phi of the source that differs only in its gates, or else `new`."""
        graph, refines = self._graph, self._prover.refines
        if not graph.is_phi(new) or new < self._source.first_of_target:
            return new
        users = (old for arm in graph.nodes[new].args for old in self._users.get(arm, ()))
        for old, _ in Counter(filter(graph.is_phi, users)).most_common(_MAX_CANDIDATES):
            if refines(where, new, old, 0) and refines(where, old, new, 0):
                return old
        return new

    def of_operation(self, where: Condition, new: int) -> int:
        """An equal node of the source on the same operands, or else `new`.

        It may have more flags if those hold, or be a `sext` of a value that is not negative.
        """
        graph, prover, after = self._graph, self._prover, self._graph.nodes[new]
        if new >= self._source.first_of_target and new in graph.choices:
            return self._of_choice(where, new)
        if new < self._source.first_of_target or not graph.is_function(new):
            return new
        for old in self._users.get(after.args[0], ()):
            before = graph.nodes[old]
            if (before.type, before.args, before.imm) != (after.type, after.args, after.imm):
                continue
            is_zext = (before.op, after.op) == (ops.SEXT, ops.ZEXT) and not after.type.lanes
            if is_zext and prover.arithmetic.not_negative(where, after.args[0], WITH_FACTS):
                return old
            is_weaker = before.op == after.op and after.flags < before.flags
            if is_weaker and graph.is_function(old) and prover.defined(where, old) is not None:
                return old
        return self._as_phi(where, new) if after.op == ops.SELECT else new

    def _of_choice(self, where: Condition, new: int) -> int:
        """Float arithmetic of the source that can pick the same NaN as `new`, or else `new`."""
        nodes, prover, after = self._graph.nodes, self._prover, self._graph.nodes[new]
        shared = (arg for arg in after.args if nodes[arg].op != ops.CONST)
        users = dict.fromkeys(old for arg in shared for old in self._users.get(arg, ()))
        olds = [e for e in users if (nodes[e].op, nodes[e].flags) == (after.op, after.flags)]
        olds = [each for each in olds if prover.choices.may_imitate(each, new)]
        olds.sort(key=lambda old: sorted(nodes[old].args) != sorted(after.args))
        for old in olds[:_MAX_CANDIDATES] if after.type.kind is Kind.FLOAT else ():
            if prover.refines(where, old, new, 0):
                return old
        return new

    def _as_phi(self, where: Condition, select: int) -> int:
        """A select that stands for a branch of the source becomes the phi that it replaces."""
        bdd, (_, type_, (test, *arms), _, flags, _) = self._space.bdd, self._graph.nodes[select]
        if flags or type_ is I1 or self._graph.type(test) is not I1:
            return select
        if (holds := self._branches.matched(where, test, 0)) is None:
            return select
        gates = zip((bdd.both(where, holds), bdd.without(where, holds)), arms, strict=True)
        return self._space.conditions.merge([(gate, arm) for gate, arm in gates if gate])

    def is_demanded(self, where: Condition, new: int, user: Local) -> bool:
        """Whether `new` refines a value that a like user in the source needs well defined."""
        facts = self._space.facts
        for guard, old in self._source.demanded.get(kind_of(user), ()):
            is_likely = facts.covers(guard, where) and self._space.samples.resemble(old, new)
            if is_likely and self._prover.refines(where, old, new, WITH_FACTS):
                facts.add_defined(new, where)
                return True
        return False
