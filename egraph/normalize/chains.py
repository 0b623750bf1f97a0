"""Chains of and, or, xor, min or max as sets of terms, with no rule of associativity."""

from collections.abc import Hashable, Iterator
from functools import reduce
from itertools import product

from eqcombine.egraph.canonical import COMPARES, Canonical
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.operations import SHIFTS

_CHAINED = frozenset({ops.AND, ops.OR, ops.XOR, ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX})
_MAX_TERMS = 32
_MAX_COMPARED = 6
"""Longer chains are not searched for parts that exist already, or for terms that may combine."""


def equal_chains(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    """Pairs of equal nodes, of which the second may be new."""
    chains: dict[tuple[Opcode, int], frozenset[int]] = {}
    first: dict[tuple[Opcode, frozenset[int]], int] = {}
    for node in nodes:
        op, _, args = dag.nodes[node][:3]
        if op == ops.SELECT:
            op, args = _as_logic(dag, node)
        if op not in _CHAINED:
            continue
        left, right = (chains.get((op, arg)) or frozenset([arg]) for arg in args)
        terms = left ^ right if op == ops.XOR else left | right
        if len(terms) > _MAX_TERMS:
            continue
        chains[op, node] = terms
        groups = [[first.setdefault((op, terms), node)]] if terms else []
        if len(terms) < len(left) + len(right):
            groups.append(sorted(terms))
        if 2 < len(terms) <= _MAX_COMPARED:
            for term in sorted(terms):
                if (part := first.get((op, terms - {term}))) is not None and part not in args:
                    groups.append([part, term])
            for a, b in _related(dag, left & terms, right & terms - left):
                groups.append([a, b, *sorted(terms - {a, b})])
        if groups != [[node]]:
            others = (_joined(dag, op, node, group) for group in groups)
            yield from ((node, other) for other in others if other != node)


def _as_logic(dag: Canonical, node: int) -> tuple[Opcode, tuple[int, ...]]:
    _, type_, (condition, a, b) = dag.nodes[node][:3]
    if type_.is_bool and dag.values.get(a) == 1:
        return ops.OR, (condition, b)
    return (ops.AND, (condition, a)) if type_.is_bool and dag.values.get(b) == 0 else (ops.NONE, ())


def _joined(dag: Canonical, op: Opcode, like: int, terms: list[int]) -> int:
    type_ = dag.nodes[like].type
    return reduce(lambda a, b: dag.node(op, type_, a, b), terms) if terms else dag.const(type_, 0)


def _related(dag: Canonical, left: frozenset[int], right: frozenset[int]) -> list[tuple[int, int]]:
    """A pair or two of terms that a rule may combine once they are next to each other."""
    traits = {term: _traits(dag, term) for term in left | right}
    return [(a, b) for a, b in product(sorted(left), sorted(right)) if traits[a] & traits[b]][-2:]


def _traits(dag: Canonical, node: int) -> set[Hashable]:
    op, _, args = dag.nodes[node][:3]
    if op == ops.NOT:
        is_free = dag.nodes[args[0]].op in COMPARES
        return _traits(dag, args[0]) | (set() if is_free else {ops.CONST})
    if op in COMPARES:
        compared = (_without_constant(dag, arg) for arg in args)
        return {each for each in compared if each not in dag.values}
    if op in SHIFTS:
        return {(op, args[1])}
    if op in _CHAINED:
        return {(op, arg) for arg in args}
    return {op} if op in (ops.CONST, ops.BSWAP, ops.BITREVERSE) else set()


def _without_constant(dag: Canonical, node: int) -> int:
    op, _, args = dag.nodes[node][:3]
    return args[0] if op in (ops.ADD, ops.AND) and args[1] in dag.values else node
