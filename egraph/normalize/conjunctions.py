"""Conjunctions and disjunctions, regrouped so that compares of the same value meet.

Two such compares always meet in an `and`, so rules need not be written again for `or`.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import combinations

from eqcombine import policy
from eqcombine.egraph.canonical import COMPARES, Canonical
from eqcombine.egraph.normalize.decisions import equal_decisions
from eqcombine.egraph.normalize.predicates import equal_predicates
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import cone

Literal = tuple[int, bool]
"""A node, and the value that it must have."""


def equal_conjunctions(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    pairs = []
    for node in nodes:
        op, type_ = dag.nodes[node][:2]
        if op not in (ops.AND, ops.OR, ops.SELECT) or not type_.is_bool:
            continue
        for holds in (True, False):
            sides = [_parts(dag, side, policy.CONJUNCTS) for side in _split(dag, (node, holds))]
            parts = [part for side in sides for part in side]
            if not 2 <= len(parts) <= policy.CONJUNCTS or (holds and len(parts) == 2):
                continue
            related = [
                (a, b)
                for a, b in combinations(parts, 2)
                if (a in sides[0]) != (b in sides[0]) and _read(dag, a[0]) & _read(dag, b[0])
            ]
            for pair in related[: policy.CONJUNCT_PAIRS]:
                both = _joined(dag, list(pair), True)
                rest = [part for part in parts if part not in pair]
                pairs += [both] * (len(parts) > 2)
                yield node, _joined(dag, [(both, True), *rest], holds)
    if pairs:
        yield from equal_predicates(dag, pairs)
        yield from equal_decisions(dag, cone(dag.nodes, *pairs))


def _split(dag: Canonical, literal: Literal) -> list[Literal]:
    """The two literals of which this one is the conjunction, if it is one."""
    node, holds = literal
    op, _, args = dag.nodes[node][:3]
    if op == (ops.AND if holds else ops.OR):
        return [(arg, holds) for arg in args]
    for chosen, arm, other in ((True, 1, 2), (False, 2, 1)) if op == ops.SELECT else ():
        if dag.values.get(args[other]) == (not holds):
            return [(args[0], chosen), (args[arm], holds)]
    return []


def _parts(dag: Canonical, literal: Literal, depth: int) -> list[Literal]:
    """The literals of which this one is the conjunction, however they are nested."""
    node, plain = dag.literal(literal[0])
    literal = node, plain == literal[1]
    sides = _split(dag, literal) if depth else []
    return [part for side in sides for part in _parts(dag, side, depth - 2)] or [literal]


def _read(dag: Canonical, node: int) -> set[int]:
    """The variables that a compare reads, their nearest operands, and a zero that it tests for."""
    op, _, args = dag.nodes[node][:3]
    if op not in COMPARES:
        return set()
    found, level = {arg for arg in args if dag.values.get(arg) == 0}, [node]
    for _ in range(policy.CONJUNCT_DEPTH):
        level = [arg for each in level for arg in dag.nodes[each].args if arg not in dag.values]
        found.update(level)
    return found


def _joined(dag: Canonical, parts: list[Literal], holds: bool) -> int:
    """A node that has the value `holds` exactly where all the literals hold."""
    type_ = dag.nodes[parts[0][0]].type
    operands = [node if value == holds else dag.node(ops.NOT, type_, node) for node, value in parts]
    return reduce(lambda a, b: dag.node(ops.AND if holds else ops.OR, type_, a, b), operands)
