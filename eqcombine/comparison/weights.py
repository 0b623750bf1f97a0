"""Which branch weights of a function an optimizer lost or changed."""

from collections import Counter
from collections.abc import Container, Hashable, Iterator
from fractions import Fraction

from eqcombine.extract.conditions import Conditions
from eqcombine.extract.weights import Evidence
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.attributes import branch_weights
from eqcombine.frontend.ir import Block, Function, Instruction, Local

_TOLERANCE = Fraction(1, 100)
_BRANCHES = (ops.BR, ops.SWITCH)
_DECISIONS = (*_BRANCHES, ops.SELECT)


def weight_faults(before: Flow, after: Function) -> tuple[int, int]:
    """How many decisions have lost their weights, and how many now state other odds."""
    faults = Counter([*_of_selects(before, after), *_of_branches(before.function, after)])
    return faults["lost"], faults["changed"]


def _of_branches(before: Function, after: Function) -> Iterator[str]:
    """The faults of branches, with blocks matched by their positions.

    If the edges have changed, this only counts how many more decisions now lack weights.
    """
    if _edges(before) != _edges(after):
        if any(_shares(block, before) for block in before.blocks):
            yield from ["lost"] * (_unweighted(after, _BRANCHES) - _unweighted(before, _DECISIONS))
        return
    for old, new in zip(before.blocks, after.blocks, strict=True):
        if was := _shares(old, before):
            now = _shares(new, after)
            if not now:
                yield "lost"
            elif any(abs(a - b) > _TOLERANCE for a, b in zip(was, now, strict=True)):
                yield "changed"


def _unweighted(function: Function, opcodes: Container[str]) -> int:
    decisions = (each for each in function.instructions() if each.op in opcodes and each.args)
    return sum("prof" not in each.metadata for each in decisions)


def _edges(function: Function) -> list[set[int]]:
    places = {block: place for place, block in enumerate(function.blocks)}
    return [{places[target] for target in block.successors} for block in function.blocks]


def _shares(block: Block, function: Function) -> list[Fraction]:
    """The chance of each successor, in the order of the function."""
    stated = branch_weights(block.terminator, function.context)
    if not stated or len(stated.counts) != len(block.successors):
        return []
    counts: Counter[Block] = Counter()
    for target, count in zip(block.successors, stated.counts, strict=True):
        counts[target] += count
    return [Fraction(counts[each], counts.total()) for each in function.blocks if each in counts]


def _of_selects(before: Flow, after: Function) -> Iterator[str]:
    """The faults of selects. One is right if the input has a select with its condition and odds,
    or else if it has the odds that the input's other weights give for its condition."""
    numbering, old = Conditions(before), before.function
    old_leaves = dict(_leaves(old))
    numbering.nodes |= {
        new: numbering.node(old_leaves[k]) for k, new in _leaves(after) if k in old_leaves
    }
    reachable = [each for block in before.order for each in block]
    evidence = Evidence(numbering, reachable)

    def query(select: Instruction, function: Function) -> tuple[int, Fraction | None]:
        node, plain = numbering.dag.literal(numbering.node(select.args[0]))
        stated = branch_weights(select, function.context)
        if not stated or len(stated.counts) != 2:
            return node, None
        return node, Fraction(stated.counts[not plain], sum(stated.counts))

    places = zip(after.blocks, old.blocks, strict=True) if _edges(old) == _edges(after) else ()
    homes = {new: block for new, block in places if block in before.rank}
    kept = {query(each, old) for each in reachable if each.op == ops.SELECT}
    for select in (each for block in Flow(after).order for each in block if each.op == ops.SELECT):
        node, chance = query(select, after)
        home = homes.get(select.block)
        if (node, chance) not in kept and (odds := evidence.odds(select.args[0], home)):
            odds = odds if numbering.node(select.args[0]) == node else ~odds
            if chance is None:
                yield "lost"
            elif abs(chance - odds.true) > _TOLERANCE:
                yield "changed"


def _leaves(function: Function) -> Iterator[tuple[Hashable, Local]]:
    """The arguments and the instructions with effects, each under a key that optimizing keeps."""
    yield from enumerate(function.arguments)
    for place, block in enumerate(function.blocks):
        seen: Counter[str] = Counter()
        for each in block:
            if not each.pure:
                seen[each.op] += 1
                is_numbered = not each.name or each.name[1:].isdigit()
                key = (place, each.op, seen[each.op], each.type) if is_numbered else each.name
                yield key, each
