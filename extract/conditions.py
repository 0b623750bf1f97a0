"""Recognizing a condition however it is written, once the e-graph that equated two is gone."""

from collections.abc import Sequence
from functools import cache, partial

from eqcombine import policy
from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.normalize.logic import MEANINGS, atoms_of
from eqcombine.egraph.normalize.predicates import passing_values
from eqcombine.egraph.normalize.value_sets import is_subset
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.frontend import ops
from eqcombine.frontend.values import Value

_ALWAYS = (1 << (1 << policy.CONDITION_TESTS)) - 1
_UNSIGNED = {ops.SLT: ops.ULT, ops.SLE: ops.ULE, ops.SGT: ops.UGT, ops.SGE: ops.UGE}
_COMPARES = {ops.EQ, ops.NE, *_UNSIGNED, *_UNSIGNED.values()}


class Conditions(ValueNumbering):
    """Nodes for telling how often a condition holds, which must never justify a change.

    A frozen value is the value itself, and a compare of extended values is that of the narrow ones.
    """

    def _lower(self, value: Value, parts: Sequence[Value]) -> int:
        if value.op == ops.FREEZE:
            return self.node(value.args[0])
        if value.op in _COMPARES:
            op, (a, b) = value.op, (self.nodes[part] for part in parts)
            while extension := self._common_extension(a, b):
                op = _UNSIGNED.get(op, op) if extension == ops.ZEXT else op
                a, b = self.dag.nodes[a].args[0], self.dag.nodes[b].args[0]
            return self.dag.lower(op, value.type, (a, b))
        return super()._lower(value, parts)

    def _common_extension(self, a: int, b: int) -> str | None:
        nodes = self.dag.nodes
        first, second = nodes[a], nodes[b]
        if first.op != second.op or first.op not in (ops.SEXT, ops.ZEXT):
            return None
        return first.op if nodes[first.args[0]].type is nodes[second.args[0]].type else None


def conjunction(dag: Canonical, condition: int) -> tuple[int, int, bool] | None:
    """Two conditions, and the value that this one has exactly when both hold."""
    node, plain = dag.literal(condition)
    op, type_, args = dag.nodes[node][:3]
    negated = partial(dag.node, ops.NOT, type_)
    if op == ops.AND:
        return args[0], args[1], plain
    if op == ops.OR:
        return negated(args[0]), negated(args[1]), not plain
    if op != ops.SELECT or (args[1] in dag.values) == (args[2] in dag.values):
        return None
    guard, other, fixed = args if args[2] in dag.values else (negated(args[0]), args[2], args[1])
    return (guard, negated(other), not plain) if dag.values[fixed] else (guard, other, plain)


class Spellings:
    def __init__(self, dag: Canonical) -> None:
        self._dag = dag
        self._passing = cache(partial(passing_values, dag))

    def agree(self, a: int, b: int) -> bool | None:
        """True for one condition, False for opposites, and None if neither is evident."""
        if (verdict := self._pass_alike(a, b)) is not None:
            return verdict
        tests: list[int] = []
        first, second = (self._table(node, tests, policy.CONDITION_DEPTH) for node in (a, b))
        if first is None or second is None:
            return None
        return {0: True, _ALWAYS: False}.get(first ^ second)

    def _pass_alike(self, a: int, b: int) -> bool | None:
        """As `x u> 0` and `x != 0` do, by the values of one integer."""
        if a == b:
            return True
        for node, ours in self._passing(a).items():
            if theirs := self._passing(b).get(node):
                known = self._dag.known[node]
                for verdict, side in ((True, theirs), (False, ~theirs)):
                    if is_subset(ours, side, known) and is_subset(~ours, ~side, known):
                        return verdict
        return None

    def _table(self, node: int, tests: list[int], depth: int) -> int | None:
        """Its truth table over `tests`, to which it adds those that are new."""
        op, _, args = self._dag.nodes[node][:3]
        if node in self._dag.values:
            return _ALWAYS * self._dag.values[node]
        if op in MEANINGS and depth:
            tables = [self._table(arg, tests, depth - (op != "not")) for arg in args]
            return None if None in tables else MEANINGS[op](*tables) & _ALWAYS
        columns = atoms_of(policy.CONDITION_TESTS)
        for test, column in zip(tests, columns, strict=False):
            if (verdict := self._pass_alike(node, test)) is not None:
                return column if verdict else _ALWAYS ^ column
        tests.append(node)
        return columns[len(tests) - 1] if len(tests) <= policy.CONDITION_TESTS else None
