"""Cutting a small query out of the graph. A node at the cut becomes a variable, which stands for
more values than the node has: so a proof of the query carries over, and a counterexample does not.
"""

import heapq
from collections.abc import Container
from typing import NamedTuple

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import Dag, Node, Query, input_flags
from eqcombine.frontend.semantics.operations import OPERATIONS, REWRITES
from eqcombine.frontend.semantics.prove import QUICK, STEADY, THOROUGH
from eqcombine.frontend.values import NO_FLAGS, Flags
from eqcombine.verifier.facts import MAX_FACT_NODES, REACH, Fact, Facts, Place
from eqcombine.verifier.graph import Graph

_OLD, _NEW, _BOTH = 1, 2, 3
_CANDIDATES = 200


class Level(NamedTuple):
    own: int
    """How deep to follow what only one side computes."""
    shared: int
    """And how deep what both do."""
    nodes: int
    rounds: int
    """How often to gather the facts about the nodes so far, which brings in more nodes."""
    facts: int
    work: int
    patience: int
    """After so many undecided queries in one function, the level is not tried again."""


LEVELS = (
    Level(3, 0, 30, 0, 0, QUICK, 100),
    Level(4, 1, 40, 1, 8, STEADY, 25),
    Level(8, 3, 70, 2, 16, STEADY, 15),
    Level(16, 8, 160, 3, 32, THOROUGH, 4),
)


