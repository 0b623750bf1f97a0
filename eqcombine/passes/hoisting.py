"""Two equal instructions on different paths become one in their common dominator."""

from itertools import pairwise

from eqcombine.extract.live_ranges import Extension, extension, lifetime
from eqcombine.extract.placement import place
from eqcombine.extract.site import MAX_SLOWDOWN, end_of
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Instruction, Local
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import Term
from eqcombine.passes.editor import Editor

_MAX_CLIMB = 64
_MAX_BETWEEN = 32


def hoist(editor: Editor, first: Instruction, second: Instruction) -> Instruction | None:
    """Only if the result runs hardly more often than the two did, and need not be spilled."""
    flow, operation = editor.flow, OPERATIONS.get(first.op)
    if operation is None or operation.trap or first.pinned or second.pinned or editor.exhausted:
        return None
    if "prof" in first.metadata or "prof" in second.metadata:
        return None
    top = second.block
    for _ in range(_MAX_CLIMB):
        top = flow.parent[top]
        if flow.dominates(top, first.block):
            break
    else:
        return None
    anchor = end_of(top)
    if anchor is None or not all(flow.available(arg, anchor) for arg in first.args):
        return None
    runs = flow.frequency[first.block] + flow.frequency[second.block]
    may_speculate = not editor.costs.weighted and flow.frequency[top] <= MAX_SLOWDOWN * runs
    if not (may_speculate or _is_bound_for(top, {first.block, second.block})):
        return None
    spills = lifetime(anchor, (first, second), flow) is Extension.SPILL
    if spills and not _frees_operand(first, second, flow):
        return None
    term = Term(first.op, first.type, first.args, first.imm, first.flags & second.flags)
    if not _can_be_spelled(term):
        return None
    hoisted = place(term, anchor, flow, {}, {}, {})
    assert isinstance(hoisted, Instruction)
    editor.unite([first, second], hoisted, "hoist")
    return hoisted


def _frees_operand(first: Instruction, second: Instruction, flow: Flow) -> bool:
    """Whether an operand is spilled only for the sake of these two, so that they take its place."""
    pair = first, second
    return any(
        isinstance(arg, Local) and extension(arg, pair, pair, flow) is Extension.SPILL
        for arg in first.args
    )


def _is_bound_for(start: Block, ends: set[Block]) -> bool:
    """Whether every path from a block soon reaches one of these, and does not come round again."""
    between = list(dict.fromkeys(start.successors))
    for block in between:
        if block not in ends:
            if block is start or not block.successors or len(between) > _MAX_BETWEEN:
                return False
            between += [each for each in dict.fromkeys(block.successors) if each not in between]
    return True


def _can_be_spelled(term: Term) -> bool:
    """A new GEP has a type made of bytes, which not every series of steps fits."""
    if term.op != ops.GEP:
        return not any(flag.endswith(")") for flag in term.flags)
    scales = term.imm
    return all(scales) and all(a % b == 0 for a, b in pairwise(scales))
