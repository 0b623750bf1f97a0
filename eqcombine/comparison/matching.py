"""Which values and labels of one version of a function are those of another.

LLVM numbers them afresh, so they are matched by structure. Any one-to-one matching gives a true
diff, and a better one gives a shorter diff.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from eqcombine.comparison.alignment import Pair, common_then
from eqcombine.comparison.listing import Line


class Version:
    """A listing, with what the matching needs to know of it."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self.texts = [line.text() for line in lines]
        self.shapes = [line.shape for line in lines]
        self.names = dict.fromkeys(name for line in lines for name in line.names)
        self.parameters = lines[0].names if lines and lines[0].shape.startswith("define") else ()

    @cached_property
    def expressions(self) -> list[int]:
        """For each line, a hash of its shape and of the shapes of what it reads."""
        shapes: dict[str, object] = {line.defines: line.shape for line in self.lines}
        shapes |= {name: position for position, name in enumerate(self.parameters)}
        return [hash((line.shape, *map(shapes.get, line.names))) for line in self.lines]

    @cached_property
    def blocks(self) -> list[str]:
        """For each line, the last label up to it."""
        label = ""
        return [label := line.defines if line.is_label else label for line in self.lines]


def renaming(left: Version, right: Version) -> dict[str, str]:
    """A name for each of the right's: that of its match, or else one that the left does not use."""
    matches: dict[str, str] = {}
    free = dict(left.names)

    def match(old: str, new: str) -> None:
        if old in free and new in right.names and new not in matches and old[0] == new[0]:
            matches[new] = old
            del free[old]

    for old, new in zip(left.parameters, right.parameters, strict=False):
        match(old, new)
    pairs = common_then((left.expressions, right.expressions), (left.shapes, right.shapes))
    for i, j in pairs:
        if left.expressions[i] == right.expressions[j] and not left.lines[i].is_label:
            match(left.lines[i].defines, right.lines[j].defines)
    for (old, new), _ in _votes(left, right, pairs).most_common():
        match(old, new)
    nodes = {content: name for line in left.lines for name, content in line.nodes}
    for name, content in (node for line in right.lines for node in line.nodes):
        match(nodes.get(content, ""), name)
    # What is left may have moved: the same operation on values that match.
    moved = {(x.shape, *x.names[1:]): x.defines for x in left.lines if x.defines in free}
    for line in right.lines:
        if line.defines and not line.is_label:
            operands = (matches.get(name, "") for name in line.names[1:])
            match(moved.get((line.shape, *operands), ""), line.defines)
    return {
        name: matches.get(name, f"{name}'" if name in left.names else name) for name in right.names
    }


def _votes(left: Version, right: Version, pairs: Sequence[Pair]) -> Counter[tuple[str, str]]:
    """Each pair of aligned lines votes for matching its blocks, and its names by position."""
    votes = Counter((name, name) for name in left.names if not name[-1].isdigit())
    for i, j in pairs:
        votes[left.blocks[i], right.blocks[j]] += 1
        for names in zip(left.lines[i].names, right.lines[j].names, strict=True):
            votes[names] += 1
    return votes
