"""Compares that a run of low ones, or of high ones, turns into questions of order.

If `m` is 0...01...1, then `x & m == x` just where `x <= m`. Known bits cannot say that a variable
is such a mask, but the way in which it is computed can.
"""

from collections.abc import Iterator

from eqcombine.egraph.canonical import COMPARES, Canonical
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode

_DEPTH = 5
_EITHER = frozenset({ops.AND, ops.OR, ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX, ops.SELECT})
_KEEP = {
    True: (ops.LSHR, ops.ASHR, ops.ZEXT, ops.SEXT, ops.TRUNC),
    False: (ops.SHL, ops.ASHR, ops.SEXT, ops.TRUNC),
}
"""For low masks and for high ones, the operations that leave their first operand one."""


def equal_by_masks(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    for node in nodes:
        op, _, args = dag.nodes[node][:3]
        if op in COMPARES:
            for masked, other in (args, args[::-1])[: 1 + (op == ops.EQ)]:
                logic, _, operands = dag.nodes[masked][:3]
                if logic in (ops.AND, ops.OR):
                    for x, mask in (operands, operands[::-1]):
                        if (found := _as_order(dag, node, logic, x, mask, other)) is not None:
                            yield node, found


def _as_order(
    dag: Canonical, node: int, logic: Opcode, x: int, mask: int, other: int
) -> int | None:
    """`node` compares `logic(x, mask)` with `other`."""
    op, truth = dag.nodes[node][:2]
    type_ = dag.nodes[x].type
    if x in dag.values or (op != ops.EQ and logic == ops.OR):
        return None
    if other == (x if logic == ops.AND else mask):
        low, pair = True, (mask, x)
    elif other == mask and logic == ops.AND:
        low, pair = False, (x, mask)
    elif op == ops.EQ and dag.values.get(other) == type_.mask * (logic == ops.OR):
        if dag.nodes[mask].op != ops.NOT and dag.nodes[x].op not in (ops.NOT, ops.XOR):
            return None
        low = logic == ops.OR
        if not _is_mask(dag, mask, low, _DEPTH):
            return None
        flipped, kept = (mask, x) if dag.nodes[mask].op == ops.NOT else (x, mask)
        flipped = dag.node(ops.NOT, type_, flipped)
        pair = (kept, flipped) if low else (flipped, kept)
        return dag.node(ops.NOT, truth, dag.node(ops.ULT, truth, *pair))
    else:
        return None
    signs = dag.known[mask].smin >= 0 if low else dag.known[mask].smax < 0
    if (op == ops.SLT and not signs) or not _is_mask(dag, mask, low, _DEPTH):
        return None
    beyond = dag.node(ops.SLT if op == ops.SLT else ops.ULT, truth, *pair)
    return dag.node(ops.NOT, truth, beyond) if op == ops.EQ else beyond


def _is_mask(dag: Canonical, node: int, low: bool, depth: int) -> bool:
    """No bits and all bits are masks of both kinds."""
    op, type_, args = dag.nodes[node][:3]
    if node in dag.values:
        bits = dag.values[node] ^ (0 if low else type_.mask)
        return not bits & bits + 1
    if not depth or not args:
        return False
    if op in _KEEP[low]:
        return _is_mask(dag, args[0], low, depth - 1)
    if op in (ops.NOT, ops.BITREVERSE):
        return _is_mask(dag, args[0], not low, depth - 1)
    if op in _EITHER and all(_is_mask(dag, arg, low, depth - 1) for arg in args[-2:]):
        return True
    if low and op == ops.ADD:
        return dag.values.get(args[1]) == type_.mask and _is_single(dag, args[0])
    if not low and op == ops.SUB:
        return dag.values.get(args[0]) == 0 and _is_single(dag, args[1])
    if op == (ops.XOR if low else ops.OR):
        step = _is_predecessor if low else _is_negation
        return step(dag, *args) or step(dag, *args[::-1])
    return False


def _is_single(dag: Canonical, node: int) -> bool:
    op, _, args = dag.nodes[node][:3]
    lowest = op == ops.AND and (_is_negation(dag, *args) or _is_negation(dag, *args[::-1]))
    return lowest or dag.known[node].single


def _is_predecessor(dag: Canonical, node: int, of: int) -> bool:
    op, type_, args = dag.nodes[node][:3]
    return op == ops.ADD and args[0] == of and dag.values.get(args[1]) == type_.mask


def _is_negation(dag: Canonical, node: int, of: int) -> bool:
    op, _, args = dag.nodes[node][:3]
    return op == ops.SUB and args[1] == of and dag.values.get(args[0]) == 0
