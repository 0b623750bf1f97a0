"""Equalities that rules would reach only by blowing up, found before a unit is saturated."""

from collections.abc import Callable, Iterable

from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.normalize.conjunctions import equal_conjunctions
from eqcombine.egraph.normalize.decisions import equal_decisions
from eqcombine.egraph.normalize.demanded import equal_where_demanded
from eqcombine.egraph.normalize.inversion import equal_inversions
from eqcombine.egraph.normalize.linear import equal_sums
from eqcombine.egraph.normalize.logic import equal_logic
from eqcombine.egraph.normalize.predicates import equal_predicates
from eqcombine.egraph.normalize.provenance import equal_provenance
from eqcombine.egraph.normalize.select_trees import distributed
from eqcombine.egraph.normalize.widths import equal_in_other_widths
from eqcombine.egraph.unit import Unit
from eqcombine.frontend.semantics.dag import cone
from eqcombine.frontend.values import Flags

NormalForm = Callable[[Canonical, list[int]], Iterable[tuple[int, int]]]
"""Given nodes with operands first, it pairs some with nodes of the same total value, which it may
add to the DAG."""

NORMAL_FORMS: dict[str, NormalForm] = {
    "linear-form": equal_sums,
    "value-set": equal_predicates,
    "regrouped-conjunction": equal_conjunctions,
    "truth-table": equal_logic,
    "free-inversion": equal_inversions,
    "demanded-bits": equal_where_demanded,
    "other-width": equal_in_other_widths,
    "bit-provenance": equal_provenance,
    "decision-table": equal_decisions,
    "op-over-select-tree": distributed,
}
_LIGHT_FORMS = {"linear-form": NORMAL_FORMS["linear-form"]}


def unit_of(
    dag: Canonical, roots: Iterable[int], flags: dict[int, Flags] | None = None, light: bool = False
) -> Unit:
    """The roots, all that they read, and what the normal forms add. With `light`, only linear sums
    are normalized."""
    forms = (_LIGHT_FORMS if light else NORMAL_FORMS).items()
    nodes = cone(dag.nodes, *roots)
    equalities = [(name, a, b) for name, form in forms for a, b in form(dag, nodes) if a != b]
    if equalities:
        nodes = cone(dag.nodes, *nodes, *(other for _, _, other in equalities))
    return Unit(dag, nodes, flags or {}, equalities)
