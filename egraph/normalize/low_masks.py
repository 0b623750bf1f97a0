"""Compares that a run of low ones, or of high ones, turns into questions of order.

If `m` is 0...01...1, then `x & m == x` just where `x <= m`. Known bits cannot say that a variable
is such a mask, but the way in which it is computed can.
"""

from collections.abc import Iterator

from eqcombine.egraph.canonical import COMPARES, Canonical

_DEPTH = 5
_EITHER = frozenset({"and", "or", "umin", "umax", "smin", "smax", "select"})
_KEEP = {True: ("lshr", "ashr", "zext", "sext", "trunc"), False: ("shl", "ashr", "sext", "trunc")}
"""For low masks and for high ones, the operations that leave their first operand one."""


def equal_by_masks(dag: Canonical, rows: list[int]) -> Iterator[tuple[int, int]]:
    for row in rows:
        op, _, args, _, _ = dag.rows[row]
        if op in COMPARES:
            for masked, other in (args, args[::-1])[: 1 + (op == "eq")]:
                logic, _, operands, _, _ = dag.rows[masked]
                if logic in ("and", "or"):
                    for x, mask in (operands, operands[::-1]):
                        if (found := _as_order(dag, row, logic, x, mask, other)) is not None:
                            yield row, found


def _as_order(dag: Canonical, row: int, logic: str, x: int, mask: int, other: int) -> int | None:
    """`row` compares `logic(x, mask)` with `other`."""
    op, truth, _, _, _ = dag.rows[row]
    type_ = dag.rows[x].type
    if x in dag.values or (op != "eq" and logic == "or"):
        return None
    if other == (x if logic == "and" else mask):
        low, pair = True, (mask, x)
    elif other == mask and logic == "and":
        low, pair = False, (x, mask)
    elif op == "eq" and dag.values.get(other) == type_.mask * (logic == "or"):
        if dag.rows[mask].op != "not" and dag.rows[x].op not in ("not", "xor"):
            return None
        low = logic == "or"
        if not _is_mask(dag, mask, low, _DEPTH):
            return None
        flipped, kept = (mask, x) if dag.rows[mask].op == "not" else (x, mask)
        flipped = dag.node("not", type_, flipped)
        pair = (kept, flipped) if low else (flipped, kept)
        return dag.node("not", truth, dag.node("ult", truth, *pair))
    else:
        return None
    signs = dag.known[mask].smin >= 0 if low else dag.known[mask].smax < 0
    if (op == "slt" and not signs) or not _is_mask(dag, mask, low, _DEPTH):
        return None
    beyond = dag.node("slt" if op == "slt" else "ult", truth, *pair)
    return dag.node("not", truth, beyond) if op == "eq" else beyond


def _is_mask(dag: Canonical, row: int, low: bool, depth: int) -> bool:
    """No bits and all bits are masks of both kinds."""
    op, type_, args, _, _ = dag.rows[row]
    if row in dag.values:
        bits = dag.values[row] ^ (0 if low else type_.mask)
        return not bits & bits + 1
    if not depth or not args:
        return False
    if op in _KEEP[low]:
        return _is_mask(dag, args[0], low, depth - 1)
    if op in ("not", "bitreverse"):
        return _is_mask(dag, args[0], not low, depth - 1)
    if op in _EITHER and all(_is_mask(dag, arg, low, depth - 1) for arg in args[-2:]):
        return True
    if low and op == "add":
        return dag.values.get(args[1]) == type_.mask and _is_single(dag, args[0])
    if not low and op == "sub":
        return dag.values.get(args[0]) == 0 and _is_single(dag, args[1])
    if op == ("xor" if low else "or"):
        step = _is_predecessor if low else _is_negation
        return step(dag, *args) or step(dag, *args[::-1])
    return False


def _is_single(dag: Canonical, row: int) -> bool:
    op, _, args, _, _ = dag.rows[row]
    lowest = op == "and" and (_is_negation(dag, *args) or _is_negation(dag, *args[::-1]))
    return lowest or dag.known[row].single


def _is_predecessor(dag: Canonical, row: int, of: int) -> bool:
    op, type_, args, _, _ = dag.rows[row]
    return op == "add" and args[0] == of and dag.values.get(args[1]) == type_.mask


def _is_negation(dag: Canonical, row: int, of: int) -> bool:
    op, _, args, _, _ = dag.rows[row]
    return op == "sub" and args[1] == of and dag.values.get(args[0]) == 0
