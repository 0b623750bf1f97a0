"""The flags of new instructions, which later passes need: only those that are proved."""

from collections.abc import Collection, Iterator, Sequence

from eqcombine import policy
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.linear import linear_terms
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
    if (number := _plain_number(value, flag)) is not None:
        return {None: number}
    is_exact = depth and flag in value.flags and value not in leaves
    total = _summed(value, flag, leaves, depth - 1) if is_exact else None
    return {value: 1} if total is None else total


def _summed(value: Value, flag: str, leaves: Sequence[Value], depth: int) -> _Sum | None:
    constant = _plain_number(value.args[-1], flag) if value.args else None
    total: _Sum = {}
    terms = linear_terms(value.op, value.args, constant, value.type.bits)
    for operand, factor in terms:
        for key, coefficient in _as_sum(operand, flag, leaves, depth).items():
            total[key] = total.get(key, 0) + factor * coefficient
    return {key: each for key, each in total.items() if each} if terms else None


def _plain_number(value: Value, flag: str) -> int | None:
    """The `whole_number` of a constant that has no lane of poison or undef."""
    number = whole_number(value, flag)
    return number if number is not None and min(value.imm) >= 0 else None


def _is_distance(value: Value) -> bool:
    """Whether it subtracts from the address of a GEP whose products do not wrap."""
    address = value.args[0] if value.op == ops.SUB else value
    return address.op == ops.PTRTOINT and "nusw" in address.args[0].flags
