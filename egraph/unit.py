"""The input and the result of one saturation."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from eqcombine.egraph.canonical import Canonical
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.types import Type
from eqcombine.frontend.values import Constant, Flags

Class = Hashable
"""An e-class. It has no order, since egglog's numbering depends on the rest of the batch."""


@dataclass(slots=True, eq=False)
class Unit:
    """A unit of saturation is what goes into one e-graph: a function's values, or one window."""

    dag: Canonical
    loaded: list[int]
    flags: dict[int, Flags] = field(default_factory=dict)
    """Flags that hold as facts. Those that the analyses prove need not be listed."""
    equalities: list[tuple[str, int, int]] = field(default_factory=list)
    """The name of a normal form, and two nodes that it found to be equal."""
    offers: list[tuple[int, int]] = field(default_factory=list)
    """Pairs of nodes, of which the second may replace the first though they are not equal."""


class ENode(NamedTuple):
    op: Opcode
    type: Type
    args: tuple[Class, ...]


@dataclass(slots=True)
class Saturated:
    """A saturated e-graph. Its lists are in no particular order."""

    classes: dict[int, Class] = field(default_factory=dict)
    """The class of each loaded node."""
    enodes: dict[Class, list[ENode]] = field(default_factory=dict)
    """A commutative e-node is listed in one order only."""
    constants: dict[Class, Constant] = field(default_factory=dict)
    flags: dict[tuple[Class, Opcode, tuple[Class, ...]], Flags] = field(default_factory=dict)
    """The flags that hold of each e-node, by its class, opcode and operands."""
    better: dict[Class, list[Class]] = field(default_factory=dict)
    """For a class, those that one-way rules offer in its place."""
    fired: dict[Class, list[str]] = field(default_factory=dict)
    """The rules that matched at each class."""
    normalized: dict[Class, list[str]] = field(default_factory=dict)
    """The normal forms that added to each class."""
    size: int = 0
    pointer_bits: int = 0
    contradictory: bool = False
    """Whether its facts cannot all hold, which makes everything else here meaningless."""
    stopped_by: str = ""
    """The budget that ended it before it saturated."""

    def refinements(self, cls: Class) -> list[Class]:
        """A class, and all that may replace it."""
        classes = [cls]
        for each in classes:
            classes += [c for c in self.better.get(each, ()) if c not in classes]
        return classes
