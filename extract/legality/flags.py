"""The flags of new instructions, which later passes need: only those that are proved."""

from collections.abc import Collection, Iterator, Sequence

from eqcombine import policy
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import signed
from eqcombine.frontend.values import NO_FLAGS, Constant, Flags, Term, Value

_WRAPS = frozenset({"nsw", "nuw", "exact"})


def implied_gep_flags(gep: Value, old: Value) -> Flags:
    """The flags of a GEP that hold because the old value takes the same steps with them."""
    if gep.op != ops.GEP:
        return NO_FLAGS
    flags, steps = frozenset({"inbounds", "nusw", "nuw"}), list[tuple[Value, int]]()
    for _ in range(policy.FLAG_CHAIN):
        if old.op != ops.GEP:
            return NO_FLAGS
        flags &= old.flags
        steps += zip(old.args[1:], old.imm, strict=True)
        old = old.args[0]
        if old is gep.args[0]:
            break
    else:
        return NO_FLAGS
    ours, (offset, variables) = list(zip(gep.args[1:], gep.imm, strict=True)), _split(steps)
    if len(ours) != 1 or _split(ours) != (offset, variables):
        return NO_FLAGS
    # Steps within one object add up without overflow; other steps might not.
    return flags if "inbounds" in flags or len(steps) == 1 else flags & {"nuw"}


def _split(steps: list[tuple[Value, int]]) -> tuple[int, list[tuple[Value, int]]]:
    fixed = [(i, scale) for i, scale in steps if isinstance(i, Constant) and i.splat is not None]
    offset = sum(signed(index.imm[0], index.type.bits) * scale for index, scale in fixed)
    return offset, [step for step in steps if step not in fixed]


def guessed_flags(new: Value, old: Value, dying: Collection[Value]) -> Iterator[dict[Term, Flags]]:
    """Flags of the old code that may carry over, for the solver to confirm: one guess at a time."""
    if isinstance(new, Term) and new.op in OPERATIONS and new.op != ops.TRUNC:
        had = old.flags.union(*(each.flags for each in dying if each.op == new.op))
        for flag in sorted(had & _WRAPS & OPERATIONS[new.op].flags.keys() - new.flags):
            yield {new: frozenset([flag])}
        if new.op in (ops.MUL, ops.SHL) and _is_distance(old):
            yield {new: frozenset(["nsw"])}


def never_wraps(new: Term, flag: str, old: Value) -> bool:
    """Whether the old value, none of whose steps wrap, is the same sum of whole numbers."""
    if flag not in ("nsw", "nuw") or any(isinstance(arg, Term) for arg in new.args):
        return False
    ours = _summed(new, flag, new.args, policy.FLAG_CHAIN)
    return ours is not None and ours == _as_sum(old, flag, new.args, policy.FLAG_CHAIN)


def whole_number(value: Value, flag: str) -> int | None:
    """The number that `nsw` or `nuw` takes a constant for, if that is the same in every lane."""
    if not isinstance(value, Constant) or value.splat is None:
        return None
    return signed(value.splat, value.type.bits) if flag == "nsw" else value.splat


_Sum = dict[Value | None, int]
"""The coefficient of each value, and under None the constant."""


def _as_sum(value: Value, flag: str, leaves: Sequence[Value], depth: int) -> _Sum:
    if (number := whole_number(value, flag)) is not None and min(value.imm) >= 0:
        return {None: number}
    is_exact = depth and flag in value.flags and value not in leaves
    total = _summed(value, flag, leaves, depth - 1) if is_exact else None
    return {value: 1} if total is None else total


def _summed(value: Value, flag: str, leaves: Sequence[Value], depth: int) -> _Sum | None:
    if value.op not in (ops.ADD, ops.SUB, ops.MUL, ops.SHL):
        return None
    a, b = (_as_sum(arg, flag, leaves, depth) for arg in value.args)
    if value.op in (ops.MUL, ops.SHL):
        if b.keys() != {None} or (value.op == ops.SHL and not 0 <= b[None] < value.type.bits):
            return None
        factor = b[None] if value.op == ops.MUL else 1 << b[None]
        return {key: total for key in a if (total := a[key] * factor)}
    sign = 1 if value.op == ops.ADD else -1
    return {key: total for key in a | b if (total := a.get(key, 0) + sign * b.get(key, 0))}


def _is_distance(value: Value) -> bool:
    """Whether it subtracts from the address of a GEP whose products do not wrap."""
    address = value.args[0] if value.op == ops.SUB else value
    return address.op == ops.PTRTOINT and "nusw" in address.args[0].flags
