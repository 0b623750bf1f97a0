"""The fast-math flags that new instructions take over from those that they replace."""

from collections.abc import Collection, Iterator

from eqcombine.egraph.analysis.float_classes import (
    ROUNDINGS,
)
from eqcombine.extract.legality.floats import is_arithmetic, is_finite_constant
from eqcombine.extract.terms import terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.operations import FAST_MATH, OPERATIONS, REWRITES, VALUE_CHANGING
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import NO_FLAGS, Flags, Term, Value

_STRAIGHT = frozenset(
    {
        ops.FADD,
        ops.FSUB,
        ops.FMUL,
        ops.FMA,
        ops.FNEG,
        ops.FABS,
        ops.SQRT,
        ops.FPEXT,
        ops.FPTRUNC,
        *ROUNDINGS,
    }
)
"""A NaN operand makes these a NaN, and the sign of a zero operand decides only a zero's."""


def _takes_flags(value: Value) -> bool:
    if value.op in (ops.PHI, ops.SELECT):
        return value.type.kind is Kind.FLOAT
    signature = OPERATIONS[value.op].signature if value.op in OPERATIONS else ""
    return signature == "ff>b" or (signature[:1] == "f" and signature[-1] in "fg")


def inherited_flags(new: Value, old: Value, replaced: Collection[Value]) -> dict[Term, Flags]:
    """The fast-math flags that carry over to new arithmetic without need of a solver.

    What was promised of the result holds of all from which straight arithmetic leads to it.
    """
    promised = old.flags & FAST_MATH
    if old.op in (ops.SELECT, ops.PHI):
        inputs = old.args[old.op == ops.SELECT :]
        promised |= FAST_MATH.intersection(*(v.flags if v in replaced else () for v in inputs))
    if not promised or old.type.kind is not Kind.FLOAT:
        return {}
    computed = [each.flags for each in replaced if is_arithmetic(each.op)]
    rewrites = REWRITES.intersection(*computed or [promised])
    reaching = {new: promised - REWRITES}
    inherited = {}
    for term in reversed(terms_in(new)):
        flags = reaching[term] if term.op in _STRAIGHT else NO_FLAGS
        passed = flags = flags if "nnan" in flags else flags - {"ninf"}  # inf - inf is no infinity.
        if term.op == ops.FDIV:
            passed = reaching[term] & {"nnan"}
            flags = reaching[term] & (
                {"nnan", "nsz"} if old.op == ops.FDIV and term is new else passed
            )
        if term.op in _STRAIGHT or term.op == ops.FDIV:
            inherited[term] = flags | rewrites
        for arg in term.args:
            reaching[arg] = reaching.get(arg, passed) & passed
    if (
        isinstance(new, Term)
        and new in inherited
        and old in replaced
        and _keeps_finite_operands(new, replaced)
    ):
        inherited[new] |= {"ninf"}
    return inherited


def _keeps_finite_operands(new: Value, replaced: Collection[Value]) -> bool:
    """Whether the old code promised that its result and all of these operands are finite."""
    if not all("ninf" in v.flags and (v.op in _STRAIGHT or v.op == ops.FDIV) for v in replaced):
        return False
    operands = {arg for each in replaced for arg in each.args}
    return all(arg in operands or is_finite_constant(arg) for arg in new.args)


def guessed_fast_math(
    new: Value, old: Value, replaced: Collection[Value]
) -> Iterator[dict[Term, Flags]]:
    """Each new instruction gets the flags of those like it that it replaces, or else the root's.

    All of them are tried first, then those that promise, and then those that permit.
    """
    if not any(each.flags & FAST_MATH for each in replaced):
        return
    wanted = {}
    for term in filter(_takes_flags, terms_in(new)):
        alike = [each.flags for each in replaced if each.op == term.op and _takes_flags(each)]
        wanted[term] = FAST_MATH.intersection(*alike or [old.flags if term is new else NO_FLAGS])
    tried = []
    for kinds in (FAST_MATH, FAST_MATH - VALUE_CHANGING, VALUE_CHANGING):
        guess = {t: more for t, flags in wanted.items() if (more := flags & kinds - t.flags)}
        if guess and guess not in tried:
            tried.append(guess)
            yield guess
