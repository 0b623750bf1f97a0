"""What a worklist has in place of a cost model: a direction in which to rewrite."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from math import inf

from eqcombine.extract.cost import Costs
from eqcombine.extract.editor import Editor
from eqcombine.extract.site import Site
from eqcombine.frontend.values import Value

_INSTRUCTION = 100
"""The price of one instruction, which is more than any two operations differ by."""


class Counting(Costs):
    """A rewrite must leave fewer instructions, wherever they are: that is the one-use check. Or it
    must leave as many, but more canonical: simpler operations, more constant operands, less
    depth."""

    def __init__(self, costs: Costs) -> None:
        super().__init__("size", costs.target, costs.layout)
        self.tolerated_slowdown, self.spill = inf, 0
        self.simple += _INSTRUCTION

    def cost(self, value: Value) -> int:
        return _INSTRUCTION + super().cost(value)


_counting = lru_cache(maxsize=8)(Counting)


@contextmanager
def counting(editor: Editor) -> Iterator[None]:
    """Price by `Counting` while rules are applied. The other passes keep the usual cost model."""
    costs, editor.costs = editor.costs, _counting(editor.costs)
    try:
        yield
    finally:
        editor.costs = costs


class AnyDirection(Site):
    """A site that takes whatever it is offered."""

    @cached_property
    def total(self) -> int:
        return 1 << 128

    def prefers(self, new: Value, total: int) -> bool:
        return True
