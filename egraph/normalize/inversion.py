"""Free inversion: a `not` sinks into an expression whose complement takes no more operations."""

from collections.abc import Iterator
from typing import NamedTuple

from eqcombine import policy
from eqcombine.egraph.canonical import COMPARES, Canonical
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode

_DUALS = {ops.AND: ops.OR, ops.UMIN: ops.UMAX, ops.SMIN: ops.SMAX}
_DUALS |= {dual: op for op, dual in _DUALS.items()}

_WAYS: dict[Opcode, list[tuple[Opcode, tuple[int, ...], tuple[int, ...]]]] = {
    # The operation of the complement, the order of its operands, and which are complemented.
    **{op: [(dual, (0, 1), (0, 1))] for op, dual in _DUALS.items()},
    **{op: [(op, (0,), (0,))] for op in (ops.SEXT, ops.TRUNC, ops.BSWAP, ops.BITREVERSE)},
    ops.XOR: [(ops.XOR, (0, 1), (0,)), (ops.XOR, (0, 1), (1,))],
    ops.ADD: [(ops.SUB, (0, 1), (0,)), (ops.SUB, (1, 0), (1,))],
    ops.SUB: [(ops.ADD, (0, 1), (0,))],
    ops.ASHR: [(ops.ASHR, (0, 1), (0,))],
    ops.LSHR: [(ops.ASHR, (0, 1), (0,))],
    ops.SELECT: [(ops.SELECT, (0, 1, 2), (1, 2))],
}


class _Complement(NamedTuple):
    """A plan for the complement of a node. With a `way`, that is an opcode and its operands."""

    saved: int
    """How many `not` instructions it makes needless."""
    node: int
    way: tuple[Opcode, list["_Complement | int"]] | None = None


def equal_inversions(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    negated: set[int] = set()
    for node in nodes:
        op, type_, args = dag.nodes[node][:3]
        if op == ops.NOT:
            if dag.nodes[args[0]].op not in COMPARES:
                negated.add(node)
                if found := _complement(dag, args[0]):
                    yield node, _made(dag, found)
        elif not negated.isdisjoint(args):
            negated.add(node)
            if op == ops.SELECT:
                if args[0] in negated and (found := _complement(dag, args[0])) and found.saved:
                    yield node, dag.add(op, type_, (_made(dag, found), args[2], args[1]))
            elif op in COMPARES or op == ops.SUB:
                a, b = (_complement(dag, arg) for arg in args)
                if a and b and a.saved + b.saved:
                    yield node, dag.node(op, type_, _made(dag, b), _made(dag, a))
            elif op in _WAYS and (found := _complement(dag, node)) and found.saved > 1:
                yield node, dag.node(ops.NOT, type_, _made(dag, found))


def _complement(
    dag: Canonical, node: int, depth: int = policy.INVERSION_DEPTH
) -> _Complement | None:
    op, _, args, _, flags, _ = dag.nodes[node]
    if op == ops.NOT:
        return _Complement(dag.nodes[args[0]].op not in COMPARES, node)
    if op in COMPARES or node in dag.values:
        return _Complement(0, node)
    if not depth or flags or (op == ops.LSHR and dag.known[args[0]].smin < 0):
        return None
    found = []
    for dual, order, inverted in _WAYS.get(op, ()):
        parts = {at: part for at in inverted if (part := _complement(dag, args[at], depth - 1))}
        if len(parts) == len(inverted):
            way = dual, [parts.get(at, args[at]) for at in order]
            found.append(_Complement(sum(part.saved for part in parts.values()), node, way))
    return max(found, key=lambda each: each.saved, default=None)


def _made(dag: Canonical, complement: _Complement | int) -> int:
    if isinstance(complement, int):
        return complement
    _, node, way = complement
    type_ = dag.nodes[node].type
    if way:
        return dag.lower(way[0], type_, tuple(_made(dag, part) for part in way[1]))
    return (
        dag.const(type_, ~dag.values[node])
        if node in dag.values
        else dag.node(ops.NOT, type_, node)
    )
