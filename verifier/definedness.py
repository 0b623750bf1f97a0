"""Where a node is neither poison nor undef, by the facts and its structure alone."""

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.verifier.bdd import Condition
from eqcombine.verifier.graph import may_create_poison
from eqcombine.verifier.workspace import Workspace

_WORK_PER_NODE = 15


class Definedness:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._failed: set[tuple[int, Condition]] = set()

    def attempt(self, where: Condition, index: int) -> Condition | None:
        """A condition under which the node is well defined, if one covers `where`."""
        graph, bdd, facts = self._space.graph, self._space.bdd, self._space.facts
        known = facts.where_defined(index, where)
        if facts.covers(known, where):
            return known
        node = graph.nodes[index]
        is_total = node.op in OPERATIONS and not may_create_poison(node.op, node.flags)
        if (index, where) in self._failed or not (is_total or node.op == ops.PHI):
            return None
        self._space.budget.spend(_WORK_PER_NODE)
        self._failed.add((index, where))
        rest = bdd.without(where, known)
        if is_total:
            valid = bdd.every(self.attempt(rest, arg) for arg in node.args)
        else:
            valid = self._space.conditions.over_arms(index, rest, self.attempt)
        if valid is None:
            return None
        self._failed.remove((index, where))
        facts.note_defined(index, valid)
        valid = bdd.either(known, valid)
        return valid if facts.covers(valid, where) else None