class Slice:
    """`undecided` holds the nodes of the old function whose choices are still its to make."""

    def __init__(
        self, graph: Graph, facts: Facts, here: Place, level: Level, undecided: Container[int]
    ) -> None:
        self._graph, self._facts, self._here, self._level = graph, facts, here, level
        self._undecided = undecided
        self._open: dict[int, bool] = {}
        """Each node of the slice, and whether its operands are in it too."""
        self._assumed: dict[Fact, int] = {}
        self.decides: list[int] = []
        """The undecided nodes whose choices a proof of the query makes."""

    def query(self, old: int, new: int, runs: tuple[int, ...], big_endian: bool) -> Query:
        self._grow(old, (new, *runs))
        seen = 0
        for _ in range(self._level.rounds):
            fresh, seen = list(self._open)[seen:], len(self._open)
            self._gather(fresh)
        graph, dag, place, fixed = self._graph, Dag(), {}, []
        for index in sorted(self._open):
            node = graph.nodes[index]
            if not self._open[index]:
                defects = NO_FLAGS if self._is_defined(index) else graph.defects[index]
                if index in graph.inputs:
                    defects = input_flags(node.type, defects)
                place[index] = dag.variable(node.type, len(dag.nodes), flags=defects)
                continue
            choice = graph.is_choice(index)
            args = tuple(place[arg] for arg in node.args)
            place[index] = dag.add(
                node.op, node.type, args, (len(dag.nodes),) if choice else node.imm, node.flags
            )
            if choice and index in self._undecided and not self._is_hidden_in_a_cut(index):
                self.decides.append(index)
            elif choice:
                fixed.append(place[index])  # The old code cannot pick for a node that has `ran`.
        assumed: dict[str, list[int]] = {"holds": [], "defined": [], "ran": fixed}
        for (kind, index, _), guard in self._assumed.items():
            at = place[index]
            if guard != graph.true:
                type_ = graph.nodes[index].type
                at = dag.add(
                    ops.SELECT, type_, (place[guard], at, dag.const(type_, kind == "holds"))
                )
            assumed[kind].append(at)
        holds, defined, ran = map(tuple, assumed.values())
        divisions = tuple(place[each] for each in runs)
        roots = place[old], place[new]
        return Query(tuple(dag.nodes), *roots, holds, holds + defined, ran, divisions, big_endian)

    def _is_hidden_in_a_cut(self, choice: int) -> bool:
        """Then picking its value to suit the variables would be circular."""
        nodes = self._graph.nodes
        pending = [index for index, opened in self._open.items() if not opened and index > choice]
        seen = set(pending)
        while pending and choice not in seen:
            fresh = {arg for arg in nodes[pending.pop()].args if arg >= choice} - seen
            seen |= fresh
            pending += fresh
        return choice in seen

    def _is_defined(self, index: int) -> bool:
        about = self._facts.about.get(index, ()) if self._graph.defects[index] else ()
        return any(
            self._facts.surely_holds(fact, self._here)
            for fact in about
            if fact.kind != "ran" and index in (fact.node, _bare(self._graph, fact.node))
        )

    def _can_open(self, index: int, sides: int) -> bool:
        node = self._graph.nodes[index]
        if node.op in (ops.VAR, ops.OPAQUE) or not node.type.cells:
            return False
        # The table gives one of the values that these flags allow, so only a choice may use it.
        mine = sides == _NEW or (sides == _OLD and index in self._undecided)
        return mine or not node.flags & REWRITES

    def _grow(self, old: int, news: tuple[int, ...]) -> None:
        """Later nodes first, so that each node knows which sides read it."""
        level, graph = self._level, self._graph
        marks = dict.fromkeys(news, (_NEW, level.own))
        marks[old] = (_BOTH if old in marks else _OLD, level.own)
        pending = [-index for index in marks]
        heapq.heapify(pending)
        while pending:
            index = -heapq.heappop(pending)
            sides, depth = marks[index]
            node = graph.nodes[index]
            if sides == _BOTH and index not in news[1:]:
                depth = min(depth, level.shared)
            depth -= index not in graph.glue
            room = depth >= 0 and len(marks) < level.nodes
            self._open[index] = node.op == ops.CONST or (room and self._can_open(index, sides))
            for arg in node.args if self._open[index] else ():
                if arg not in marks:
                    heapq.heappush(pending, -arg)
                others, deepest = marks.get(arg, (0, 0))
                marks[arg] = sides | others, max(depth, deepest)
        replaced = [graph.nodes[index] for index, (sides, _) in marks.items() if sides == _OLD]
        for index, (sides, _) in marks.items():
            node = graph.nodes[index]
            if sides == _NEW and node.flags & REWRITES:
                root = graph.nodes[old] if index == news[0] else None
                self._open[index] &= node.flags & REWRITES <= _licence(node, replaced, root)

    def _gather(self, indices: list[int]) -> None:
        """The facts about these nodes: conditions first, and of those the latest."""
        graph, level, found = self._graph, self._level, {}
        for index in indices:
            for fact in self._facts.about.get(index, ())[-_CANDIDATES:]:
                direct = fact.kind == "holds" or _bare(graph, fact.node) == index
                if fact in self._assumed or not (direct or fact.node == index or level.rounds > 1):
                    continue
                guard = self._facts.guard(fact, self._here)
                if self._is_usable(fact, guard, index):
                    found[fact] = guard
        distinct = {(fact.kind, fact.node, guard): fact for fact, guard in found.items()}
        ranked = sorted(distinct.values(), key=lambda f: (self._weight(f), -f.node))
        for fact in ranked[: level.facts]:
            if graph.nodes[fact.node].type.cells:
                self._assumed[fact] = found[fact]
                self._include(fact.node, REACH[fact.kind])
                self._include(found[fact], 0)

    def _is_usable(self, fact: Fact, guard: int, about: int) -> bool:
        """That a variable is defined needs no fact, since its flags say so."""
        graph = self._graph
        if guard == graph.true:
            return not (fact.kind == "defined" and fact.node == about and not self._open[about])
        return (
            guard != graph.false and fact.kind != "ran" and bool(graph.nodes[fact.node].type.cells)
        )

    def _weight(self, fact: Fact) -> int:
        return 0 if fact.kind == "holds" or fact.node in self._graph.glue else 1

    def _include(self, root: int, reach: int) -> None:
        graph, pending = self._graph, [(root, reach)]
        for index, depth in pending:
            if index not in self._open or (not self._open[index] and index in graph.glue):
                node = graph.nodes[index]
                small = len(pending) < MAX_FACT_NODES
                depth -= not (index in graph.glue or (small and graph.is_wiring(index)))
                self._open[index] = node.op == ops.CONST or (
                    depth >= 0 and self._can_open(index, _BOTH)
                )
                pending += [(arg, depth) for arg in node.args if self._open[index]]


def _licence(new: Node, replaced: list[Node], root: Node | None) -> Flags:
    """The flags for other roundings that a new node inherits, and so may have at no cost.

    They are those that the replaced nodes of its operation share. Without any such, they are the
    flags of the `root` whose place it takes, or else those that all replaced arithmetic shares.
    """
    peers = (
        [node for node in replaced if node.op == new.op]
        or ([root] if root and root.flags & REWRITES else [])
        or [node for node in replaced if node.op in OPERATIONS and OPERATIONS[node.op].arithmetic]
        or [node for node in replaced if node.flags & REWRITES]
    )
    return REWRITES.intersection(*(node.flags for node in peers)) if peers else NO_FLAGS


def _bare(graph: Graph, index: int) -> int:
    """A value without its promises."""
    node = graph.nodes[index]
    return node.args[0] if node.op == ops.BITCAST and node.flags else index
