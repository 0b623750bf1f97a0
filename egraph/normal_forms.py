"""Equalities that rules would reach only by blowing up, found before a unit is saturated."""

from collections.abc import Callable, Iterable

from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.normalize.case_tables import equal_by_cases, equal_orderings
from eqcombine.egraph.normalize.chains import equal_chains
from eqcombine.egraph.normalize.choices import distributed
from eqcombine.egraph.normalize.conjunctions import equal_conjunctions
from eqcombine.egraph.normalize.decisions import equal_decisions
from eqcombine.egraph.normalize.demanded import equal_where_demanded
from eqcombine.egraph.normalize.extensions import equal_extensions
from eqcombine.egraph.normalize.inversion import equal_inversions
from eqcombine.egraph.normalize.linear import equal_sums
from eqcombine.egraph.normalize.logic import equal_logic
from eqcombine.egraph.normalize.low_masks import equal_by_masks
from eqcombine.egraph.normalize.predicates import equal_predicates
from eqcombine.egraph.normalize.provenance import equal_provenance
from eqcombine.egraph.normalize.widths import equal_in_other_widths
from eqcombine.egraph.unit import Unit
from eqcombine.frontend.semantics.dag import cone
from eqcombine.frontend.values import Flags

NormalForm = Callable[[Canonical, list[int]], Iterable[tuple[int, int]]]
"""Given nodes in order, operands first, it pairs some with nodes of the same total value."""

NORMAL_FORMS: dict[str, NormalForm] = {
    "linear-form": equal_sums,
    "value-set": equal_predicates,
    "mask-as-order": equal_by_masks,
    "order-of-a-pair": equal_orderings,
    "cases-of-two-conditions": equal_by_cases,
    "regrouped-conjunction": equal_conjunctions,
    "chain-form": equal_chains,
    "truth-table": equal_logic,
    "free-inversion": equal_inversions,
    "demanded-bits": equal_where_demanded,
    "other-width": equal_in_other_widths,
    "extended-part": equal_extensions,
    "bit-provenance": equal_provenance,
    "decision-table": equal_decisions,
    "op-over-select-tree": distributed,
}


def unit_of(
    dag: Canonical, roots: Iterable[int], flags: dict[int, Flags] | None = None, light: bool = False
) -> Unit:
    """The roots, all that they read, and what the normal forms, or with `light` the first, add."""
    forms = list(NORMAL_FORMS.items())[: 1 if light else None]
    nodes = cone(dag.nodes, *roots)
    equalities = [(name, *pair) for name, form in forms for pair in form(dag, nodes)]
    if equalities:
        nodes = cone(dag.nodes, *nodes, *(other for _, _, other in equalities))
    return Unit(dag, nodes, flags or {}, equalities)
