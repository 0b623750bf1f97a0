"""Immediate dominators by the algorithm of Lengauer and Tarjan, and ancestry in a tree."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from eqcombine.frontend.ir import Block


def immediate_dominators(entry: Block, spanning: Mapping[Block, Block]) -> dict[Block, Block]:
    """`spanning` gives each other reachable block, in depth-first preorder, its parent in that
    search. The iterative algorithm of networkx takes quadratic time on deep or irreducible loops.
    """
    blocks = [entry, *spanning]
    number = {block: index for index, block in enumerate(blocks)}
    forest = _Forest(len(blocks))
    semi = forest.semidominator
    dominator = [0] * len(blocks)
    waiting: dict[int, list[int]] = defaultdict(list)
    for node in range(len(blocks) - 1, 0, -1):
        sources = (number[each] for each in blocks[node].predecessors if each in number)
        semi[node] = min(semi[forest.least(source)] for source in sources)
        waiting[semi[node]].append(node)
        parent = forest.ancestor[node] = number[spanning[blocks[node]]]
        for below in waiting.pop(parent, ()):
            least = forest.least(below)
            dominator[below] = least if semi[least] < semi[below] else parent
    for node in range(1, len(blocks)):
        if dominator[node] != semi[node]:
            dominator[node] = dominator[dominator[node]]
    return {blocks[node]: blocks[dominator[node]] for node in range(1, len(blocks))}


class _Forest:
    """The part of the spanning tree that has been processed, with compressed paths."""

    def __init__(self, size: int) -> None:
        self.ancestor: dict[int, int] = {}
        self.semidominator = list(range(size))
        self._least = list(range(size))

    def least(self, node: int) -> int:
        """The node with the least semidominator on the path from this one to just below a root."""
        ancestor, semi, least = self.ancestor, self.semidominator, self._least
        path, top = [], node
        while ancestor.get(top) in ancestor:
            path.append(top)
            top = ancestor[top]
        for each in reversed(path):
            above = ancestor[each]
            if semi[least[above]] < semi[least[each]]:
                least[each] = least[above]
            ancestor[each] = ancestor[above]
        return least[node]


def subtree_intervals(
    order: Sequence[Block], parent: Mapping[Block, Block]
) -> dict[Block, tuple[int, int]]:
    """For each block of a tree, the range of preorder numbers that its subtree takes.

    `order` begins with the root, and lists a parent before its children.
    """
    sizes = dict.fromkeys(order, 1)
    for block in order[:0:-1]:
        sizes[parent[block]] += sizes[block]
    intervals, free = {order[0]: (0, len(order))}, {order[0]: 1}
    for block in order[1:]:
        start = free[parent[block]]
        free[parent[block]] += sizes[block]
        intervals[block], free[block] = (start, start + sizes[block]), start + 1
    return intervals
