"""The bits and ranges of a loop's phi, by induction over the iterations."""

from functools import reduce

from eqcombine import policy
from eqcombine.egraph.analysis.transfer import join
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.known import Known, anything
from eqcombine.frontend.types import Kind


def invariant(numbering: ValueNumbering, phi: Instruction) -> Known | None:
    """A set that holds a phi's initial values and that no iteration leaves, if one is found."""
    if (
        phi.type.kind is not Kind.INT
        or not phi.type.cells
        or len(phi.args) > policy.INVARIANT_EDGES
    ):
        return None
    flow, dag, top = numbering.flow, numbering.dag, anything(phi.type.bits)
    edges = list(zip(flow.sources[phi.block], numbering.inputs(phi), strict=True))
    if any(value.op in (ops.ADD, ops.SUB) and phi in value.args for _, value in edges):
        return None  # Most loop phis are counters, which may take any value.
    starts = [numbering.known(v) for source, v in edges if flow.rank[source] < flow.rank[phi.block]]
    guess = reduce(join, starts)
    for _ in range(policy.INVARIANT_GUESSES):
        if guess == top:
            break
        given = {numbering.node(phi): guess}
        trips = (
            dag.known_under(numbering.node(value), policy.INVARIANT_DEPTH, given)
            for _, value in edges
        )
        wider = reduce(join, trips, guess)
        if wider == guess:
            return guess
        guess = wider
    return None
