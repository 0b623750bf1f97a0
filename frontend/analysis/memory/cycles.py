"""Which blocks may be on a cycle, whether or not it is a natural loop."""

from itertools import accumulate

from eqcombine.frontend.analysis.flow import Flow


def cycles_over(flow: Flow) -> list[int]:
    """For each rank, how many retreating edges span it. If none does, no path leads from that
    block to itself or to an earlier one."""
    steps = [0] * (len(flow.order) + 1)
    for header in flow.headers:
        for source in flow.sources[header]:
            if flow.rank[source] >= flow.rank[header]:
                steps[flow.rank[header]] += 1
                steps[flow.rank[source] + 1] -= 1
    return list(accumulate(steps))
