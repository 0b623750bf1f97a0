"""Control flow: order, dominators, loops and block frequencies."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from eqcombine.frontend.attributes import branch_weights
from eqcombine.frontend.ir import Block, Function, Instruction
from eqcombine.frontend.values import Constant, Value

if TYPE_CHECKING:
    import networkx

ENTRY_FREQUENCY = 1 << 10
"""Frequencies are whole numbers, and never zero."""

_STAYS_IN_LOOP = 15
"""Without a profile, the odds against leaving a loop at one of its exits."""

_MAX_TRIPS = 1 << 12
_MAX_FREQUENCY = float(1 << 60)


class Flow:
    """Blocks and edges never change, so one of these serves a function throughout."""

    def __init__(self, function: Function) -> None:
        self.function = function
        entry = function.blocks[0]
        self.order = [entry]
        """The blocks that the entry reaches, in reverse postorder."""
        self.parent: dict[Block, Block] = {}
        """Immediate dominators."""
        if entry.successors:
            self._traverse(entry)
        self.rank = {block: rank for rank, block in enumerate(self.order)}
        self.sources = {
            block: [each for each in dict.fromkeys(block.predecessors) if each in self.rank]
            for block in self.order
        }
        """Each block's distinct, reachable predecessors."""
        self.headers = {
            block
            for block, sources in self.sources.items()
            if any(self.rank[source] >= self.rank[block] for source in sources)
        }
        """The blocks that a retreating edge enters."""
        self._intervals = self._number_dominator_tree()

    def _traverse(self, entry: Block) -> None:
        import networkx  # Slow to import, and a function of one block has no need of it.

        graph: networkx.DiGraph[Block] = networkx.DiGraph()
        blocks = self.function.blocks
        graph.add_edges_from((block, to) for block in blocks for to in reversed(block.successors))
        self.order = list(networkx.dfs_postorder_nodes(graph, entry))[::-1]
        self.parent = networkx.immediate_dominators(graph, entry)

    def _number_dominator_tree(self) -> dict[Block, tuple[int, int]]:
        sizes = dict.fromkeys(self.order, 1)
        for block in self.order[:0:-1]:
            sizes[self.parent[block]] += sizes[block]
        intervals, free = {self.order[0]: (0, len(self.order))}, {self.order[0]: 1}
        for block in self.order[1:]:
            start = free[self.parent[block]]
            free[self.parent[block]] += sizes[block]
            intervals[block], free[block] = (start, start + sizes[block]), start + 1
        return intervals

    def preorder(self) -> list[Block]:
        """The reachable blocks, each followed at once by all that it dominates."""
        return sorted(self.order, key=self._intervals.__getitem__)

    def dominates(self, upper: Block, lower: Block) -> bool:
        start, end = self._intervals[upper]
        return start <= self._intervals[lower][0] < end

    def available(self, value: Value, site: Instruction) -> bool:
        """Whether an instruction just before `site` could read `value`."""
        if not isinstance(value, Instruction):
            return True
        home = value.block
        if value.dead or home not in self.rank:
            return False
        if home is site.block:
            return value.position < site.position
        if value is home.terminator:  # An invoke has a result only on its normal edge.
            return self.edge_dominates(home, home.successors[0], site.block)
        return self.dominates(home, site.block)

    def edge_dominates(self, source: Block, target: Block, block: Block) -> bool:
        """Whether every path to `block` takes the one edge from `source` to `target`."""
        return (
            source.successors.count(target) == 1
            and self.dominates(target, block)
            and all(each is source or self.dominates(target, each) for each in self.sources[target])
        )

    def decider(self, block: Block) -> tuple[Value, bool] | None:
        """For a join of two edges: the branch condition that tells them apart, and its value on
        the second of `sources`."""
        if len(self.sources[block]) != 2 or block in self.headers:
            return None
        fork = self.parent[block]
        if fork.terminator.op != "br" or len(set(fork.successors)) != 2:
            return None
        ways = [
            [
                to is block if source is fork else self.edge_dominates(fork, to, source)
                for to in fork.successors
            ]
            for source in self.sources[block]
        ]
        if ways in ([[True, False], [False, True]], [[False, True], [True, False]]):
            return fork.terminator.args[0], ways[1][0]
        return None

    @cached_property
    def loops(self) -> dict[Block, set[Block]]:
        """The blocks of each natural loop, by header, inner loops first."""
        loops = {}
        for header in sorted(self.headers, key=self.rank.__getitem__, reverse=True):
            body = {header}
            pending = [each for each in self.sources[header] if self.dominates(header, each)]
            while pending:
                block = pending.pop()
                if block not in body:
                    body.add(block)
                    pending += self.sources[block]
            loops[header] = body
        return loops

    @cached_property
    def frequency(self) -> dict[Block, int]:
        """How often each block runs, from `!prof` where there is one, else from the loops."""
        innermost: dict[Block, set[Block]] = {}
        for body in reversed(self.loops.values()):
            innermost.update(dict.fromkeys(body, body))
        chances = {block: self._chances(block, innermost.get(block)) for block in self.order}
        trips: dict[Block, float] = {}

        def spread(blocks: list[Block]) -> dict[Block, float]:
            runs = {blocks[0]: 1.0}
            for block in blocks[1:]:
                entering = sum(runs.get(s, 0) * chances[s][block] for s in self.sources[block])
                runs[block] = min(entering * trips.get(block, 1), _MAX_FREQUENCY)
            return runs

        for header, body in self.loops.items():
            runs = spread(sorted(body, key=self.rank.__getitem__))
            again = sum(runs.get(each, 0) * chances[each][header] for each in self.sources[header])
            trips[header] = 1 / max(1 - again, 1 / _MAX_TRIPS)
        runs = spread(self.order)
        return {block: max(1, round(runs[block] * ENTRY_FREQUENCY)) for block in self.order}

    def _chances(self, block: Block, loop: set[Block] | None) -> dict[Block, float]:
        successors = block.successors
        if len(successors) < 2:
            return dict.fromkeys(successors, 1.0)
        stated = branch_weights(block.terminator, self.function.context)
        if stated and len(stated.counts) == len(successors):
            weights = [float(count) for count in stated.counts]
        else:
            weights = [_guessed_weight(to, loop) for to in successors]
        chances, total = dict.fromkeys(successors, 0.0), sum(weights)
        for to, weight in zip(successors, weights, strict=True):
            chances[to] += weight / total
        return chances


def _guessed_weight(target: Block, loop: set[Block] | None) -> float:
    if target.terminator.op == "unreachable" or any(
        each.op == "landingpad" for each in target.instructions[:4]
    ):
        return 1 / ENTRY_FREQUENCY
    return _STAYS_IN_LOOP if loop and target in loop else 1


def taken(block: Block) -> list[Block]:
    """The successors that can be reached: fewer than all if the block branches on a constant."""
    terminator = block.terminator
    condition = (
        terminator.args[0] if terminator.op in ("br", "switch") and terminator.args else None
    )
    if not isinstance(condition, Constant):
        return block.successors
    if condition.splat is None:  # A branch on undef or poison is undefined behaviour.
        return []
    if terminator.op == "br":
        return [block.successors[1 - condition.splat]]
    cases = terminator.imm
    return [block.successors[cases.index(condition) + 1 if condition in cases else 0]]
