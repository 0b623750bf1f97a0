"""What floats add to the check of a change: the float mode, NaN bits, rounding, and flags."""

from collections.abc import Callable, Collection, Iterator, Sequence

from eqcombine.egraph.analysis.float_classes import (
    INFINITE,
    NAN,
    NORMAL,
    ROUNDINGS,
    SIGNALLING,
    ZERO,
    class_of,
)
from eqcombine.egraph.language.rule import APPROXIMATE
from eqcombine.extract.change import Change
from eqcombine.extract.legality.query import Shaped
from eqcombine.extract.terms import kept_by, terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.dag import Node, Query, cone
from eqcombine.frontend.semantics.operations import FAST_MATH, LOOSE, OPERATIONS, REWRITES, models
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import NO_FLAGS, Constant, Flags, Term, Value

_SEES_NAN_BITS = {ops.BITCAST: 0, ops.COPYSIGN: 1, ops.IS_FPCLASS: 0}
WITH_ZERO = frozenset({ops.FADD, ops.FSUB, ops.FMUL})
"""With a constant zero as an operand, these are only a matter of bits."""
_CIRCUITS = WITH_ZERO | {ops.FDIV, ops.FREM, ops.FMA, ops.SQRT}
_RULE_DEPTH = 4
"""How far below its root an approximate rule looks, at most."""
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


def is_approximate(change: Change) -> bool:
    """Whether a rule that rounds differently is behind it, so that there is nothing to compare."""
    allowed = change.site.old.flags & REWRITES
    return bool(allowed) and any(reason.startswith(APPROXIMATE) for reason in change.reasons)


def is_unfit(change: Change) -> bool:
    """Whether the float mode gives the new code another meaning, or regrouping lacks a flag, or a
    constant that it made has overflowed or, as a factor, lost digits."""
    terms = [term for term in terms_in(change.new) if term.op != ops.PHI]
    if not change.site.flow.function.ieee:
        return not all(models(t.op, t.type, tuple(a.type for a in t.args), False) for t in terms)
    if not is_approximate(change):
        return False
    if _regroups_strict_code(change):
        return True
    had = {arg for each in change.site.dying for arg in each.args}
    return any(
        class_of(cell, arg.type.bits)
        & (~NORMAL if term.op in (ops.FMUL, ops.FDIV) else NAN | INFINITE)
        for term in terms
        for arg in term.args
        if isinstance(arg, Constant) and arg.type.kind is Kind.FLOAT and arg not in had
        for cell in arg.imm
    )


def _regroups_strict_code(change: Change) -> bool:
    """Whether some arithmetic between the old value and what the new one keeps of it lacks the
    flag. The LangRef asks it of every instruction, and a rule may name only the root's."""
    old = change.site.old
    allowing = old.flags & {"reassoc"} or old.flags & REWRITES
    kept = {value for value in kept_by(change.new) if not isinstance(value, Constant)}

    def leads_to_kept(value: Value, depth: int) -> bool:
        return value in kept or (depth > 0 and any(leads_to_kept(a, depth - 1) for a in value.args))

    level = [old]
    for depth in range(_RULE_DEPTH, 0, -1):
        level = [value for value in level if value not in kept and leads_to_kept(value, depth)]
        if any(value.op in _CIRCUITS and not value.flags & allowing for value in level):
            return True
        level = [arg for value in level for arg in value.args]
    return False


def rounds(node: Node, nodes: Sequence[Node]) -> bool:
    """Whether the solver needs a whole floating-point circuit for it."""
    if node.op not in _CIRCUITS:
        return False
    with_zero = any(
        nodes[a].op == ops.CONST and not max(nodes[a].imm) & node.type.mask >> 1 for a in node.args
    )
    return not (with_zero and node.op in WITH_ZERO and "nsz" not in node.flags)


