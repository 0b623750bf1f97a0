"""The part of a function around a change to its control flow or its memory accesses."""

from collections.abc import Iterator

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Function, Instruction
from eqcombine.frontend.types import UNKNOWN
from eqcombine.hunting.excerpt import Excerpt, Selection, can_keep, excerpt

_DOMINATORS, _BLOCKS_BEFORE = 3, 8
"""How far the entry may lie above the change, and the blocks that may lie between the two."""
_LEVELS_AFTER, _MAX_EDGES = 2, 64
_REACH = 16
"""The instructions that are kept on each side of the change, and at each end of a block."""


def region_around(function: Function, place: Instruction) -> Excerpt | None:
    flow = Flow(function)
    if place.block not in flow.rank:
        return None
    entry, inner = _blocks(flow, place.block)
    exits = {target for block in inner for target in block.edges} - inner
    if sum(len(block.successors) for block in inner) > _MAX_EDGES:
        return None
    near = {each for block in inner for each in _near(block, place)}
    near |= {phi for block in exits | inner for phi in block.phis()}
    # The phis of the entry, and of the loops around it, become parameters.
    outer = {each for each in near if each.op == ops.PHI and flow.dominates(each.block, entry)}
    kept = set(filter(can_keep, near - outer))
    # In order, so that the same input gives the same text.
    needed = [
        each
        for block in flow.order
        if block in inner or block in exits
        for each in block
        if each in kept and each.type is not UNKNOWN and not kept.issuperset(each.users)
    ]
    passed = {
        block: [
            each
            for each in needed
            if each.block is block or (each.block in inner and flow.dominates(each.block, block))
        ]
        for block in inner | exits
        if block.terminator not in kept
    }
    return excerpt(function, Selection(entry, kept, exits=passed))


def _blocks(flow: Flow, home: Block) -> tuple[Block, set[Block]]:
    """An entry, and blocks that it dominates: those on the way to `home`, and a few after that."""
    entry, inner = home, {home}
    for _ in range(_DOMINATORS):
        if entry is flow.order[0]:
            break
        above, between = flow.idom[entry], [entry]
        for block in between:
            if block is not above and len(between) <= _BLOCKS_BEFORE:
                between += [each for each in flow.sources[block] if each not in between]
        if len(inner.union(between)) > _BLOCKS_BEFORE:
            break
        entry, inner = above, inner.union(between)
    level = {home}
    for _ in range(_LEVELS_AFTER):
        level = {each for block in level for each in block.edges if flow.dominates(entry, each)}
        inner |= level
    return entry, inner


def _near(block: Block, place: Instruction) -> Iterator[Instruction]:
    body = list(block)
    middle = body.index(place) if place in body else 0
    for index, each in enumerate(body):
        if min(index, abs(index - middle), len(body) - index) <= _REACH:
            yield each
