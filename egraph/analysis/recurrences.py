"""What holds of a loop's phi, by induction over the trips."""

from functools import reduce

from eqcombine.egraph.analysis.transfer import join
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.known import Known, anything
from eqcombine.frontend.types import Kind

_MAX_STEPS, _MAX_EDGES, _DEPTH = 3, 4, 4


def invariant(numbering: ValueNumbering, phi: Instruction) -> Known | None:
    """A set that holds its first values and that no trip leaves, if a few guesses find one."""
    if phi.type.kind is not Kind.INT or not phi.type.cells or len(phi.args) > _MAX_EDGES:
        return None
    flow, dag, top = numbering.flow, numbering.dag, anything(phi.type.bits)
    edges = list(zip(flow.sources[phi.block], numbering.inputs(phi), strict=True))
    if any(value.op in (ops.ADD, ops.SUB) and phi in value.args for _, value in edges):
        return None  # A counter, as most are, may take any value.
    starts = [numbering.known(v) for source, v in edges if flow.rank[source] < flow.rank[phi.block]]
    guess = reduce(join, starts)
    for _ in range(_MAX_STEPS):
        if guess == top:
            break
        given = {numbering.node(phi): guess}
        trips = (dag.known_under(numbering.node(value), _DEPTH, given) for _, value in edges)
        wider = reduce(join, trips, guess)
        if wider == guess:
            return guess
        guess = wider
    return None