def nan_matters(query: Query, change: Change) -> bool:
    """Whether the bits of a computed NaN, which the e-graph takes as fixed, can be seen."""
    nodes = query.nodes
    if all(node.type.kind is not Kind.FLOAT for node in nodes):
        return False
    computed: set[int] = set()
    for index in cone(nodes, query.old, query.new):
        op, type_, args = nodes[index][:3]
        if op in _SEES_NAN_BITS and args[_SEES_NAN_BITS[op]] in computed:
            return True
        if type_.kind is not Kind.INT and (_is_arithmetic(op) or computed.intersection(args)):
            computed.add(index)
    if not computed & {query.old, query.new}:
        return False
    root: Value = change.compared()[0]
    dying = change.site.dying
    while root.op in (ops.FNEG, ops.EXTRACTVALUE) and root.args[0] in dying:
        root = root.args[0]
    if root.op not in (ops.SELECT, ops.PHI):
        return not _is_arithmetic(root.op)
    # An arm whose NaN nothing else sees may have any bits. Any other must be passed on as it is.
    arms = [arm for arm in root.args[root.op == ops.SELECT :] if not _is_finite_constant(arm)]
    fixed = [arm for arm in arms if not (_is_arithmetic(arm.op) and arm in dying)]
    return any(query.new in computed or arm.op in OPERATIONS or arm.op == ops.PHI for arm in fixed)


def may_signal(change: Change, shaped: Shaped, classes: Callable[[Value], int]) -> bool:
    """Whether a `minnum` or `maxnum` that outlives the change may meet a signalling NaN. It may
    then give a NaN, where the e-graph takes it to give its other operand."""
    query = shaped.query
    extremes = {
        i for i, node in enumerate(query.nodes) if _signals(node.op) and "nnan" not in node.flags
    }
    if not extremes or _signals_as_before(change):
        return False
    lasting = extremes.intersection(cone(query.nodes, query.new, *query.ran, *query.facts))
    operands = (arg for node in lasting for value in shaped.values[node] for arg in value.args)
    return any(classes(arg) & SIGNALLING for arg in operands)


def _signals_as_before(change: Change) -> bool:
    """Whether both sides are one `minnum` or `maxnum` of the same values, up to sign and format.
    A conversion that nothing else reads may be taken to leave a NaN signalling."""
    kept = change.site.bill(change.new)

    def is_private(value: Value) -> bool:
        return isinstance(value, Term) or (value in change.site.dying and value not in kept)

    def source(value: Value) -> Value:
        while value.op == ops.FNEG or (value.op in (ops.FPEXT, ops.FPTRUNC) and is_private(value)):
            value = value.args[0]
        return value

    old, new = source(change.site.old), source(change.new)
    if not all(_signals(each.op) and is_private(each) for each in (old, new)):
        return False
    before, after = (
        {source(a) for a in each.args if not _is_finite_constant(a)} for each in (old, new)
    )
    return before == after and not any(isinstance(each, Term) for each in after)


def needs_ordered_zeros(change: Change, classes: Callable[[Value], int]) -> bool:
    """Whether it may newly rely on a `minnum` or `maxnum` to put -0 below +0. The LangRef promises
    that order, but the code for x86 and many a libm's `fmin` do not keep it."""
    site = change.site
    suspects: list[Value] = [*terms_in(change.new)]
    if change.conjecture or change.is_cut:
        # No rule is behind it, and the solver uses the order of any that it looks into.
        suspects += [value for value in kept_by(change.new) if value in (change.inner or ())]
    elif any(_signals(old.op) for old in site.dying):
        return False
    return any(
        _signals(value.op)
        and "nsz" not in value.flags
        and not (value is change.new and "nsz" in site.old.flags)
        and all(classes(arg) & ZERO for arg in value.args)
        for value in suspects
    )


def _signals(op: Opcode) -> bool:
    return op in OPERATIONS and OPERATIONS[op].signals is not None


def _is_arithmetic(op: Opcode) -> bool:
    return op in OPERATIONS and OPERATIONS[op].arithmetic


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
    computed = [each.flags for each in replaced if _is_arithmetic(each.op)]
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
    return all(arg in operands or _is_finite_constant(arg) for arg in new.args)


def _is_finite_constant(value: Value) -> bool:
    if not isinstance(value, Constant) or value.type.kind is not Kind.FLOAT:
        return False
    return not any(c < 0 or class_of(c, value.type.bits) & (INFINITE | NAN) for c in value.imm)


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
        twins = [each.flags for each in replaced if each.op == term.op and _takes_flags(each)]
        wanted[term] = FAST_MATH.intersection(*twins or [old.flags if term is new else NO_FLAGS])
    tried = []
    for kinds in (FAST_MATH, FAST_MATH - LOOSE, LOOSE):
        guess = {t: more for t, flags in wanted.items() if (more := flags & kinds - t.flags)}
        if guess and guess not in tried:
            tried.append(guess)
            yield guess
