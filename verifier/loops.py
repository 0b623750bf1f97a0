"""The loop nesting forest, and an order in which each block comes after all that lead to it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import taken
from eqcombine.frontend.ir import Block, Function, Instruction


@dataclass(slots=True, eq=False)
class Loop:
    """A strongly connected set of blocks. An irreducible one has several entries."""

    entries: list[Block]
    blocks: set[Block]
    body: Schedule
    """Its blocks and inner loops, in topological order without the edges to the entries."""

    @property
    def header(self) -> Block:
        return self.entries[0]

    @property
    def latches(self) -> list[Block]:
        sources = (source for entry in self.entries for source in entry.predecessors)
        return [each for each in dict.fromkeys(sources) if each in self.blocks]

    @property
    def effects(self) -> Iterator[Instruction]:
        """Its instructions that are not pure."""
        return (each for block in self.blocks for each in block if not each.pure)

    @property
    def tests_first(self) -> bool:
        """Whether it leaves from its header and not from a latch, as it does before rotation."""
        is_plain = len(self.entries) == 1 and self.header.terminator.op == ops.BR
        return is_plain and self._exits(self.header) and not any(map(self._exits, self.latches))

    def _exits(self, block: Block) -> bool:
        return not self.blocks.issuperset(taken(block))

    def defines(self, value: object) -> bool:
        return isinstance(value, Instruction) and value.block in self.blocks


Schedule = list[Block | Loop]


def schedule(function: Function) -> Schedule:
    """The reachable blocks and the outermost loops, in topological order."""
    if len(function.blocks) == 1:
        return [function.blocks[0]]
    places = {block: place for place, block in enumerate(function.blocks)}
    return _schedule(function.blocks[:1], set(function.blocks), places)


def _schedule(entries: list[Block], blocks: set[Block], places: dict[Block, int]) -> Schedule:
    import networkx  # Slow to import, and a function of one block has no need of it.

    graph: networkx.DiGraph[Block] = networkx.DiGraph()
    graph.add_nodes_from(entries)
    reached = list(entries)
    for block in reached:
        for target in sorted(set(taken(block)) & blocks, key=places.__getitem__, reverse=True):
            if target not in graph:
                reached.append(target)
            if target not in entries:
                graph.add_edge(block, target)
    order: Schedule = []
    for component in networkx.strongly_connected_components(graph):  # Successors come first.
        members = sorted(component, key=places.__getitem__)
        if len(members) == 1 and not graph.has_edge(members[0], members[0]):
            order.append(members[0])
        else:
            heads = [each for each in members if not component.issuperset(graph.pred[each])]
            order.append(Loop(heads, component, _schedule(heads, component, places)))
    return order[::-1]


def loops_of(order: Schedule) -> Iterator[Loop]:
    """All the loops of a schedule, outer ones first."""
    for each in order:
        if isinstance(each, Loop):
            yield each
            yield from loops_of(each.body)
