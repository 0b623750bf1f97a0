"""What must hold because the old function got somewhere without undefined behaviour.

A node speaks of the latest run of each instruction. Walk backwards from a place: from a join to the
predecessor that it last came from, and from a loop header to its dominator. No block on that walk
has run since, so its facts still hold. A guard says whether a block is on the walk.
"""

from typing import Literal, NamedTuple

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block
from eqcombine.frontend.types import I1, integer
from eqcombine.verifier.graph import Graph

FactKind = Literal["holds", "defined", "ran"]

REACH = {"holds": 3, "ran": 2, "defined": 1}
"""A fact is about the nodes this far below it."""

MAX_FACT_NODES = 100

_MAX_GUARD_BLOCKS = 60
_ARM_BLOCKS = 6


class Place(NamedTuple):
    """As far as a block has been read, or its edge to `target`."""

    block: Block
    target: Block | None = None


class Fact(NamedTuple):
    """A node that "holds" is true and neither undef nor poison."""

    kind: FactKind
    node: int
    place: Place


class Facts:
    def __init__(self, graph: Graph, flow: Flow) -> None:
        self._graph, self._flow = graph, flow
        self.about: dict[int, list[Fact]] = {}
        self._conditions: dict[Place, list[Fact]] = {}
        self._selectors: dict[Block, int] = {}
        self._guards: dict[tuple[Place, Block], int] = {}
        self._fuel = 0
        """How many more blocks the guard under way may visit."""
        self._headers: dict[Block, list[Block]] = {}
        for block in flow.order:
            if block in flow.headers:
                self._headers.setdefault(flow.parent[block], []).append(block)

    def add(self, kind: FactKind, node: int, place: Place) -> None:
        graph, fact = self._graph, Fact(kind, node, place)
        if node == graph.true or (kind == "defined" and not graph.defects[node]):
            return
        if kind == "holds":
            self._conditions.setdefault(place, []).append(fact)
        depths = {node: REACH[kind]}
        reached = [node]
        for index in reached:
            if graph.nodes[index].op != ops.CONST:
                self.about.setdefault(index, []).append(fact)
            depth = depths[index] - (not graph.is_wiring(index))
            if depth < 0 or len(reached) >= MAX_FACT_NODES:
                continue
            for arg in graph.nodes[index].args:
                if arg not in depths:
                    depths[arg] = depth
                    reached.append(arg)

    def enter(self, block: Block) -> None:
        """Ties a join's selector to the conditions that lead to it. Its sources are complete."""
        flow, sources = self._flow, self._flow.sources[block]
        if len(sources) < 2 or block in flow.headers:
            return
        selector = self._graph.unknown(integer((len(sources) - 1).bit_length()))
        self._selectors[block] = selector
        facts: list[Fact] = []
        for source in sources:
            facts += self._conditions.get(Place(source, block), ())
            for _ in range(_ARM_BLOCKS):
                if source is flow.parent[block]:
                    break
                facts += self._conditions.get(Place(source), ())
                facts += self._conditions.get(Place(flow.parent[source], source), ())
                source = flow.parent[source]
        self.about[selector] = list(dict.fromkeys(facts))

    def leave(self, source: Block, target: Block, condition: int) -> None:
        """Notes the condition of an edge, which is the target's too if there is no other way in."""
        self.add("holds", condition, Place(source, target))
        flow = self._flow
        entries = [each for each in flow.sources[target] if not flow.dominates(target, each)]
        if entries == [source] and target in flow.headers:
            self.add("holds", condition, Place(target))

    def merged(self, block: Block, values: list[int]) -> int:
        """A phi of a block that is no loop header, given the value from each of its sources."""
        graph, node = self._graph, values[-1]
        for source, value in zip(self._flow.sources[block][-2::-1], values[-2::-1], strict=True):
            if value != node:
                if node not in values:
                    graph.glue.add(node)
                args = self.came_from(block, source), value, node
                node = graph.add(ops.SELECT, graph.nodes[value].type, args)
        return node

    def came_from(self, block: Block, source: Block) -> int:
        """For a block that is no loop header. Exactly one source is true, whatever the selector."""
        graph, sources = self._graph, self._flow.sources[block]
        if len(sources) == 1:
            return graph.true
        selector, position = self._selectors[block], sources.index(source)
        number = graph.const(graph.nodes[selector].type, position)
        return graph.joint(ops.UGE if source is sources[-1] else ops.EQ, I1, selector, number)

    def guard(self, fact: Fact, here: Place) -> int:
        """A node under which the fact holds at `here`: false if in doubt."""
        block, target = fact.place
        if fact.place == here:
            return self._graph.true
        self._fuel = _MAX_GUARD_BLOCKS
        if target is None:
            return self._walks(block, here)
        return self._crosses(block, target, here)

    def surely_holds(self, fact: Fact, here: Place) -> bool:
        return self.guard(fact, here) == self._graph.true

    def _crosses(self, source: Block, target: Block, here: Place) -> int:
        if target in self._flow.headers:
            return self._graph.false
        reaches = self._walks(target, here)
        if reaches == self._graph.false:
            return reaches
        return self._graph.both(reaches, self.came_from(target, source))

    def _walks(self, block: Block, here: Place) -> int:
        flow, graph = self._flow, self._graph
        if flow.dominates(block, here.block):
            return graph.true
        if flow.rank[block] > flow.rank[here.block] or self._fuel <= 0:
            return graph.false
        guard = self._guards.get((here, block))
        if guard is None:
            self._fuel -= 1
            guard = graph.false
            for target in dict.fromkeys(block.successors):
                guard = graph.either(guard, self._crosses(block, target, here))
            for header in self._headers.get(block, ()):
                guard = graph.either(guard, self._walks(header, here))
            self._guards[here, block] = guard
        return guard
