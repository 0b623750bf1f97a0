"""Checking a rule that changes rounding: as an identity over the reals, at seeded points."""

import operator
import random
from collections.abc import Callable
from decimal import Decimal, DecimalException, localcontext

from eqcombine.egraph.language.patterns import Pattern
from eqcombine.egraph.language.rule import Rule
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode

_POINTS, _DIGITS, _AGREEING_DIGITS = 200, 120, 80
_MEANINGS: dict[Opcode, Callable[..., Decimal]] = {
    ops.FADD: operator.add,
    ops.FSUB: operator.sub,
    ops.FMUL: operator.mul,
    ops.FDIV: operator.truediv,
    ops.FNEG: operator.neg,
    ops.FABS: operator.abs,
    ops.FMA: Decimal.fma,
    ops.SQRT: Decimal.sqrt,
}


def require_identity(rule: Rule) -> None:
    """Raise unless both sides agree. Only `nnan` lets it give a value where there was none."""
    parts, error = rule.parts(), rule.statement.error
    known = {ops.VAR, ops.CONSTANT, ops.LITERAL, *_MEANINGS}
    if rule.guards or any(part.op not in known for part in parts):
        raise error(f"an approximate rule has no guard, and only {', '.join(_MEANINGS)}")
    names = list(dict.fromkeys(str(p.imm) for p in parts if p.op in (ops.VAR, ops.CONSTANT)))
    may_drop_nan = "nnan" in rule.required.get(rule.left, ())
    source, compared = random.Random(0), 0
    with localcontext(prec=_DIGITS):
        for _ in range(_POINTS):
            point = {name: Decimal(source.randint(-(10**9), 10**9)) / 10**8 for name in names}
            left, right = _value(rule.left, point), _value(rule.right, point)
            if left is not None and right is not None:
                compared += 1
                agree = abs(left - right) < Decimal(10) ** -_AGREEING_DIGITS
            else:
                agree = left is None and (right is None or may_drop_nan)
            if not agree:
                given = ", ".join(f"{name} is {value}" for name, value in point.items())
                raise error(f"it is false over the reals, where {given}")
    if not compared:
        raise error("its pattern never has a real value")


def _value(pattern: Pattern, point: dict[str, Decimal]) -> Decimal | None:
    if pattern.op == ops.LITERAL:
        number = Decimal(str(pattern.imm))
        return number if number.is_finite() else None
    if not pattern.args:
        return point[str(pattern.imm)]
    args = [_value(arg, point) for arg in pattern.args]
    try:
        return None if None in args else _MEANINGS[pattern.op](*args)
    except DecimalException:
        return None
