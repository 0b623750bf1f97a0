"""Chains of and, or, xor, min or max as sets of terms, with no rule of associativity."""

from collections.abc import Hashable, Iterator
from functools import reduce
from itertools import product

from eqcombine.egraph.canonical import COMPARES, Canonical
from eqcombine.frontend.semantics.operations import SHIFTS

_CHAINED = frozenset({"and", "or", "xor", "umin", "umax", "smin", "smax"})
_MAX_TERMS = 32
_MAX_COMPARED = 6
"""Longer chains are not searched for parts that exist already, or for terms that may combine."""


def equal_chains(dag: Canonical, rows: list[int]) -> Iterator[tuple[int, int]]:
    """Pairs of equal rows, of which the second may be new."""
    chains: dict[tuple[str, int], frozenset[int]] = {}
    first: dict[tuple[str, frozenset[int]], int] = {}
    for row in rows:
        op, _, args, _, _ = dag.rows[row]
        if op == "select":
            op, args = _as_logic(dag, row)
        if op not in _CHAINED:
            continue
        left, right = (chains.get((op, arg)) or frozenset([arg]) for arg in args)
        terms = left ^ right if op == "xor" else left | right
        if len(terms) > _MAX_TERMS:
            continue
        chains[op, row] = terms
        groups = [[first.setdefault((op, terms), row)]] if terms else []
        if len(terms) < len(left) + len(right):
            groups.append(sorted(terms))
        if 2 < len(terms) <= _MAX_COMPARED:
            for term in sorted(terms):
                if (part := first.get((op, terms - {term}))) is not None and part not in args:
                    groups.append([part, term])
            for a, b in _related(dag, left & terms, right & terms - left):
                groups.append([a, b, *sorted(terms - {a, b})])
        if groups != [[row]]:
            others = (_joined(dag, op, row, group) for group in groups)
            yield from ((row, other) for other in others if other != row)


def _as_logic(dag: Canonical, row: int) -> tuple[str, tuple[int, ...]]:
    _, type_, (condition, a, b), _, _ = dag.rows[row]
    if type_.is_bool and dag.values.get(a) == 1:
        return "or", (condition, b)
    return ("and", (condition, a)) if type_.is_bool and dag.values.get(b) == 0 else ("", ())


def _joined(dag: Canonical, op: str, like: int, terms: list[int]) -> int:
    type_ = dag.rows[like].type
    return reduce(lambda a, b: dag.node(op, type_, a, b), terms) if terms else dag.const(type_, 0)


def _related(dag: Canonical, left: frozenset[int], right: frozenset[int]) -> list[tuple[int, int]]:
    """A pair or two of terms that a rule may combine once they are next to each other."""
    traits = {term: _traits(dag, term) for term in left | right}
    return [(a, b) for a, b in product(sorted(left), sorted(right)) if traits[a] & traits[b]][-2:]


def _traits(dag: Canonical, row: int) -> set[Hashable]:
    op, _, args, _, _ = dag.rows[row]
    if op == "not":
        is_free = dag.rows[args[0]].op in COMPARES
        return _traits(dag, args[0]) | (set() if is_free else {"const"})
    if op in COMPARES:
        compared = (_without_constant(dag, arg) for arg in args)
        return {each for each in compared if each not in dag.values}
    if op in SHIFTS:
        return {(op, args[1])}
    if op in _CHAINED:
        return {(op, arg) for arg in args}
    return {op} if op in ("const", "bswap", "bitreverse") else set()


def _without_constant(dag: Canonical, row: int) -> int:
    op, _, args, _, _ = dag.rows[row]
    return args[0] if op in ("add", "and") and args[1] in dag.values else row
