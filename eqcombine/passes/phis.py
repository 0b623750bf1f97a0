"""Phis that only repeat another value: a phi of the same loop, or what a branch tested."""

from eqcombine import policy
from eqcombine.extract.editor import Editor
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import FALSE, TRUE, Value


def merge_loop_phis(editor: Editor, header: Block) -> None:
    """Loop phis that start equal and step alike are one."""
    flow = editor.flow
    entries = [source for source in flow.sources[header] if not flow.dominates(header, source)]
    starts: dict[tuple[object, ...], list[Instruction]] = {}
    for phi in list(header.phis()):
        inputs = dict(zip(phi.incoming, phi.args, strict=True))
        earlier = starts.setdefault((phi.type, *(inputs[source] for source in entries)), [])
        for other_phi in earlier[-policy.LOOP_PHI_CANDIDATES :]:
            pairs: dict[tuple[Instruction, Instruction], None] = {}
            if not (phi.dead or other_phi.dead or not editor.may_edit(phi)) and _alike(
                other_phi, phi, pairs
            ):
                for kept, other in pairs:
                    editor.weaken(kept, kept.flags - other.flags)
                editor.substitute(phi, other_phi, "twin-induction")
        earlier += [phi] * (not phi.dead)


def _alike(a: Value, b: Value, assumed: dict[tuple[Instruction, Instruction], None]) -> bool:
    """Whether they are equal, given that the pairs met on the way are: an induction over time."""
    if a is b:
        return True
    if not (isinstance(a, Instruction) and isinstance(b, Instruction)):
        return False
    if (a, b) in assumed:
        return True
    if (
        a.op != b.op
        or a.type is not b.type
        or len(assumed) == policy.LOOP_PHI_PAIRS
        or a.op == ops.FREEZE
    ):
        return False
    assumed[a, b] = None
    if a.op == ops.PHI:
        theirs = dict(zip(b.incoming, b.args, strict=True))
        inputs = zip(a.incoming, a.args, strict=True)
        return a.block is b.block and all(
            _alike(arg, theirs[source], assumed) for source, arg in inputs
        )
    if a.op not in OPERATIONS or a.imm != b.imm:
        return False
    swapped = OPERATIONS[a.op].commutes and (a.args[0] is b.args[1] or a.args[1] is b.args[0])
    operands = zip(a.args, b.args[::-1] if swapped else b.args, strict=True)
    return all(_alike(x, y, assumed) for x, y in operands)


def branched_value(phi: Instruction, flow: Flow) -> Value | None:
    """What the dominating branch or switch tests, if that is the phi's value on every edge."""
    block, fork = phi.block, flow.idom[phi.block]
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
    fits = len(phi.args) <= policy.BRANCHED_PHI_EDGES and all(
        has_value(v, s) for v, s in edges if s in flow.rank
    )
    return subject if fits else None
