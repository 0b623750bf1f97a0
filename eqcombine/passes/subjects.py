"""A phi of constants that only repeats the value that its paths were told apart by."""

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.values import FALSE, TRUE, Value

_MAX_EDGES = 64


def branched_value(phi: Instruction, flow: Flow) -> Value | None:
    """What the dominating branch or switch tests, if that is the phi's value on every edge."""
    block, fork = phi.block, flow.parent[phi.block]
    last = fork.terminator
    if last.op not in (ops.BR, ops.SWITCH) or not last.args or last.args[0].type is not phi.type:
        return None
    subject = last.args[0]
    cases = [TRUE, FALSE] if last.op == ops.BR else [None, *last.cases]
    targets: dict[Value | None, Block] = dict(zip(cases, fork.successors, strict=True))

    def has_value(value: Value, source: Block) -> bool:
        if value is subject or value not in targets:
            return value is subject
        if source is fork:
            return targets[value] is block and fork.successors.count(block) == 1
        return flow.edge_dominates(fork, targets[value], source)

    edges = zip(phi.args, phi.incoming, strict=True)
    fits = len(phi.args) <= _MAX_EDGES and all(has_value(v, s) for v, s in edges if s in flow.rank)
    return subject if fits else None
