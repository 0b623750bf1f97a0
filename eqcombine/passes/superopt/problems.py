"""Poses a slice as a problem for the superoptimizer, and turns its terms back into values."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import islice

from eqcombine import policy
from eqcombine.egraph.facts import Fact
from eqcombine.egraph.slice import Slice
from eqcombine.egraph.superopt.problem import Expr, Problem
from eqcombine.extract.cost import Costs, Score
from eqcombine.extract.site import Site
from eqcombine.frontend import ops
from eqcombine.frontend.values import Term, Value, constant


def problem_at(
    site: Site, slice_: Slice, facts: Iterable[Fact], members: Iterable[Value], operations: int
) -> tuple[Problem, dict[int, Value]]:
    """The problem of finding a cheaper term over `members`, and the member of each node."""
    slice_.node(site.old)
    values: dict[int, Value] = {}
    for value in members:
        values.setdefault(slice_.node(value), value)
    dying = list(islice(site.dying, policy.SUPEROPT_DYING))
    keeps = {
        node: sum(1 << bit for bit, each in enumerate(dying) if each in site.keeping(value))
        for node, value in values.items()
    }
    weight = site.weight(slice_.place.block)
    prices = tuple(_price(Score.of(site.dying[each]).cost, weight) for each in dying)
    query = slice_.refinement(site.old, site.old, facts)
    return Problem(query, tuple(keeps.items()), prices, _pricer(site.costs), operations), values


def value_of(term: Expr, members: dict[int, Value]) -> Value:
    @cache
    def value(term: Expr) -> Value:
        if term.op == ops.MEMBER:
            return members[term.imm[0]]
        if term.op == ops.CONST:
            return constant(term.type, term.imm)
        return Term(term.op, term.type, [value(arg) for arg in term.args], term.imm)

    return value(term)


def _price(cost: int, weight: int = 1) -> int:
    """Each instruction adds a little, so that of two terms that cost the same the shorter wins."""
    return 4 * cost // weight + 1


@cache
def _pricer(costs: Costs) -> Callable[[Expr], int]:
    """There is one function for each cost model, so that it can be part of a cache key."""

    @lru_cache(maxsize=1 << 12)
    def price(term: Expr) -> int:
        args = [
            constant(arg.type, arg.imm) if arg.op == ops.CONST else Value(ops.ARGUMENT, arg.type)
            for arg in term.args
        ]
        return _price(costs.cost(Term(term.op, term.type, args, term.imm)))

    return price
