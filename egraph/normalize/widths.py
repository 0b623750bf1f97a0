"""A whole expression in a narrower or a wider type, where that takes fewer casts."""

from collections.abc import Iterator
from typing import NamedTuple

from eqcombine import policy
from eqcombine.egraph.canonical import COMPARES, Canonical
from eqcombine.egraph.normalize.demanded import demand
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.semantics.operations import SHIFTS
from eqcombine.frontend.types import Type

_EXTENSIONS = (ops.ZEXT, ops.SEXT)
_CASTS = (*_EXTENSIONS, ops.TRUNC)
_UPWARD = frozenset({ops.ADD, ops.SUB, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.NOT, ops.SELECT})
"""The operations in whose results no bit depends on a higher bit of an operand."""
_BY_VALUE = {
    ops.UDIV: False,
    ops.UREM: False,
    ops.UMIN: False,
    ops.UMAX: False,
    ops.SMIN: True,
    ops.SMAX: True,
}
"""These work in any type that holds their operands. The value says whether those are signed."""
_RETYPED = _UPWARD | {*SHIFTS, *_BY_VALUE}


class _Plan(NamedTuple):
    """A plan for a node in the new type. Each operand is a plan, or a node that stays as it is."""

    casts: int
    """How many more casts it takes than the old expression."""
    op: Opcode
    parts: tuple["_Plan | int", ...]


