"""Control flow: order, dominators, loops and block frequencies."""

from __future__ import annotations

from collections.abc import Iterable

from eqcombine import policy
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.dominators import immediate_dominators, subtree_intervals
from eqcombine.frontend.analysis.loops import Loops
from eqcombine.frontend.attributes import branch_weights
from eqcombine.frontend.ir import Block, Function, Instruction
from eqcombine.frontend.values import Constant, Value

ENTRY_FREQUENCY = 1 << 10
"""Frequencies are whole numbers, and never zero."""


_MAX_FREQUENCY = float(1 << 60)


class Flow:
    """The analyses of a function's blocks and edges. `rebuild` them once those have changed."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.rebuild()

    def rebuild(self) -> None:
        self._loops: Loops | None = None
        self._frequency: dict[Block, int] = {}
        entry = self.function.blocks[0]
        self.order: list[Block]
        """The blocks that the entry reaches, in reverse postorder."""
        self.idom: dict[Block, Block]
        """Immediate dominators."""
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
        self._intervals = subtree_intervals(self.order, self.idom)

    def _traverse(self, entry: Block) -> None:
        """A depth-first search. Importing networkx for it would take longer than many a module."""
        spanning: dict[Block, Block] = {}
        postorder, path = [], [(entry, reversed(entry.successors))]
        while path:
            block, successors = path[-1]
            new = next((each for each in successors if each not in spanning), None)
            if new is None:
                postorder.append(path.pop()[0])
            else:
                spanning[new] = block
                path.append((new, reversed(new.successors)))
        self.order = postorder[::-1]
        self.idom = immediate_dominators(entry, spanning)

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
            len(source.edges.get(target, ())) == 1
            and self.dominates(target, block)
            and all(each is source or self.dominates(target, each) for each in self.sources[target])
        )

    def decider(self, block: Block) -> tuple[Value, bool] | None:
        """For a join of two edges: the branch condition that tells them apart, and its value on
        the second of `sources`."""
        if len(self.sources[block]) != 2 or block in self.headers:
            return None
        fork = self.idom[block]
        if fork.terminator.op != ops.BR or len(fork.edges) != 2:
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

    @property
    def loops(self) -> Loops:
        self._loops = self._loops or Loops(self.order, self.headers, self.sources, self.dominates)
        return self._loops

    @property
    def frequency(self) -> dict[Block, int]:
        """How often each block runs, from `!prof` where there is one, else from the loops."""
        if not self._frequency:
            for block, runs in self.runs(policy.LOOP_TRIPS).items():
                self._frequency[block] = max(1, round(runs * ENTRY_FREQUENCY))
        return self._frequency

    def hot_blocks(self) -> set[Block]:
        """The blocks that run more than once for each call."""
        return {block for block, runs in self.frequency.items() if runs > ENTRY_FREQUENCY}

    def runs(self, max_trips: float) -> dict[Block, float]:
        """The same for one call, without rounding."""
        loops = self.loops
        chances = {block: self.chances(block) for block in self.order}
        trips: dict[Block, float] = {}
        runs = _Runs()

        def arriving(block: Block, sources: Iterable[Block]) -> float:
            return sum(runs.of(source) * chances[source][block] for source in sources)

        def spread(header: Block, members: Iterable[Block]) -> None:
            for block in members:
                forward = (s for s in self.sources[block] if self.rank[s] < self.rank[block])
                runs.relate(block, header, arriving(block, forward) * trips.get(block, 1))

        for header, members in loops.members.items():
            spread(header, members)
            latches = (each for each in self.sources[header] if loops.contains(header, each))
            trips[header] = 1 / max(1 - arriving(header, latches), 1 / max_trips)
        spread(self.order[0], (block for block in self.order[1:] if block not in loops.parent))
        return {block: runs.of(block) for block in self.order}

    def chances(self, block: Block) -> dict[Block, float]:
        """Of going on to each successor."""
        successors = block.successors
        if len(successors) < 2:
            return dict.fromkeys(successors, 1.0)
        stated = branch_weights(block.terminator, self.function.context)
        if stated and len(stated.counts) == len(successors):
            weights = [float(count) for count in stated.counts]
        else:
            loop = self.loops.innermost(block)
            stays = [loop is not None and self.loops.contains(loop, to) for to in successors]
            weights = list(map(_guessed_weight, successors, stays))
        chances, total = dict.fromkeys(successors, 0.0), sum(weights)
        for to, weight in zip(successors, weights, strict=True):
            chances[to] += weight / total
        return chances


class _Runs:
    """How often each block runs for one run of the outermost header that it is yet related to."""

    def __init__(self) -> None:
        self._ratios: dict[Block, tuple[Block, float]] = {}

    def relate(self, block: Block, header: Block, ratio: float) -> None:
        self._ratios[block] = header, ratio

    def of(self, block: Block) -> float:
        path = []
        while block in self._ratios:
            path.append(block)
            block = self._ratios[block][0]
        runs = 1.0
        for each in reversed(path):
            runs = min(runs * self._ratios[each][1], _MAX_FREQUENCY)
            self._ratios[each] = block, runs
        return runs


def _guessed_weight(target: Block, stays_in_loop: bool) -> float:
    if target.terminator.op == ops.UNREACHABLE or any(
        each.op == ops.LANDINGPAD for each in target.instructions[:4]
    ):
        return 1 / ENTRY_FREQUENCY
    return policy.GUESSED_LOOP_ODDS if stays_in_loop else 1


def is_taken(source: Block, target: Block) -> bool:
    """Whether an edge can be taken, without a search through the cases of a wide switch."""
    ways = taken(source)
    return ways is source.successors or target in ways


def taken(block: Block) -> list[Block]:
    """The successors that can be reached: fewer than all if the block branches on a constant."""
    terminator = block.terminator
    condition = (
        terminator.args[0] if terminator.op in (ops.BR, ops.SWITCH) and terminator.args else None
    )
    if not isinstance(condition, Constant):
        return block.successors
    if condition.splat is None:  # A branch on undef or poison is undefined behaviour.
        return []
    if terminator.op == ops.BR:
        return [block.successors[1 - condition.splat]]
    cases = terminator.cases
    return [block.successors[cases.index(condition) + 1 if condition in cases else 0]]
