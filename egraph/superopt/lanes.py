"""Terms that only move lanes: one shuffle, or one extraction."""

from collections.abc import Iterator
from itertools import combinations_with_replacement

from eqcombine.egraph.superopt.problem import Expr, Problem, number
from eqcombine.egraph.superopt.trials import Trials
from eqcombine.frontend import ops
from eqcombine.frontend.types import I32, I64, vector
from eqcombine.frontend.values import POISON

_MOVES = (ops.SHUFFLEVECTOR, ops.INSERTELEMENT, ops.EXTRACTELEMENT)


def lane_moves(problem: Problem, trials: Trials) -> Iterator[Expr]:
    nodes, old = problem.query.nodes, problem.query.old
    type_ = nodes[old].type
    if all(node.op not in _MOVES for node in nodes) or type_.scalable:
        return
    wanted, met = (each.reshape(-1, trials.size) for each in (trials.bits(old), trials.met))
    sources = {}
    for node, _ in sorted(problem.members, key=lambda member: member[1].bit_count()):
        source = nodes[node].type
        if source.lanes and source.element is type_.element and not source.scalable:
            lanes = trials.bits(node).reshape(-1, 1, trials.size)
            fits = ((lanes == wanted) | ~met).all(2)
            found = [int(each.argmax()) if each.any() else None for each in fits.T]
            sources[Expr(ops.MEMBER, source, (), (node,))] = found
    for (a, in_a), (b, in_b) in combinations_with_replacement(sources.items(), 2):
        if not type_.lanes:
            if a == b and in_a[0] is not None:
                yield Expr(ops.EXTRACTELEMENT, type_, (a, number(I64, in_a[0])))
            continue
        mask = [
            POISON if not matters else i if i is not None or j is None else a.type.lanes + j
            for i, j, matters in zip(in_a, in_b, map(any, met), strict=True)
        ]
        picked = tuple(lane for lane in mask if lane is not None)
        if a.type is b.type and len(picked) == len(mask):
            second = b if a != b else Expr(ops.CONST, a.type, (), (POISON,) * a.type.lanes)
            chosen = Expr(ops.CONST, vector(I32, type_.lanes), (), picked)
            yield Expr(ops.SHUFFLEVECTOR, type_, (a, second, chosen))
