"""Where the variables of each block go in the order of the decision diagrams.

Later blocks go higher, so that a guard shares all of the guard before it. While a diagram is read
through one arm of a branch, it must remember what the arms above have come to. So the small arms
go first, next to their test, and the guard of a join stays small.
"""

from collections import Counter

from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Function
from eqcombine.verifier.bdd import PLACE, Level


class VariableOrder:
    def __init__(self, function: Function) -> None:
        self._flow = flow = Flow(function)
        sizes = Counter(flow.order)
        for block in reversed(flow.order[1:]):
            sizes[flow.idom[block]] += sizes[block]
        self._ranks = {block: rank for rank, block in enumerate(self._small_first(sizes))}
        self._section = PLACE * len(flow.order)
        self._sections = max(len(each.successors) for each in flow.order) + 1
        """How many sections a block has: one for each case of a switch, which is shared by the
        arms that move next to that case."""
        self._moved: dict[Block, int] = {}
        """The section of each block that has moved."""

    def _small_first(self, sizes: Counter[Block]) -> list[Block]:
        """A reverse postorder. What the search visits first comes last."""
        postorder, seen = list[Block](), set[Block]()

        def visit(block: Block) -> None:
            seen.add(block)
            for each in sorted(block.edges, key=lambda e: (self.is_arm(e, block), -sizes[e])):
                if each not in seen:
                    visit(each)
            postorder.append(block)

        visit(self._flow.order[0])
        return postorder[::-1]

    def is_arm(self, block: Block, fork: Block) -> bool:
        """Whether every way to it comes straight from the fork, or else from a loop of its own."""
        sources = self._flow.sources[block]
        return all(each is fork or self._flow.dominates(block, each) for each in sources)

    def place_of(self, block: Block, case: int = 0) -> Level:
        above, rank = self._flow.idom.get(block), self._ranks[block]
        if above in self._moved:
            self._moved.setdefault(block, self._moved[above])
        return self._moved.get(block, rank * self._sections + case) * self._section + rank * PLACE

    def move(self, arm: Block, test: Level) -> None:
        """Puts an arm of a switch, and all that it dominates, beside a test made earlier."""
        self._moved[arm] = test // self._section
