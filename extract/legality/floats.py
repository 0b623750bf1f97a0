"""What the float mode and fast-math flags allow a change to do."""

from collections.abc import Callable, Sequence

from eqcombine import policy
from eqcombine.egraph.analysis.float_classes import (
    INFINITE,
    NAN,
    NORMAL,
    ZERO,
    class_of,
)
from eqcombine.egraph.language.rule import APPROXIMATE
from eqcombine.extract.change import Change
from eqcombine.extract.legality.query import ChangeSlice
from eqcombine.extract.terms import kept_by, terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.dag import Node, cone
from eqcombine.frontend.semantics.operations import OPERATIONS, REWRITES, VALUE_CHANGING, models
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import Constant, Value

WITH_ZERO = frozenset({ops.FADD, ops.FSUB, ops.FMUL})
"""With a constant zero as an operand, these are only a matter of bits."""
_CIRCUITS = WITH_ZERO | {ops.FDIV, ops.FREM, ops.FMA, ops.SQRT}


def is_approximate(change: Change) -> bool:
    """Whether a rule that rounds differently is behind it, so that there is nothing to compare."""
    allowed = change.site.old.flags & REWRITES
    return bool(allowed) and any(reason.startswith(APPROXIMATE) for reason in change.reasons)


def breaks_float_rules(change: Change) -> bool:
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
    for depth in range(policy.FAST_MATH_REACH, 0, -1):
        level = [value for value in level if value not in kept and leads_to_kept(value, depth)]
        if any(value.op in _CIRCUITS and not value.flags & allowing for value in level):
            return True
        level = [arg for value in level for arg in value.args]
    return False


def adds_fast_math(slice_: ChangeSlice) -> bool:
    """Whether the new value reads an instruction with fast-math flags that the old one did not.
    Simulation gives that instruction its strict value, and would not notice."""
    query = slice_.query
    fast = [index for index, node in enumerate(query.nodes) if node.flags & VALUE_CHANGING]
    if not fast:
        return False
    added = set(cone(query.nodes, query.new)) - set(cone(query.nodes, query.old))
    reused = (each for index in fast if index in added for each in slice_.values.get(index, ()))
    return any(isinstance(each, Instruction) for each in reused)


def needs_float_circuit(node: Node, nodes: Sequence[Node]) -> bool:
    """Whether the solver needs a whole floating-point circuit for it."""
    if node.op not in _CIRCUITS:
        return False
    with_zero = any(
        nodes[a].op == ops.CONST and not max(nodes[a].imm) & node.type.mask >> 1 for a in node.args
    )
    return not (with_zero and node.op in WITH_ZERO and "nsz" not in node.flags)


def needs_ordered_zeros(change: Change, classes: Callable[[Value], int]) -> bool:
    """Whether it may newly rely on a `minnum` or `maxnum` to put -0 below +0. The LangRef promises
    that order, but the code for x86 and many a libm's `fmin` do not keep it."""
    site = change.site
    suspects: list[Value] = [*terms_in(change.new)]
    if change.conjecture or change.is_cut:
        # No rule is behind it, and the solver uses the order of any that it looks into.
        suspects += [value for value in kept_by(change.new) if value in (change.inner or ())]
    elif any(quiets_nans(old.op) for old in site.dying):
        return False
    return any(
        quiets_nans(value.op)
        and "nsz" not in value.flags
        and not (value is change.new and "nsz" in site.old.flags)
        and all(classes(arg) & ZERO for arg in value.args)
        for value in suspects
    )


def quiets_nans(op: Opcode) -> bool:
    """Whether it is `minnum` or `maxnum`, which may give a quiet NaN for a signalling one."""
    return op in OPERATIONS and OPERATIONS[op].signals is not None


def is_arithmetic(op: Opcode) -> bool:
    return op in OPERATIONS and OPERATIONS[op].arithmetic


def is_finite_constant(value: Value) -> bool:
    if not isinstance(value, Constant) or value.type.kind is not Kind.FLOAT:
        return False
    return not any(c < 0 or class_of(c, value.type.bits) & (INFINITE | NAN) for c in value.imm)
