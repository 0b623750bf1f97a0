"""Demanded bits: a user that ignores some bits of an operand may read a simpler one instead.

The simpler operand does not equal the old one, so only the users are said to be equal.
"""

from collections.abc import Iterator

from eqcombine import policy
from eqcombine.egraph.analysis.transfer import trailing_zeros, transfer
from eqcombine.egraph.canonical import Canonical
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.known import Known, exactly
from eqcombine.frontend.semantics.operations import SHIFTS
from eqcombine.frontend.types import Kind

_IGNORING = frozenset(
    {ops.AND, ops.OR, ops.MUL, ops.TRUNC, ops.FSHL, ops.FSHR, ops.ULT, ops.SLT, *SHIFTS}
)
"""The operations that can ignore bits even though all of their own are demanded."""
_PASSING = _IGNORING | {
    ops.XOR,
    ops.NOT,
    ops.ADD,
    ops.SUB,
    ops.ZEXT,
    ops.SEXT,
    ops.SELECT,
    ops.BSWAP,
    ops.BITREVERSE,
}
_PASSING |= {ops.UMAX, ops.UREM, ops.SREM}


def equal_where_demanded(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    """Rebuilding an operand is a loss if it has other users, so each user is also offered with
    operands that exist already."""
    table = dag.nodes
    for node in nodes:
        op, type_, args = table[node][:3]
        if op not in _IGNORING or not any(table[arg].op in _PASSING for arg in args):
            continue
        if (deep := _simplified(dag, node, type_.mask, policy.DEMANDED_DEPTH)) != node:
            others = dict.fromkeys([deep, _simplified(dag, node, type_.mask, 1)])
            yield from ((node, other) for other in others if other != node)


def demand(op: Opcode, wanted: int, operands: list[Known], place: int) -> int:
    """The bits of one operand that the wanted bits of a result depend on, if the others stay."""
    width, other = operands[place].width, operands[1 - place if len(operands) == 2 else -1]
    every, low = (1 << width) - 1, (1 << wanted.bit_length()) - 1
    if op in (ops.AND, ops.OR):
        return wanted & ~(other.zeros if op == ops.AND else other.ones)
    if op in (ops.XOR, ops.NOT, ops.TRUNC, ops.ZEXT) or (op == ops.SELECT and place):
        return wanted & every
    if op == ops.SEXT:
        return wanted & every | (wanted > every) << width - 1
    if op in (ops.ADD, ops.SUB):
        quiet = trailing_zeros(other) if op == ops.ADD or not place else 0
        return wanted | low >> quiet << quiet
    if op == ops.MUL:
        return low >> trailing_zeros(other)
    if op in (ops.ULT, ops.SLT) and not place and other.value is not None:
        return every & -(1 << min(trailing_zeros(other), width - 1))
    if op in (ops.BSWAP, ops.BITREVERSE):
        return transfer(op, width, (exactly(width, wanted),)).ones
    if op in SHIFTS and not place:
        least = min(other.umin, width)
        if op == ops.SHL:
            return (low if other.value is None else wanted) >> least
        spread = (every & -(wanted & -wanted) if other.value is None else wanted) << least
        return spread & every | (op == ops.ASHR and spread > every) << width - 1
    if op in (ops.FSHL, ops.FSHR):
        if place == 2:
            return every if width & width - 1 else width - 1
        if other.value is not None:
            right = width - other.value % width if op == ops.FSHL else other.value % width
            return wanted << right >> (0 if place else width) & every
    return every


def _simplified(dag: Canonical, node: int, wanted: int, depth: int) -> int:
    """A simpler node with the same wanted bits. At depth 0, no operation is rebuilt."""
    for _ in range(policy.DEMANDED_BYPASSES):
        if (same := _bypassed(dag, node, wanted)) is None:
            break
        node = same
    op, type_, args, _, flags, _ = dag.nodes[node]
    if not args or flags or type_.kind is not Kind.INT:
        return node
    known = dag.known[node]
    if not wanted & ~(known.zeros | known.ones):
        return dag.const(type_, known.ones & wanted)
    if not depth or op not in _PASSING:
        return node
    operands = list(args)
    # Operands change one at a time, since what one may ignore depends on the other's bits.
    for place in reversed(range(len(args))):
        if dag.nodes[args[place]].args:
            needed = demand(op, wanted, [dag.known[each] for each in operands], place)
            if needed != dag.nodes[args[place]].type.mask:
                operands[place] = _simplified(dag, args[place], needed, depth - 1)
    if op in (ops.FSHL, ops.FSHR) and args[0] == args[1]:
        operands[:2] = args[:2]  # A rotate is cheaper than a funnel shift.
    if op == ops.SEXT and wanted <= dag.nodes[args[0]].type.mask:
        op = ops.ZEXT
    elif op == ops.ASHR and wanted.bit_length() + dag.known[args[1]].umax <= type_.bits:
        op = ops.LSHR
    elif op == ops.XOR and args[1] in dag.values and not wanted & ~dag.values[args[1]]:
        return dag.node(ops.NOT, type_, operands[0])
    elif tuple(operands) == args:
        return node
    return dag.lower(op, type_, tuple(operands))


def _bypassed(dag: Canonical, node: int, wanted: int) -> int | None:
    """A value below this node that already has its wanted bits."""
    op, type_, args = dag.nodes[node][:3]
    if op in (ops.AND, ops.OR, ops.XOR, ops.ADD, ops.SUB, ops.MUL, ops.UMAX):
        for kept, dropped in (args,) if op == ops.SUB else (args, args[::-1]):
            if _changes_nothing(op, wanted, dag.known[kept], dag.known[dropped]):
                return kept
        return args[1] if op == ops.SUB and wanted == 1 and dag.known[args[0]].zeros & 1 else None
    if op not in _PASSING:
        return None
    inner = dag.nodes[args[0]]
    if op in (ops.ZEXT, ops.SEXT) and inner.op == ops.TRUNC and wanted <= inner.type.mask:
        return inner.args[0] if dag.nodes[inner.args[0]].type is type_ else None
    if op == ops.ASHR:
        known = dag.known[args[0]]
        if not wanted & (1 << max(known.smax, ~known.smin).bit_length()) - 1:
            return args[0]
    if op in SHIFTS and inner.op in SHIFTS and inner.args[1] == args[1]:
        count = min(dag.known[args[1]].umax, type_.bits)
        intact = type_.mask << count if op == ops.SHL else type_.mask >> count
        if (op == ops.SHL) != (inner.op == ops.SHL) and not wanted & ~intact:
            return inner.args[0]
    if op in (ops.UREM, ops.SREM) and (divisor := dag.values.get(args[1])):
        return args[0] if wanted < divisor & -divisor else None
    return None


def _changes_nothing(op: Opcode, wanted: int, kept: Known, other: Known) -> bool:
    """Whether `op(kept, other)` has the same wanted bits as `kept`."""
    low = (1 << wanted.bit_length()) - 1
    if op == ops.AND:
        return not wanted & ~(other.ones | kept.zeros)
    if op == ops.OR:
        return not wanted & ~(other.zeros | kept.ones)
    if op == ops.MUL:
        return bool(other.ones & 1) and low & ~other.zeros == 1
    if op == ops.UMAX:
        return other.umax < wanted & -wanted
    if op == ops.ADD and not low & ~(kept.zeros | other.zeros):
        op = ops.XOR
    return not (wanted if op == ops.XOR else low) & ~other.zeros
