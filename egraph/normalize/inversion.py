"""A `not` sinks into an expression that has a complement of no more operations."""

from collections.abc import Iterator
from typing import NamedTuple

from eqcombine.egraph.canonical import COMPARES, Canonical

_MAX_DEPTH = 5
_DUALS = {"and": "or", "umin": "umax", "smin": "smax"}
_DUALS |= {dual: op for op, dual in _DUALS.items()}

_WAYS: dict[str, list[tuple[str, tuple[int, ...], tuple[int, ...]]]] = {
    # The operation of the complement, the order of its operands, and which are complemented.
    **{op: [(dual, (0, 1), (0, 1))] for op, dual in _DUALS.items()},
    **{op: [(op, (0,), (0,))] for op in ("sext", "trunc", "bswap", "bitreverse")},
    "xor": [("xor", (0, 1), (0,)), ("xor", (0, 1), (1,))],
    "add": [("sub", (0, 1), (0,)), ("sub", (1, 0), (1,))],
    "sub": [("add", (0, 1), (0,))],
    "ashr": [("ashr", (0, 1), (0,))],
    "lshr": [("ashr", (0, 1), (0,))],
    "select": [("select", (0, 1, 2), (1, 2))],
}


class _Complement(NamedTuple):
    """Not yet made: a row, or else an operation on complements and rows."""

    saved: int
    """How many `not` instructions it does without."""
    row: int
    way: tuple[str, list["_Complement | int"]] | None = None


def equal_inversions(dag: Canonical, rows: list[int]) -> Iterator[tuple[int, int]]:
    """Pairs of equal rows, of which the second may be new."""
    negated: set[int] = set()
    for row in rows:
        op, type_, args, _, _ = dag.rows[row]
        if op == "not":
            if dag.rows[args[0]].op not in COMPARES:
                negated.add(row)
                if found := _complement(dag, args[0]):
                    yield row, _made(dag, found)
        elif not negated.isdisjoint(args):
            negated.add(row)
            if op == "select":
                if args[0] in negated and (found := _complement(dag, args[0])) and found.saved:
                    yield row, dag.add(op, type_, (_made(dag, found), args[2], args[1]))
            elif op in COMPARES or op == "sub":
                a, b = (_complement(dag, arg) for arg in args)
                if a and b and a.saved + b.saved:
                    yield row, dag.node(op, type_, _made(dag, b), _made(dag, a))
            elif op in _WAYS and (found := _complement(dag, row)) and found.saved > 1:
                yield row, dag.node("not", type_, _made(dag, found))


def _complement(dag: Canonical, row: int, depth: int = _MAX_DEPTH) -> _Complement | None:
    op, _, args, _, flags = dag.rows[row]
    if op == "not":
        return _Complement(dag.rows[args[0]].op not in COMPARES, row)
    if op in COMPARES or row in dag.values:
        return _Complement(0, row)
    if not depth or flags or (op == "lshr" and dag.known[args[0]].smin < 0):
        return None
    found = []
    for dual, order, inverted in _WAYS.get(op, ()):
        parts = {at: part for at in inverted if (part := _complement(dag, args[at], depth - 1))}
        if len(parts) == len(inverted):
            way = dual, [parts.get(at, args[at]) for at in order]
            found.append(_Complement(sum(part.saved for part in parts.values()), row, way))
    return max(found, key=lambda each: each.saved, default=None)


def _made(dag: Canonical, complement: _Complement | int) -> int:
    if isinstance(complement, int):
        return complement
    _, row, way = complement
    type_ = dag.rows[row].type
    if way:
        return dag.lower(way[0], type_, tuple(_made(dag, part) for part in way[1]))
    return dag.const(type_, ~dag.values[row]) if row in dag.values else dag.node("not", type_, row)
