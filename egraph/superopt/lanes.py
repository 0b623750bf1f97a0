"""Terms that only move lanes: one shuffle, or one extraction."""

from collections.abc import Iterator
from itertools import combinations_with_replacement

from eqcombine.egraph.superopt.problem import Expr, Problem, number
from eqcombine.egraph.superopt.trials import Trials
from eqcombine.frontend.types import I32, I64, vector
from eqcombine.frontend.values import POISON

_MOVES = ("shufflevector", "insertelement", "extractelement")


def lane_moves(problem: Problem, trials: Trials) -> Iterator[Expr]:
    rows, old = problem.claim.rows, problem.claim.old
    type_ = rows[old].type
    if all(row.op not in _MOVES for row in rows) or type_.scalable:
        return
    wanted, met = (each.reshape(-1, trials.size) for each in (trials.bits(old), trials.met))
    sources = {}
    for row, _ in sorted(problem.members, key=lambda member: member[1].bit_count()):
        source = rows[row].type
        if source.lanes and source.element is type_.element and not source.scalable:
            lanes = trials.bits(row).reshape(-1, 1, trials.size)
            fits = ((lanes == wanted) | ~met).all(2)
            found = [int(each.argmax()) if each.any() else None for each in fits.T]
            sources[Expr("member", source, (), row)] = found
    for (a, in_a), (b, in_b) in combinations_with_replacement(sources.items(), 2):
        if not type_.lanes:
            if a == b and in_a[0] is not None:
                yield Expr("extractelement", type_, (a, number(I64, in_a[0])))
            continue
        mask = [
            POISON if not matters else i if i is not None or j is None else a.type.lanes + j
            for i, j, matters in zip(in_a, in_b, map(any, met), strict=True)
        ]
        if a.type is b.type and None not in mask:
            second = b if a != b else Expr("const", a.type, (), (POISON,) * a.type.lanes)
            chosen = Expr("const", vector(I32, type_.lanes), (), tuple(mask))
            yield Expr("shufflevector", type_, (a, second, chosen))
