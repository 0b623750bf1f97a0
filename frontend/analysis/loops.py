"""The natural loops of a function, as a forest."""

from collections.abc import Callable, Mapping, Sequence

from eqcombine.frontend.analysis.dominators import subtree_intervals
from eqcombine.frontend.ir import Block


class Loops:
    """A loop is known by its header. No loop lists the blocks of those inside it, so a deep nest
    takes no more room than its blocks do. An entry of an irreducible cycle is a loop by itself.
    """

    def __init__(
        self,
        order: Sequence[Block],
        headers: set[Block],
        sources: Mapping[Block, list[Block]],
        dominates: Callable[[Block, Block], bool],
    ) -> None:
        self.members: dict[Block, list[Block]] = {}
        """For each loop, inner ones first: its own blocks after the header, and the headers of the
        loops directly inside it, in reverse postorder."""
        self.parent: dict[Block, Block] = {}
        """The loop of which a block is a member."""
        self._outer: dict[Block, Block] = {}
        for header in filter(headers.__contains__, reversed(order)):
            self.members[header] = []
            pending = [each for each in sources[header] if dominates(header, each)]
            while pending:
                block = self._outermost(pending.pop())
                if block is not header:
                    self.parent[block] = self._outer[block] = header
                    pending += sources[block]
        for block in filter(self.parent.__contains__, order):
            self.members[self.parent[block]].append(block)
        self._intervals = subtree_intervals(order, dict.fromkeys(order, order[0]) | self.parent)

    def _outermost(self, block: Block) -> Block:
        """The header of the outermost loop found so far around a block, or else the block."""
        path = []
        while block in self._outer:
            path.append(block)
            block = self._outer[block]
        self._outer.update(dict.fromkeys(path, block))
        return block

    def innermost(self, block: Block) -> Block | None:
        """The smallest loop that holds a block."""
        return block if block in self.members else self.parent.get(block)

    def contains(self, header: Block, block: Block) -> bool:
        start, end = self._intervals[header]
        return start <= self._intervals[block][0] < end
