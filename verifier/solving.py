"""Asking the solver, and charging the budget. Most queries are false, so cheap tests come first."""

from collections.abc import Iterable

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import MAYBE_UNDEF, Dag, Node, Query
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.prove import prove, without_undef
from eqcombine.frontend.semantics.simulate import survives
from eqcombine.frontend.values import UNDEF
from eqcombine.verifier.efforts import Effort
from eqcombine.verifier.limits import Budget

_PRODUCTS = (
    ops.UMUL_WITH_OVERFLOW,
    ops.SMUL_WITH_OVERFLOW,
    ops.MUL,
    ops.UDIV,
    ops.SDIV,
    ops.UREM,
    ops.SREM,
    ops.FMUL,
    ops.FDIV,
    ops.FREM,
    ops.FMA,
    ops.SQRT,
)
_ROWS_OF_ROUNDING = 24
_EXPOSE_CHOICES = (ops.FREEZE, ops.BITCAST, ops.COPYSIGN)
_WORK_PER_NODE = 40
_WORK_PER_QUERY, _WORK_PER_ADDER = 1000, 4
_WORK_PER_STEP = 8
_SMALL = 500
"""On a query that weighs more, a step of the solver takes longer in proportion."""
_LEAST_STEPS = 1000
_MAX_READS = 4
"""A circuit that reads undef is built up to about so many times."""


def weight(nodes: Iterable[Node]) -> int:
    """The size of a circuit, in one-bit adders. The solver's limit does not cover building it."""
    return sum(cell.bits * _rows(each) for each in nodes for cell in each.type.cells)


def _rows(node: Node) -> int:
    if is_heavy(node):
        return node.type.cells[0].bits if node.op in _PRODUCTS else _ROWS_OF_ROUNDING
    return 1 + 2 * len(node.flags) if node.op == ops.GEP else 1


def is_heavy(node: Node) -> bool:
    return node.op in _PRODUCTS or (node.op in OPERATIONS and OPERATIONS[node.op].arithmetic)


def is_product(graph: Dag, index: int) -> bool:
    """Whether a node multiplies or divides by something that is not constant."""
    node = graph.nodes[index]
    return node.op in _PRODUCTS and graph.nodes[node.args[-1]].op != ops.CONST


def _samples_can_refute(query: Query, chooses: bool) -> bool:
    """Simulation allows for the choice of a NaN or a zero in the result, but for no other."""
    if any(each.op == ops.CONST and UNDEF in each.imm for each in query.nodes):
        return False
    return not (chooses and any(each.op in _EXPOSE_CHOICES for each in query.nodes))


class Solver:
    """Remembers its answers, since successive attempts at a proof ask much the same."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._decided: dict[Query, bool] = {}
        self._undecided: dict[Query, int] = {}
        """The steps that were not enough."""

    def is_valid(self, query: Query, effort: Effort, chooses: bool = False) -> bool:
        """`chooses` says that the old code has choices to make."""
        self._budget.spend(_WORK_PER_NODE * len(query.nodes))
        if query in self._decided:
            return self._decided[query]
        size, undefs = weight(query.nodes), sum(MAYBE_UNDEF in each.flags for each in query.nodes)
        whole = size * min(1 + undefs, _MAX_READS)
        if whole > effort.weight:
            return False
        if (
            query not in self._undecided
            and _samples_can_refute(query, chooses)
            and not survives(query)
        ):
            self._decided[query] = False
            return False
        if undefs and size > _SMALL and not self._solve(without_undef(query), size, effort):
            return False
        return self._solve(query, whole, effort)

    def _solve(self, query: Query, size: int, effort: Effort) -> bool:
        steps = max(effort.steps * _SMALL // max(size, _SMALL), _LEAST_STEPS)
        if query not in self._decided and self._undecided.get(query, 0) < steps:
            self._budget.spend(_WORK_PER_QUERY + _WORK_PER_ADDER * size)
            verdict = prove(query, steps)
            if verdict.proved or verdict.refuted:
                self._decided[query] = verdict.proved
            else:
                self._undecided[query] = steps
                self._budget.spend(_WORK_PER_STEP * effort.steps)
        return self._decided.get(query, False)
