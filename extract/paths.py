"""Where the paths out of a block go, by the weights of the branches along them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction

from eqcombine import policy
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.attributes import branch_weights
from eqcombine.frontend.ir import Block

_Ends = dict[Block | None, Fraction]
"""The chance of each end of a path: the goal, the header of a loop, or None if it is unknown.
What is missing from 1 leaves by a side exit."""


def arrival_counts(flow: Flow, fork: Block, join: Block) -> list[Fraction] | None:
    """For each edge out of `fork`, which dominates `join`, the part of its weight that gets there.

    None if that depends on a branch without weights.
    """
    stated = branch_weights(fork.terminator, flow.function.context)
    if not stated or len(stated.counts) != len(fork.successors):
        return None
    chances = _arrival_chances(flow, fork, join)
    edges = list(zip(stated.counts, fork.successors, strict=True))
    if any(count and target not in chances for count, target in edges):
        return None
    return [count * chances.get(target, Fraction()) for count, target in edges]


def run_together(flow: Flow, a: Block, b: Block) -> bool:
    """Whether each of two blocks runs once for each run of the other."""
    if a is b:
        return True
    upper, lower = sorted((a, b), key=flow.rank.__getitem__)
    if not flow.dominates(upper, lower) or leaves_loop(flow, lower, upper):
        return False
    chances = _arrival_chances(flow, upper, lower)
    return all(chances.get(target) == 1 for target in _live_edges(flow, upper)[0])


def leaves_loop(flow: Flow, source: Block, target: Block) -> bool:
    """Whether `source` is in a loop that `target` is not in."""
    loop = flow.loops.innermost(source)
    return loop is not None and not flow.loops.contains(loop, target)


def _arrival_chances(flow: Flow, start: Block, goal: Block) -> dict[Block, Fraction]:
    """For each successor of `start` for which it is known, the chance of reaching `goal` before
    `start` runs again."""
    between = _leading_to(flow, flow.sources[goal], lambda block: block not in (start, goal))
    if len(between) > policy.COUNTED_BLOCKS:
        return {}
    ends: dict[Block, _Ends] = {block: {goal: Fraction(1)} for block in (*between, goal)}
    exiting = [block for block in between if any(to not in ends for to in block.successors)]
    may_exit = _leading_to(flow, exiting, between.__contains__)
    ends |= {block: {block: Fraction(1)} for block in may_exit}
    for block in sorted(may_exit, key=flow.rank.__getitem__, reverse=True):
        ends[block] = _ends_of(flow, block, ends)
    found = {target: ends.get(target, {}) for target in start.successors}
    return {to: end.get(goal, Fraction()) for to, end in found.items() if end.keys() <= {goal}}


def _ends_of(flow: Flow, block: Block, ends: dict[Block, _Ends]) -> _Ends:
    """Combine the ends of a block's successors. Paths that come back to it start afresh."""
    counts, is_stated = _live_edges(flow, block)
    onward = [ends.get(target, {}) for target in counts]
    if not is_stated and any(each != onward[0] for each in onward):
        return {None: Fraction(1)}
    combined: _Ends = defaultdict(Fraction)
    total = sum(counts.values())
    for count, each in zip(counts.values(), onward, strict=True):
        for end, chance in each.items():
            combined[end] += chance * count / total
    again = combined.pop(block, 0)
    return {end: chance / (1 - again) for end, chance in combined.items()}


def _live_edges(flow: Flow, block: Block) -> tuple[dict[Block, int], bool]:
    """The weight of each successor that is ever taken, and whether the input states them.

    Without weights, a block neither unwinds nor goes to `unreachable`.
    """
    stated = branch_weights(block.terminator, flow.function.context)
    if not stated or len(stated.counts) != len(block.successors):
        normal = block.successors[:1] if block.terminator.op == ops.INVOKE else block.successors
        live = [target for target in normal if target.terminator.op != ops.UNREACHABLE]
        return dict.fromkeys(live or normal, 1), False
    counts: dict[Block, int] = defaultdict(int)
    for target, count in zip(block.successors, stated.counts, strict=True):
        if count:
            counts[target] += count
    return counts, True


def _leading_to(flow: Flow, last: Iterable[Block], admits: Callable[[Block], bool]) -> set[Block]:
    """The blocks on admitted paths that end in one of `last`. The search stops past the limit."""
    found: set[Block] = set()
    pending = list(last)
    while pending and len(found) <= policy.COUNTED_BLOCKS:
        block = pending.pop()
        if block not in found and admits(block):
            found.add(block)
            pending += flow.sources[block]
    return found
