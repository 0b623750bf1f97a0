"""Values and facts in words."""

from collections.abc import Callable, Collection

from eqcombine.egraph.facts import Within
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.known import Known, anything
from eqcombine.frontend.values import Term, Value

_MAX_DEPTH = 6


def expression(
    value: Value, name: Callable[[Value], str], opened: Collection[Value], depth: int = _MAX_DEPTH
) -> str:
    """A value as nested operations, down to those that exist anyway."""
    if not isinstance(value, Term) and not (depth > 0 and value in opened):
        return name(value)
    operands = [expression(arg, name, opened, depth - 1) for arg in value.args]
    if isinstance(value, Within):
        return membership(operands[0], value.known)
    if value.op == ops.GEP:
        operands[1:] = map("{} x {}".format, operands[1:], value.imm)
    return f"{value.op}({', '.join(operands)})"


def membership(subject: str, known: Known) -> str:
    top = anything(known.width)
    if known.value is not None:
        return f"{subject} is {('false', 'true')[known.value] if known.width == 1 else known.smin}"
    parts = []
    if (known.smin, known.smax) != (top.smin, top.smax):
        parts.append(f"is in {known.smin}..{known.smax}")
    if (known.umin, known.umax) not in ((top.umin, top.umax), (known.smin, known.smax)):
        parts.append(f"is in {known.umin}..{known.umax} unsigned")
    if known.zeros:
        parts.append(f"has bits {known.zeros:#x} clear")
    if known.ones:
        parts.append(f"has bits {known.ones:#x} set")
    if known.single:
        parts.append("has at most one bit set")
    return f"{subject} {', '.join(parts) or 'is anything'}"
