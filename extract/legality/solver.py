"""When the legality check asks the solver, and how much work each query gets."""

from enum import Enum, auto
from functools import lru_cache

from eqcombine import policy
from eqcombine.extract.legality.floats import needs_float_circuit
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import MAYBE_UNDEF, Node, Query, cone
from eqcombine.frontend.semantics.prove import QUICK, effort_for, prove
from eqcombine.frontend.semantics.simulate import survives
from eqcombine.frontend.semantics.verdict import Verdict
from eqcombine.frontend.types import Kind

_PRODUCTS = (ops.MUL, ops.UDIV, ops.UREM, ops.SDIV, ops.SREM)

plausible = lru_cache(maxsize=1 << 14)(survives)
"""Whether a query holds on every simulated input."""


class Doubt(Enum):
    """A question that the structure of a change leaves open."""

    VALUE = auto()
    """No rule vouches that the total values are equal."""
    POISON = auto()
    """The new value may be poison where the old one was not."""
    UNDEF = auto()
    """The new value reads twice what may be undef."""
    TRAPS = auto()
    """A new division may trap where nothing did."""
    NAN_BITS = auto()
    """The bits of a computed NaN, which the e-graph takes as fixed, can be seen."""


class Solver:
    """The solver's budget and record for one function."""

    def __init__(self, is_patient: bool, easy_nodes: int) -> None:
        self.is_patient = is_patient
        """Whether to ask even where the solver is likely to be slow."""
        self._easy_nodes = easy_nodes
        self.undecided = 0
        self.refuted: list[Query] = []
        """Queries that the e-graph vouched for and that are false, and so show a bug of ours."""

    def narrowed(self, query: Query, doubts: set[Doubt]) -> Query:
        """An easier query that is enough, if the total values are known to be equal."""
        if not doubts <= {Doubt.POISON, Doubt.TRAPS}:
            return query
        if Doubt.POISON not in doubts:
            return query._replace(new=query.old)
        nodes, type_ = query.nodes, query.nodes[query.old].type
        if type_.kind is not Kind.INT or all(node.op not in _PRODUCTS for node in nodes):
            return query
        # `old | (new & 0)` has the old value and the new one's poison.
        zero = Node(ops.CONST, type_, (), (0,) * len(type_.cells))
        poison = Node(ops.AND, type_, (query.new, len(nodes)))
        either = Node(ops.OR, type_, (query.old, len(nodes) + 1))
        return query._replace(nodes=(*nodes, zero, poison, either), new=len(nodes) + 2)

    def can_afford(self, query: Query, saves: bool) -> bool:
        """Large queries about undef are slow to give up on, and one function's tend to be alike."""
        if not self.is_patient:
            return saves and self._is_easy(query)
        is_hopeless = _has_undef(query) and effort_for(query) < QUICK
        has_patience = self.undecided < policy.UNDECIDED_QUERIES and not is_hopeless
        return has_patience or (saves and self._is_easy(query))

    def decide(self, query: Query) -> Verdict:
        if self.is_patient:
            work = effort_for(query)
        elif _has_undef(query) and effort_for(query) < QUICK:
            # Each read of undef copies the circuits above it, which makes every step slow.
            work = QUICK // 8 if _wide_products(query) else QUICK // 4
        else:
            work = QUICK
        verdict = prove(query, work)
        self.undecided += not (verdict.proved or verdict.refuted)
        return verdict

    def proves_cheaply(self, query: Query) -> bool:
        """For what is welcome but not needed, such as one more flag."""
        is_small = len(query.nodes) <= self._easy_nodes // 2 and self._is_easy(query)
        work = min(effort_for(query), QUICK) if self.is_patient else QUICK // 4
        return (self.is_patient or is_small) and plausible(query) and prove(query, work).proved

    def _is_easy(self, query: Query) -> bool:
        """Whether it is small, with no float arithmetic, and no wide multiplication or division
        that only one side has."""
        nodes = query.nodes
        if len(nodes) > self._easy_nodes or any(needs_float_circuit(n, nodes) for n in nodes):
            return False
        own = set(cone(nodes, query.old)) ^ set(cone(nodes, query.new))
        return own.isdisjoint(_wide_products(query))


def _has_undef(query: Query) -> bool:
    return any(MAYBE_UNDEF in node.flags for node in query.nodes)


def _wide_products(query: Query) -> list[int]:
    """The multiplications and divisions that the solver needs a large circuit for."""
    nodes = query.nodes
    return [
        index
        for index, node in enumerate(nodes)
        if node.op in _PRODUCTS and node.type.bits > 16 and nodes[node.args[1]].op != ops.CONST
    ]
