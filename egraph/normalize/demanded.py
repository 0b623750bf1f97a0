"""Demanded bits: a user that ignores some bits of an operand may read a simpler one instead.

The simpler operand is not equal to the old one, so the equality is always the user's.
"""

from collections.abc import Iterator

from eqcombine.egraph.analysis.transfer import trailing_zeros, transfer
from eqcombine.egraph.canonical import Canonical
from eqcombine.frontend.semantics.known import Known, exactly
from eqcombine.frontend.semantics.operations import SHIFTS
from eqcombine.frontend.types import Kind

_MAX_DEPTH, _MAX_BYPASSED = 5, 16
_IGNORING = frozenset({"and", "or", "mul", "trunc", "fshl", "fshr", "ult", "slt", *SHIFTS})
"""The operations that can ignore bits even though all of their own are demanded."""
_PASSING = _IGNORING | {"xor", "not", "add", "sub", "zext", "sext", "select", "bswap", "bitreverse"}
_PASSING |= {"umax", "urem", "srem"}


def equal_where_demanded(dag: Canonical, rows: list[int]) -> Iterator[tuple[int, int]]:
    """Pairs of equal rows, of which the second may be new.

    Rebuilding an operand is a loss if it has other users, so the user is also offered without.
    """
    table = dag.rows
    for row in rows:
        op, type_, args, _, _ = table[row]
        if op not in _IGNORING or not any(table[arg].op in _PASSING for arg in args):
            continue
        if (deep := _simplified(dag, row, type_.mask, _MAX_DEPTH)) != row:
            others = dict.fromkeys([deep, _simplified(dag, row, type_.mask, 1)])
            yield from ((row, other) for other in others if other != row)


def demand(op: str, wanted: int, operands: list[Known], place: int) -> int:
    """The bits of one operand that the wanted bits of a result depend on, if the others stay."""
    width, other = operands[place].width, operands[1 - place if len(operands) == 2 else -1]
    every, low = (1 << width) - 1, (1 << wanted.bit_length()) - 1
    if op in ("and", "or"):
        return wanted & ~(other.zeros if op == "and" else other.ones)
    if op in ("xor", "not", "trunc", "zext") or (op == "select" and place):
        return wanted & every
    if op == "sext":
        return wanted & every | (wanted > every) << width - 1
    if op in ("add", "sub"):
        quiet = trailing_zeros(other) if op == "add" or not place else 0
        return wanted | low >> quiet << quiet
    if op == "mul":
        return low >> trailing_zeros(other)
    if op in ("ult", "slt") and not place and other.value is not None:
        return every & -(1 << min(trailing_zeros(other), width - 1))
    if op in ("bswap", "bitreverse"):
        return transfer(op, width, (exactly(width, wanted),)).ones
    if op in SHIFTS and not place:
        least = min(other.umin, width)
        if op == "shl":
            return (low if other.value is None else wanted) >> least
        spread = (every & -(wanted & -wanted) if other.value is None else wanted) << least
        return spread & every | (op == "ashr" and spread > every) << width - 1
    if op in ("fshl", "fshr"):
        if place == 2:
            return every if width & width - 1 else width - 1
        if other.value is not None:
            right = width - other.value % width if op == "fshl" else other.value % width
            return wanted << right >> (0 if place else width) & every
    return every


def _simplified(dag: Canonical, row: int, wanted: int, depth: int) -> int:
    """A row with the same wanted bits. With no depth left, only one that exists."""
    for _ in range(_MAX_BYPASSED):
        if (same := _bypassed(dag, row, wanted)) is None:
            break
        row = same
    op, type_, args, _, flags = dag.rows[row]
    if not args or flags or type_.kind is not Kind.INT:
        return row
    known = dag.known[row]
    if not wanted & ~(known.zeros | known.ones):
        return dag.const(type_, known.ones & wanted)
    if not depth or op not in _PASSING:
        return row
    operands = list(args)
    # One at a time: each may rely on the bits of the other only as that now is.
    for place in reversed(range(len(args))):
        if dag.rows[args[place]].args:
            needed = demand(op, wanted, [dag.known[each] for each in operands], place)
            if needed != dag.rows[args[place]].type.mask:
                operands[place] = _simplified(dag, args[place], needed, depth - 1)
    if op in ("fshl", "fshr") and args[0] == args[1]:
        operands[:2] = args[:2]  # A rotate is cheaper than a funnel shift.
    if op == "sext" and wanted <= dag.rows[args[0]].type.mask:
        op = "zext"
    elif op == "ashr" and wanted.bit_length() + dag.known[args[1]].umax <= type_.bits:
        op = "lshr"
    elif op == "xor" and args[1] in dag.values and not wanted & ~dag.values[args[1]]:
        return dag.node("not", type_, operands[0])
    elif tuple(operands) == args:
        return row
    return dag.lower(op, type_, tuple(operands))


def _bypassed(dag: Canonical, row: int, wanted: int) -> int | None:
    """A value below this row that already has its wanted bits."""
    op, type_, args, _, _ = dag.rows[row]
    if op in ("and", "or", "xor", "add", "sub", "mul", "umax"):
        for kept, dropped in (args,) if op == "sub" else (args, args[::-1]):
            if _changes_nothing(op, wanted, dag.known[kept], dag.known[dropped]):
                return kept
        return args[1] if op == "sub" and wanted == 1 and dag.known[args[0]].zeros & 1 else None
    if op not in _PASSING:
        return None
    inner = dag.rows[args[0]]
    if op in ("zext", "sext") and inner.op == "trunc" and wanted <= inner.type.mask:
        return inner.args[0] if dag.rows[inner.args[0]].type is type_ else None
    if op == "ashr":
        known = dag.known[args[0]]
        if not wanted & (1 << max(known.smax, ~known.smin).bit_length()) - 1:
            return args[0]
    if op in SHIFTS and inner.op in SHIFTS and inner.args[1] == args[1]:
        count = min(dag.known[args[1]].umax, type_.bits)
        intact = type_.mask << count if op == "shl" else type_.mask >> count
        if (op == "shl") != (inner.op == "shl") and not wanted & ~intact:
            return inner.args[0]
    if op in ("urem", "srem") and (divisor := dag.values.get(args[1])):
        return args[0] if wanted < divisor & -divisor else None
    return None


def _changes_nothing(op: str, wanted: int, kept: Known, other: Known) -> bool:
    low = (1 << wanted.bit_length()) - 1
    if op == "and":
        return not wanted & ~(other.ones | kept.zeros)
    if op == "or":
        return not wanted & ~(other.zeros | kept.ones)
    if op == "mul":
        return bool(other.ones & 1) and low & ~other.zeros == 1
    if op == "umax":
        return other.umax < wanted & -wanted
    if op == "add" and not low & ~(kept.zeros | other.zeros):
        op = "xor"
    return not (wanted if op == "xor" else low) & ~other.zeros
