"""The types at which a rule is checked."""

import itertools
from collections.abc import Iterator, Sequence

from eqcombine.egraph.language.patterns import Pattern, Sort, exists_at
from eqcombine.egraph.language.rule import Rule, matched
from eqcombine.frontend import ops, types
from eqcombine.frontend.types import Kind, Type

Typing = dict[Sort, Type]

FREE_WIDTH = 16
"""The width of a constant whose type nothing in the rule fixes, as in `width(x) < 8`."""

_PROVED_WIDTHS = (1, 2, 3, 4, 5, 8, 16, 32, 64)
SIMULATED_WIDTHS = (24, 48, 128)
"""Here the solver is asked only about rules that need a proof at each type."""

_INTEGERS = [types.integer(bits) for bits in sorted(_PROVED_WIDTHS + SIMULATED_WIDTHS)]
_OF_KIND: dict[Kind | None, list[Type]] = {
    Kind.INT: _INTEGERS,
    Kind.FLOAT: list(types.FLOATS.values()),
    Kind.POINTER: [types.pointer(bits) for bits in (8, 32, 64)],
    None: [*_INTEGERS, types.FLOATS[32], types.pointer(64)],
}
_SMALLEST = _SPREAD = 20
"""A rule with several free types has too many typings. It is checked at so many of the smallest,
and at about so many more."""


def typings(rule: Rule) -> Iterator[Typing]:
    """Types for its sorts at which LLVM has all its nodes, smallest first."""
    nodes, bound, parts = _nodes(rule), _bound(rule), rule.parts()
    widths = [part for part in parts if part.op == ops.WIDTH and part.sort in bound]
    sorts = list(dict.fromkeys(part.sort for part in parts))
    free = free_sorts(rule)

    def is_valid(typing: Typing) -> bool:
        return all(_exists(node, typing) for node in nodes) and all(
            typing[part.args[0].sort].bits <= typing[part.sort].mask for part in widths
        )

    def size(typing: Typing) -> list[int]:
        return sorted((typing[sort].bits for sort in free), reverse=True)

    choices = itertools.product(*(_choices(sort, sort in free) for sort in sorts))
    every = (dict(zip(sorts, each, strict=True)) for each in choices)
    ordered = sorted(filter(is_valid, every), key=size)
    larger = ordered[_SMALLEST:]
    yield from ordered[:_SMALLEST] + larger[:: max(1, len(larger) // _SPREAD)]


def typing_with(rule: Rule, chosen: Sequence[Type]) -> Typing:
    """The types of all its sorts, given those that a match chose for the free ones."""
    fixed = {part.sort: _fixed(part.sort) for part in rule.parts()}
    return fixed | dict(zip(free_sorts(rule), chosen, strict=True))


def scalar_of(kind: Kind, width: int) -> Type:
    if kind is Kind.OTHER:
        return types.UNKNOWN
    return (types.integer, types.FLOATS.__getitem__, types.pointer)[kind](width)


def free_sorts(rule: Rule) -> list[Sort]:
    """The sorts whose widths only a match decides."""
    bound, sorts = _bound(rule), dict.fromkeys(part.sort for part in rule.parts())
    return [sort for sort in sorts if sort in bound and not sort.width]


def _nodes(rule: Rule) -> list[Pattern]:
    return [node for root in rule.roots for node in matched(root)]


def _bound(rule: Rule) -> set[Sort]:
    return {part.sort for node in _nodes(rule) for part in (node, *node.args)}


def _choices(sort: Sort, is_free: bool) -> list[Type]:
    if is_free or sort.kind in (Kind.FLOAT, Kind.POINTER):
        return _OF_KIND[sort.kind]
    return [_fixed(sort)]


def _fixed(sort: Sort) -> Type:
    return scalar_of(sort.kind or Kind.INT, sort.width or FREE_WIDTH)


def _exists(node: Pattern, typing: Typing) -> bool:
    result, operand = typing[node.sort], typing[node.args[-1].sort]
    casts_pointer = node.op == ops.BITCAST and Kind.POINTER in (result.kind, operand.kind)
    return exists_at(node.op, result.bits, operand.bits) and not casts_pointer
