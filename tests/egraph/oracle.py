"""What the analyses and the normal forms are held to: every value, and the operation table."""

from functools import cache

import numpy as np

from eqcombine.frontend.semantics.simulate import Simulation


@cache
def members(known):
    return [value for value in range(1 << known.width) if value in known]


def checked_pairs(form, dag):
    """How many pairs of nodes the form calls equal. Simulation must agree on each."""
    pairs = [(a, b) for a, b in form(dag, list(range(len(dag.nodes)))) if a != b]
    run = Simulation(dag.nodes, poison=False) if pairs else None
    for a, b in pairs:
        assert dag.nodes[a].type is dag.nodes[b].type
        differ = run.values[a][0].bits.ne(run.values[b][0].bits) & run.admitted
        assert not np.count_nonzero(differ.array), (a, b, list(enumerate(dag.nodes)))
    return len(pairs)