def equal_in_other_widths(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    table = dag.nodes
    for node in nodes:
        op, _, args = table[node][:3]
        other = None
        if op in _CASTS:
            if table[args[0]].op in _RETYPED:
                other = _without_cast(dag, node)
        elif op in _RETYPED and table[args[-1]].op in _EXTENSIONS:
            other = _extended_last(dag, node)
        elif op in COMPARES:
            other = _compared_narrower(dag, node)
        if other is not None:
            yield node, other


def cast(dag: Canonical, node: int, type_: Type, extension: Opcode = ops.ZEXT) -> int:
    width = dag.nodes[node].type.bits
    if width == type_.bits:
        return node
    if dag.nodes[node].op == ops.CONST and extension == ops.ZEXT:
        return dag.constant(type_, tuple(cell & type_.mask for cell in dag.nodes[node].imm))
    return dag.node(extension if width < type_.bits else ops.TRUNC, type_, node)


def _without_cast(dag: Canonical, node: int) -> int | None:
    """A cast's operand, computed in the cast's own type, if that takes fewer casts."""
    op, type_, (operand,) = dag.nodes[node][:3]
    narrow, known = dag.nodes[operand].type, dag.known[operand]
    if op == ops.TRUNC:
        plan = _planned(dag, operand, type_, type_.mask, policy.RETYPING_DEPTH)
        return _made(dag, plan, type_) if plan.casts < 1 else None
    by_mask = op == ops.ZEXT or known.smin >= 0
    wanted = narrow.mask & ~known.zeros if by_mask else narrow.mask
    plan = _planned(dag, operand, type_, wanted, policy.RETYPING_DEPTH)
    if plan.casts >= 0 or narrow.is_bool:
        return None
    wide = _made(dag, plan, type_)
    if by_mask:
        return dag.node(ops.AND, type_, wide, dag.const(type_, wanted))
    if _fits(dag.known[wide], narrow.bits, True):
        return wide
    spare = dag.const(type_, type_.bits - narrow.bits)
    return dag.node(ops.ASHR, type_, dag.node(ops.SHL, type_, wide, spare), spare)


def _extended_last(dag: Canonical, node: int) -> int | None:
    """`op(ext(a), ext(b))` as `ext(op(a, b))`, if the result fits in the narrow type."""
    _, type_, args = dag.nodes[node][:3]
    narrow = dag.nodes[dag.nodes[args[-1]].args[0]].type
    for extension in _EXTENSIONS:
        if _fits(dag.known[node], narrow.bits, extension == ops.SEXT) and not narrow.is_bool:
            plan = _planned(dag, node, narrow, narrow.mask, policy.NARROWING_DEPTH)
            return dag.node(extension, type_, _made(dag, plan, narrow)) if plan.casts < -1 else None
    return None


def _compared_narrower(dag: Canonical, node: int) -> int | None:
    """`compare(ext(a), b)` in the type of `a`, if `b` fits in that."""
    op, truth, args = dag.nodes[node][:3]
    for extended, other in (args, args[::-1]):
        extension, _, source = dag.nodes[extended][:3]
        if extension in _EXTENSIONS and dag.nodes[other].op in _RETYPED:
            narrow, by_sign = dag.nodes[source[0]].type, extension == ops.SEXT
            if _fits(dag.known[other], narrow.bits, by_sign):
                plans = (
                    _planned(dag, arg, narrow, narrow.mask, policy.RETYPING_DEPTH) for arg in args
                )
                op = ops.ULT if op == ops.SLT and not by_sign else op
                return dag.node(op, truth, *(_made(dag, plan, narrow) for plan in plans))
    return None


def _fits(known: Known, width: int, by_sign: bool) -> bool:
    if by_sign:
        return max(known.smax, ~known.smin).bit_length() < width
    return known.umax.bit_length() <= width


def _planned(dag: Canonical, node: int, type_: Type, wanted: int, depth: int) -> _Plan:
    """The plan with the fewest casts that gives a node's wanted bits in another type. Those bits
    lie within both widths, and the others may have any values."""
    op, _, args, _, flags, _ = dag.nodes[node]
    if op in _CASTS:
        vanishes = dag.nodes[args[0]].type is type_
        return _Plan(-vanishes, ops.SEXT if op == ops.SEXT else ops.ZEXT, args)
    plain = _Plan(op != ops.CONST, ops.ZEXT, (node,))
    if not depth or flags or op not in _RETYPED:
        return plain
    operands = [dag.known[arg] for arg in args]
    found = _demands(op, operands, type_.bits, wanted)
    if found is None:
        return plain
    op, demands = found
    parts: list[_Plan | int] = []
    for place, (arg, needed) in enumerate(zip(args, demands, strict=True)):
        if op == ops.SELECT and not place:
            parts.append(arg)
        elif needed > dag.nodes[arg].type.mask:
            parts.append(_Plan(dag.nodes[arg].op != ops.CONST, ops.ZEXT, (arg,)))
        else:
            parts.append(_planned(dag, arg, type_, needed, depth - 1))
    casts = sum(part.casts for part in parts if isinstance(part, _Plan))
    return _Plan(casts, op, tuple(parts)) if casts < plain.casts else plain


def _demands(
    op: Opcode, operands: list[Known], width: int, wanted: int
) -> tuple[Opcode, list[int]] | None:
    """The operation at the new width, and which bits of each operand it needs to be the same."""
    first, last, every = operands[0], operands[-1], (1 << width) - 1
    if op in _UPWARD:
        # What is known of one operand's unwanted bits may not hold at the new width.
        return op, [
            wanted if op in (ops.AND, ops.OR, ops.XOR) else (1 << wanted.bit_length()) - 1
        ] * len(operands)
    if op in _BY_VALUE:
        fit = width < first.width and all(_fits(each, width, _BY_VALUE[op]) for each in operands)
        return (op, [every, every]) if fit else None
    if last.umax >= min(width, first.width):
        return None
    needed = demand(op, wanted, operands, 0)
    if op == ops.SHL or wanted.bit_length() + last.umax <= min(width, first.width):
        return ops.SHL if op == ops.SHL else ops.LSHR, [needed & every, every]
    if width < first.width:
        if _fits(first, width, False):
            return ops.LSHR, [every, every]
        if _fits(first, width, True) and (op == ops.ASHR or width + last.umax <= first.width):
            return ops.ASHR, [every, every]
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
