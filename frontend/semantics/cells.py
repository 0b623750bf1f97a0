"""A value under evaluation: one cell for each scalar of its type."""

from typing import NamedTuple

from eqcombine.frontend.semantics.algebra import Word

Origin = tuple[Word, Word]
"""A pointer's provenance: the first address of its object, and the one just past it."""


class Cell(NamedTuple):
    """`bits` is the total value, which even a poison cell has. No `poison` means never."""

    bits: Word
    poison: Word | None = None
    origin: Origin | None = None


Cells = list[Cell]


def either(*conditions: Word | None) -> Word | None:
    """The disjunction, in which None is false."""
    result = None
    for condition in conditions:
        if condition is not None:
            result = condition if result is None else result | condition
    return result


def picked(condition: Word, a: Cell, b: Cell) -> Cell:
    """`a` where the condition holds, else `b`."""
    poison = origin = None
    if a.poison is not None or b.poison is not None:
        never = condition.const(0)
        poison = condition.choose(a.poison or never, b.poison or never)
    if a.origin and b.origin:
        origin = (
            condition.choose(a.origin[0], b.origin[0]),
            condition.choose(a.origin[1], b.origin[1]),
        )
    return Cell(condition.choose(a.bits, b.bits), poison, origin)
