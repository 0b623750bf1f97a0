"""What a worklist has in place of a cost model: a direction in which to rewrite."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache

from eqcombine.extract.cost import Costs
from eqcombine.extract.site import Bill, Site
from eqcombine.frontend.layout import Layout
from eqcombine.frontend.values import Value
from eqcombine.passes.editor import Editor

_INSTRUCTION = 100
"""More than any two operations differ by."""


class Counting(Costs):
    """A rewrite must leave fewer instructions, wherever they are: that is the one-use check. Or it
    must leave as many in a more canonical form: simpler operations, more constant operands, less
    depth."""

    def __init__(self, layout: Layout) -> None:
        super().__init__("size", layout)
        self.simple += _INSTRUCTION

    def cost(self, value: Value) -> int:
        return _INSTRUCTION + super().cost(value)


_counting = lru_cache(maxsize=8)(Counting)


@contextmanager
def counting(editor: Editor) -> Iterator[None]:
    """Only the rules go without the cost model. The clean-ups around them are the e-graph's."""
    costs, editor.costs = editor.costs, _counting(editor.function.context.layout)
    try:
        yield
    finally:
        editor.costs = costs


class AnyDirection(Site):
    """A site that takes whatever it is offered."""

    @cached_property
    def total(self) -> int:
        return 1 << 128

    def gains(self, new: Value, bill: Bill) -> bool:
        return new is not self.old and self.old not in bill
