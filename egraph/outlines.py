"""The left sides of the rules that read flags, as outlines that are quick to look for.

A window is worth saturating for its flags only if one of these fits it.
"""

from collections.abc import Iterator, Mapping
from itertools import chain, product
from typing import Any

from eqcombine.egraph.canonical import Canonical
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import Flags

Outline = tuple[Opcode, Any, tuple["Outline", ...]]
"""An operation with the flags that it needs, "var" with its name, or "const" with its value or
None; and the operands. Plain tuples, so that `marshal` can store them."""

_SPELLINGS = {ops.MUL: ops.SHL, ops.SHL: ops.MUL}
"""With a constant on the right, rules turn one into the other."""

_Found = dict[str, int]
"""The node of each variable, and under "" that of a node whose flag is a fact."""


Outlines = dict[tuple[Opcode, ...], list[Outline]]
"""By the operations on the way down from the root. Each start of such a way is a key too."""


def indexed(outlines: set[Outline]) -> Outlines:
    table: Outlines = {}
    for outline in sorted(outlines, key=repr):
        for way in product(*({op, _SPELLINGS.get(op, op)} for op in _spine(outline))):
            for length in range(1, len(way) + 1):
                table.setdefault(way[:length], [])
            table[way].append(outline)
    return table


def _spine(outline: Outline) -> tuple[Opcode, ...]:
    """The longest way down through operations."""
    op, _, parts = outline
    return (op, *max(map(_spine, parts), key=len)) if parts else ()


def may_fit(
    outlines: Outlines, dag: Canonical, node: int, above: tuple[Opcode, ...] = ()
) -> list[Outline]:
    op, _, args = dag.nodes[node][:3]
    way = (*above, op)
    if way not in outlines:
        return []
    return outlines[way] + [each for arg in args for each in may_fit(outlines, dag, arg, way)]


def fitting(outlines: Outlines, dag: Canonical, flags: Mapping[int, Flags], node: int) -> bool:
    """Whether some outline fits and reads one of the flags. The analyses may prove any others."""
    ways = (_fit(dag, flags, outline, node, {}) for outline in may_fit(outlines, dag, node))
    return any("" in found for found in chain.from_iterable(ways))


def _fit(
    dag: Canonical, flags: Mapping[int, Flags], outline: Outline, node: int, found: _Found
) -> Iterator[_Found]:
    wanted, detail, parts = outline
    op, type_, args = dag.nodes[node][:3]
    if wanted == ops.VAR:
        if found.get(detail, node) == node:
            yield {**found, detail: node}
    elif wanted == ops.CONST:
        if op == ops.CONST and (detail is None or dag.values.get(node) == detail & type_.mask):
            yield found
    elif op == wanted or (_SPELLINGS.get(op) == wanted and args[1] in dag.values):
        if not detail.isdisjoint(flags.get(node, ())):
            found = {**found, "": node}
        if op != wanted:
            yield from _fit(dag, flags, parts[0], args[0], found)
            return
        for order in (args, args[::-1]) if OPERATIONS[op].commutes else (args,):
            ways = [found]
            for part, arg in zip(parts, order, strict=True):
                ways = [more for way in ways for more in _fit(dag, flags, part, arg, way)]
            yield from ways
