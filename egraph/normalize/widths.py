"""A whole expression in a narrower or a wider type, where that takes fewer casts."""

from collections.abc import Iterator
from typing import NamedTuple

from eqcombine.egraph.canonical import COMPARES, Canonical
from eqcombine.egraph.normalize.demanded import demand
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.semantics.operations import SHIFTS
from eqcombine.frontend.types import Type

_MAX_DEPTH = 6
_EXTENSIONS = ("zext", "sext")
_CASTS = (*_EXTENSIONS, "trunc")
_UPWARD = frozenset({"add", "sub", "mul", "and", "or", "xor", "not", "select"})
"""No bit of their result depends on a higher bit of an operand."""
_BY_VALUE = {"udiv": False, "urem": False, "umin": False, "umax": False, "smin": True, "smax": True}
"""These work in any type that holds their operands; whether as signed numbers."""
_RETYPED = _UPWARD | {*SHIFTS, *_BY_VALUE}


class _Plan(NamedTuple):
    """A row in the new type, not yet made: an operation on plans and on rows as they are."""

    casts: int
    """How many more it takes than the old expression."""
    op: str
    parts: tuple["_Plan | int", ...]


def equal_in_other_widths(dag: Canonical, rows: list[int]) -> Iterator[tuple[int, int]]:
    """Pairs of equal rows, of which the second may be new."""
    table = dag.rows
    for row in rows:
        op, _, args, _, _ = table[row]
        other = None
        if op in _CASTS:
            if table[args[0]].op in _RETYPED:
                other = _without_cast(dag, row)
        elif op in _RETYPED and table[args[-1]].op in _EXTENSIONS:
            other = _extended_last(dag, row)
        elif op in COMPARES:
            other = _compared_narrower(dag, row)
        if other is not None and other != row:
            yield row, other


def cast(dag: Canonical, row: int, type_: Type, extension: str = "zext") -> int:
    width = dag.rows[row].type.bits
    if width == type_.bits:
        return row
    if dag.rows[row].op == "const" and extension == "zext":
        return dag.constant(type_, tuple(cell & type_.mask for cell in dag.rows[row].imm))
    return dag.node(extension if width < type_.bits else "trunc", type_, row)


def _without_cast(dag: Canonical, row: int) -> int | None:
    op, type_, (operand,), _, _ = dag.rows[row]
    narrow, known = dag.rows[operand].type, dag.known[operand]
    if op == "trunc":
        plan = _planned(dag, operand, type_, type_.mask, _MAX_DEPTH)
        return _made(dag, plan, type_) if plan.casts < 1 else None
    by_mask = op == "zext" or known.smin >= 0
    wanted = narrow.mask & ~known.zeros if by_mask else narrow.mask
    plan = _planned(dag, operand, type_, wanted, _MAX_DEPTH)
    if plan.casts >= 0 or narrow.is_bool:
        return None
    wide = _made(dag, plan, type_)
    if by_mask:
        return dag.node("and", type_, wide, dag.const(type_, wanted))
    if _fits(dag.known[wide], narrow.bits, True):
        return wide
    spare = dag.const(type_, type_.bits - narrow.bits)
    return dag.node("ashr", type_, dag.node("shl", type_, wide, spare), spare)


def _extended_last(dag: Canonical, row: int) -> int | None:
    """An operation on extended values, whose result would fit in their own type."""
    _, type_, args, _, _ = dag.rows[row]
    narrow = dag.rows[dag.rows[args[-1]].args[0]].type
    for extension in _EXTENSIONS:
        if _fits(dag.known[row], narrow.bits, extension == "sext") and not narrow.is_bool:
            plan = _planned(dag, row, narrow, narrow.mask, 2)
            return dag.node(extension, type_, _made(dag, plan, narrow)) if plan.casts < -1 else None
    return None


def _compared_narrower(dag: Canonical, row: int) -> int | None:
    """An extended value against an expression that fits in its own type."""
    op, truth, args, _, _ = dag.rows[row]
    for extended, other in (args, args[::-1]):
        extension, _, source, _, _ = dag.rows[extended]
        if extension in _EXTENSIONS and dag.rows[other].op in _RETYPED:
            narrow, by_sign = dag.rows[source[0]].type, extension == "sext"
            if _fits(dag.known[other], narrow.bits, by_sign):
                plans = (_planned(dag, arg, narrow, narrow.mask, _MAX_DEPTH) for arg in args)
                op = "ult" if op == "slt" and not by_sign else op
                return dag.node(op, truth, *(_made(dag, plan, narrow) for plan in plans))
    return None


def _fits(known: Known, width: int, by_sign: bool) -> bool:
    if by_sign:
        return max(known.smax, ~known.smin).bit_length() < width
    return known.umax.bit_length() <= width


def _planned(dag: Canonical, row: int, type_: Type, wanted: int, depth: int) -> _Plan:
    """The wanted bits lie within both widths; the others may come out as anything."""
    op, _, args, _, flags = dag.rows[row]
    if op in _CASTS:
        vanishes = dag.rows[args[0]].type is type_
        return _Plan(-vanishes, "sext" if op == "sext" else "zext", args)
    plain = _Plan(op != "const", "zext", (row,))
    if not depth or flags or op not in _RETYPED:
        return plain
    operands = [dag.known[arg] for arg in args]
    found = _demands(op, operands, type_.bits, wanted)
    if found is None:
        return plain
    op, demands = found
    parts: list[_Plan | int] = []
    for place, (arg, needed) in enumerate(zip(args, demands, strict=True)):
        if op == "select" and not place:
            parts.append(arg)
        elif needed > dag.rows[arg].type.mask:
            parts.append(_Plan(dag.rows[arg].op != "const", "zext", (arg,)))
        else:
            parts.append(_planned(dag, arg, type_, needed, depth - 1))
    casts = sum(part.casts for part in parts if isinstance(part, _Plan))
    return _Plan(casts, op, tuple(parts)) if casts < plain.casts else plain


def _demands(
    op: str, operands: list[Known], width: int, wanted: int
) -> tuple[str, list[int]] | None:
    """The operation at the new width, and which bits of each operand it needs to be the same."""
    first, last, every = operands[0], operands[-1], (1 << width) - 1
    if op in _UPWARD:
        # What is known of one operand's unwanted bits may not hold at the new width.
        return op, [wanted if op in ("and", "or", "xor") else (1 << wanted.bit_length()) - 1] * len(
            operands
        )
    if op in _BY_VALUE:
        fit = width < first.width and all(_fits(each, width, _BY_VALUE[op]) for each in operands)
        return (op, [every, every]) if fit else None
    if last.umax >= min(width, first.width):
        return None
    needed = demand(op, wanted, operands, 0)
    if op == "shl" or wanted.bit_length() + last.umax <= min(width, first.width):
        return "shl" if op == "shl" else "lshr", [needed & every, every]
    if width < first.width:
        if _fits(first, width, False):
            return "lshr", [every, every]
        if _fits(first, width, True) and (op == "ashr" or width + last.umax <= first.width):
            return "ashr", [every, every]
    return None


def _made(dag: Canonical, plan: _Plan | int, type_: Type) -> int:
    if isinstance(plan, int):
        return plan
    parts = tuple(_made(dag, part, type_) for part in plan.parts)
    return (
        cast(dag, parts[0], type_, plan.op)
        if plan.op in _CASTS
        else dag.lower(plan.op, type_, parts)
    )
