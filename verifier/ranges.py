"""Signed bounds on integers. They tell a query about a value that it does not look into."""

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.known import Known, anything
from eqcombine.frontend.types import Kind, signed
from eqcombine.verifier.graph import Graph

_MAX_DEPTH = 8
_FOLLOWED = {
    ops.SEXT, ops.ZEXT, ops.TRUNC, ops.BITCAST, ops.ADD, ops.SUB, ops.MUL, ops.SHL, ops.ASHR,
    ops.LSHR, ops.AND, ops.OR, ops.XOR, ops.SELECT,
}  # fmt: skip

Bounds = tuple[int, int]


def known_of(graph: Graph, index: int) -> Known | None:
    """What a node is known to be, unless it is poison."""
    type_ = graph.type(index)
    if type_.kind is not Kind.INT or type_.lanes or type_.bits == 1:
        return None
    low, high = _bounds(graph, index, _MAX_DEPTH)
    known = anything(type_.bits)._replace(smin=low, smax=high)
    return None if known == anything(type_.bits) else known


def settled_by_bounds(graph: Graph, test: int) -> bool | None:
    """What a comparison with a constant gives unless it is poison, if the bounds tell."""
    op, _, args, *_ = graph.nodes[test]
    number = graph.integer(args[1]) if op in (ops.EQ, ops.SLT, ops.ULT) else None
    if number is None or not (known := known_of(graph, args[0])):
        return None
    low, high = known.smin, known.smax
    if op != ops.ULT:
        number = signed(number, graph.type(args[0]).bits)
    if op == ops.EQ:
        return None if low <= number <= high else False
    is_settled = not low < number <= high and (op == ops.SLT or low >= 0)
    return high < number if is_settled else None


def _bounds(graph: Graph, index: int, depth: int) -> Bounds:
    op, type_, args, *_ = graph.nodes[index]
    half = 1 << type_.bits - 1
    if (number := graph.integer(index)) is not None:
        return signed(number, type_.bits), signed(number, type_.bits)
    found = None
    operands = args[op == ops.SELECT :]
    are_numbers = all(graph.type(e).kind is Kind.INT and not graph.type(e).lanes for e in operands)
    if depth and 0 < len(operands) <= 2 and are_numbers and op in _FOLLOWED:
        bounds = [_bounds(graph, each, depth - 1) for each in operands]
        found = _of_operation(op, bounds[0], bounds[-1], graph.type(operands[0]).bits)
    return found if found and -half <= found[0] and found[1] < half else (-half, half - 1)


def _of_operation(op: str, a: Bounds, b: Bounds, bits: int) -> Bounds | None:
    """Bounds on the result if it does not wrap. The caller checks that they fit the type."""
    unsigned = a if a[0] >= 0 else (0, (1 << bits) - 1)
    amount = b[0] if b[0] == b[1] and 0 <= b[0] < bits else None
    match op:
        case ops.SEXT | ops.TRUNC | ops.BITCAST:
            return a
        case ops.ZEXT:
            return unsigned
        case ops.ADD:
            return a[0] + b[0], a[1] + b[1]
        case ops.SUB:
            return a[0] - b[1], a[1] - b[0]
        case ops.MUL:
            products = [x * y for x in a for y in b]
            return min(products), max(products)
        case ops.SHL if amount is not None:
            return a[0] << amount, a[1] << amount
        case ops.ASHR if amount is not None:
            return a[0] >> amount, a[1] >> amount
        case ops.LSHR if amount is not None:
            return unsigned[0] >> amount, unsigned[1] >> amount
        case ops.AND if max(a[0], b[0]) >= 0:
            return 0, min(high for low, high in (a, b) if low >= 0)
        case ops.OR | ops.XOR if min(a[0], b[0]) >= 0:
            return 0, (1 << max(a[1], b[1]).bit_length()) - 1
        case ops.SELECT:
            return min(a[0], b[0]), max(a[1], b[1])
    return None
