"""Whether a change can alter the bits of a NaN, which the e-graph takes to be fixed."""

from collections.abc import Callable

from eqcombine.egraph.analysis.float_classes import (
    SIGNALLING,
)
from eqcombine.extract.change import Change
from eqcombine.extract.legality.floats import is_arithmetic, is_finite_constant, quiets_nans
from eqcombine.extract.legality.query import ChangeSlice
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import Query, cone
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import Term, Value

_SEES_NAN_BITS = {ops.BITCAST: 0, ops.COPYSIGN: 1, ops.IS_FPCLASS: 0}


def shows_nan_bits(query: Query, change: Change) -> bool:
    """Whether the bits of a computed NaN, which the e-graph takes as fixed, can be seen."""
    nodes = query.nodes
    if all(node.type.kind is not Kind.FLOAT for node in nodes):
        return False
    computed: set[int] = set()
    for index in cone(nodes, query.old, query.new):
        op, type_, args = nodes[index][:3]
        if op in _SEES_NAN_BITS and args[_SEES_NAN_BITS[op]] in computed:
            return True
        if type_.kind is not Kind.INT and (is_arithmetic(op) or computed.intersection(args)):
            computed.add(index)
    if not computed & {query.old, query.new}:
        return False
    root: Value = change.compared()[0]
    dying = change.site.dying
    while root.op in (ops.FNEG, ops.EXTRACTVALUE) and root.args[0] in dying:
        root = root.args[0]
    if root.op not in (ops.SELECT, ops.PHI):
        return not is_arithmetic(root.op)
    # An arm whose NaN nothing else sees may have any bits. Any other must be passed on as it is.
    arms = [arm for arm in root.args[root.op == ops.SELECT :] if not is_finite_constant(arm)]
    fixed = [arm for arm in arms if not (is_arithmetic(arm.op) and arm in dying)]
    return any(query.new in computed or arm.op in OPERATIONS or arm.op == ops.PHI for arm in fixed)


def may_signal(change: Change, slice_: ChangeSlice, classes: Callable[[Value], int]) -> bool:
    """Whether a `minnum` or `maxnum` that outlives the change may meet a signalling NaN. It may
    then give a NaN, where the e-graph takes it to give its other operand."""
    query = slice_.query
    extremes = {
        i for i, node in enumerate(query.nodes) if quiets_nans(node.op) and "nnan" not in node.flags
    }
    if not extremes or _signals_as_before(change):
        return False
    lasting = extremes.intersection(cone(query.nodes, query.new, *query.ran, *query.facts))
    operands = (arg for node in lasting for value in slice_.values[node] for arg in value.args)
    return any(classes(arg) & SIGNALLING for arg in operands)


def _signals_as_before(change: Change) -> bool:
    """Whether both sides are one `minnum` or `maxnum` of the same values, up to sign and format.
    A conversion that nothing else reads may be taken to leave a NaN signalling."""
    kept = change.site.needed(change.new)

    def is_private(value: Value) -> bool:
        return isinstance(value, Term) or (value in change.site.dying and value not in kept)

    def source(value: Value) -> Value:
        while value.op == ops.FNEG or (value.op in (ops.FPEXT, ops.FPTRUNC) and is_private(value)):
            value = value.args[0]
        return value

    old, new = source(change.site.old), source(change.new)
    if not all(quiets_nans(each.op) and is_private(each) for each in (old, new)):
        return False
    before, after = (
        {source(a) for a in each.args if not is_finite_constant(a)} for each in (old, new)
    )
    return before == after and not any(isinstance(each, Term) for each in after)
