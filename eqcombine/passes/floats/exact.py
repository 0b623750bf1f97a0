"""Float operations that round no differently when done on integers, or in a narrower type."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from eqcombine.egraph.analysis.float_classes import ROUNDINGS
from eqcombine.egraph.analysis.probes import EQUAL, EXTREMES, GREATER, LESS, PREDICATES
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.extract.change import Change
from eqcombine.extract.editor import Editor
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.algebra import MANTISSA_BITS
from eqcombine.frontend.semantics.arrays import Samples
from eqcombine.frontend.semantics.fold import fold
from eqcombine.frontend.semantics.operations import LOOSE
from eqcombine.frontend.types import Type
from eqcombine.frontend.values import Constant, Term, Value, splat

_FROM_INTEGER = (ops.SITOFP, ops.UITOFP)
_NARROWS = frozenset(
    {
        ops.FADD,
        ops.FSUB,
        ops.FMUL,
        ops.FDIV,
        ops.FREM,
        ops.SQRT,
        ops.FNEG,
        ops.FABS,
        *EXTREMES,
        *ROUNDINGS,
    }
)
"""Each format has over twice the digits of the one below, so for these rounding twice is as
rounding once (Figueroa's theorem)."""


class _Whole(NamedTuple):
    """An integer and its range, as the conversion reads it."""

    value: Value
    signed: bool
    low: int
    high: int


def exactly_otherwise(editor: Editor, root: Instruction) -> Iterator[Change]:
    if (found := _REWRITES.get(root.op)) and (new := found[1](root, editor.numbering)):
        yield Change(editor.site(root), new, [found[0]], one_way=True)


def _number(value: Value) -> float:
    """NaN unless it is the same constant in every lane."""
    if not isinstance(value, Constant) or value.splat is None:
        return math.nan
    return float(Samples.of([value.splat], value.type.bits).floats()[0])


def _converted(value: Value, numbering: ValueNumbering) -> _Whole | None:
    if value.op not in _FROM_INTEGER:
        return None
    known = numbering.known(value.args[0])
    if value.op == ops.SITOFP:
        return _Whole(value.args[0], True, known.smin, known.smax)
    return _Whole(value.args[0], False, known.umin, known.umax)


def _exact(value: Value, type_: Type, numbering: ValueNumbering) -> _Whole | None:
    """The integer that it converts, if a float of this type holds that without rounding."""
    whole = _converted(value, numbering)
    if whole is None:
        return None
    source, size = whole.value, max(-whole.low, whole.high)
    was_float = source.op == (ops.FPTOSI if whole.signed else ops.FPTOUI)
    if was_float and source.args[0].type.bits <= type_.bits:
        return whole
    zeros, digits = numbering.known(source).zeros, MANTISSA_BITS[type_.bits] + 1
    step, overflow = ~zeros & zeros + 1, 1 << (1 << type_.bits - digits - 1)
    return whole if size <= step << digits and size < overflow else None


def _resized(op: Opcode, narrower: Opcode, value: Value, type_: Type) -> Value:
    if value.type is type_:
        return value
    return Term(op if value.type.bits < type_.bits else narrower, type_, (value,))


def _back_to_integer(root: Value, numbering: ValueNumbering) -> Value | None:
    """An integer that was rounded is too large for a narrow result, which is then poison."""
    (operand,) = root.args
    narrow = root.type.bits <= MANTISSA_BITS[operand.type.bits] + 1
    whole = _converted(operand, numbering) if narrow else _exact(operand, operand.type, numbering)
    return whole and _resized(
        ops.SEXT if whole.signed else ops.ZEXT, ops.TRUNC, whole.value, root.type
    )


def _arithmetic(root: Value, numbering: ValueNumbering) -> Value | None:
    return _without_extremes(root) or _integer_arithmetic(root, numbering)


def _integer_arithmetic(root: Value, numbering: ValueNumbering) -> Value | None:
    wholes = [_exact(arg, root.type, numbering) for arg in root.args]
    type_ = next((whole.value.type for whole in wholes if whole), None)
    if type_ is None:
        return None
    a, b = (w or _whole_constant(arg, type_) for w, arg in zip(wholes, root.args, strict=True))
    if not (a and b and a.value.type is b.value.type):
        return None
    if root.op == ops.FMUL and any(x.low <= 0 <= x.high and y.low < 0 for x, y in ((a, b), (b, a))):
        return None  # The product may be a negative zero.
    ends = [
        {ops.FADD: x + y, ops.FSUB: x - y, ops.FMUL: x * y}[root.op]
        for x in (a.low, a.high)
        for y in (b.low, b.high)
    ]
    half = 1 << type_.bits - 1
    for op, least in ((ops.SITOFP, -half), (ops.UITOFP, 0)):
        if least <= min(ends) and max(ends) < least + 2 * half:
            operands = sorted(
                (a.value, b.value), key=lambda v: root.op != ops.FSUB and v.op == ops.CONST
            )
            return Term(op, root.type, (Term(Opcode(root.op[1:]), type_, operands),))
    return None


def _whole_constant(value: Value, type_: Type) -> _Whole | None:
    number = _number(value)
    if not number.is_integer() or repr(number) == "-0.0":
        return None
    return _Whole(splat(type_, int(number)), True, int(number), int(number))


def _integer_compare(root: Value, numbering: ValueNumbering) -> Value | None:
    """Conversion keeps order even where it rounds, so each outcome has a range of integers."""
    left, right = root.args
    if left.op not in _FROM_INTEGER:
        return None
    mask = PREDICATES.index(root.op)
    a, b = (_exact(arg, arg.type, numbering) for arg in root.args)
    if a and b and left.op == right.op and a.value.type is b.value.type:
        name = ("", "eq", "gt", "ge", "lt", "le", "ne", "")[mask & 7]
        op = name if name in (ops.EQ, ops.NE) else left.op[0] + name
        return (
            Term(Opcode(op), root.type, (a.value, b.value)) if name else splat(root.type, mask & 1)
        )
    whole, bound = _converted(left, numbering), _number(right)
    if whole is None or math.isnan(bound):
        return None
    x, end = whole.value, whole.high + 1

    def first(reached: Callable[[float], bool]) -> int:
        low, high = whole.low, end
        while low < high:
            middle = (low + high) // 2
            converted = fold(left.op, left.type, [splat(x.type, middle)])
            assert converted
            low, high = (low, middle) if reached(_number(converted)) else (middle + 1, high)
        return low

    equal, greater = first(bound.__le__), first(bound.__lt__)
    parts = ((LESS, whole.low, equal), (EQUAL, equal, greater), (GREATER, greater, end))
    outcomes = [(bool(mask & order), start) for order, start, stop in parts if start < stop]
    steps = [now for before, now in pairwise(outcomes) if before[0] != now[0]]
    if not steps:
        return splat(root.type, outcomes[0][0]) if outcomes else None
    (holds, start), sign = steps[0], left.op[0]
    if len(steps) == 1:
        op = sign + ("gt" if holds else "lt")
        return Term(Opcode(op), root.type, (x, splat(x.type, start - holds)))
    if greater == equal + 1:
        return Term(ops.EQ if holds else ops.NE, root.type, (x, splat(x.type, equal)))
    return None


def _is_exact_step(value: Value) -> bool:
    """Whether it is a change of sign or a rounding, of which any format holds the result."""
    private = isinstance(value, Instruction) and len(value.users) == 1
    return (
        private and value.op in (ops.FNEG, ops.FABS, *ROUNDINGS) and value.args[0].op == ops.FPEXT
    )


def _only_widens(value: Value) -> bool:
    """Under `nsz` it may also flip a zero, and all its users must then see the same one."""
    if value.op != ops.FPEXT or not isinstance(value, Instruction):
        return False
    return "nsz" not in value.flags or len(value.users) == 1


def _in_type(value: Value, type_: Type, numbering: ValueNumbering) -> Value | None:
    """The same number as a float of another type."""
    if _only_widens(value) and value.args[0].type.bits <= type_.bits:
        return _resized(ops.FPEXT, ops.NONE, value.args[0], type_)
    if isinstance(value, Constant) and type_.bits < value.type.bits:
        narrow = fold(ops.FPTRUNC, type_, [value])
        return narrow if narrow and fold(ops.FPEXT, value.type, [narrow]) is value else None
    if _is_exact_step(value):
        inner = _in_type(value.args[0], type_, numbering)
        return inner and Term(value.op, type_, (inner,))
    if _exact(value, min(type_, value.type, key=lambda each: each.bits), numbering):
        return Term(value.op, type_, value.args)
    return None


def _compare(root: Value, numbering: ValueNumbering) -> Value | None:
    operands = [arg.args[0] if _is_exact_step(arg) else arg for arg in root.args]
    sources = [arg.args[0].type for arg in operands if arg.op == ops.FPEXT]
    if not sources:
        return _integer_compare(root, numbering)
    type_ = max(sources, key=lambda each: each.bits)
    a, b = (_in_type(arg, type_, numbering) for arg in root.args)
    return a and b and Term(root.op, root.type, (a, b))


def _other_format(root: Value, numbering: ValueNumbering) -> Value | None:
    (operand,) = root.args
    if _only_widens(operand):
        return _resized(ops.FPEXT, ops.FPTRUNC, operand.args[0], root.type)
    if _exact(operand, operand.type, numbering):
        return Term(operand.op, root.type, operand.args)
    if root.op == ops.FPTRUNC and operand.op == ops.SELECT and not operand.flags & LOOSE:
        condition, *arms = operand.args
        narrow = [_in_type(arm, root.type, numbering) for arm in arms]
        if any(arm.op == ops.FPEXT for arm in arms):
            pairs = zip(narrow, arms, strict=True)
            chosen = [each or Term(ops.FPTRUNC, root.type, (arm,)) for each, arm in pairs]
            return Term(ops.SELECT, root.type, (condition, *chosen))
    if root.op == ops.FPTRUNC and operand.op in _NARROWS and isinstance(operand, Instruction):
        args = [new for arg in operand.args if (new := _in_type(arg, root.type, numbering))]
        is_private = len(operand.users) == 1 or not operand.flags & LOOSE
        if len(args) == len(operand.args) and is_private:
            return Term(operand.op, root.type, args)
    return None


def _rounded_already(root: Value, _: ValueNumbering) -> Value | None:
    (operand,) = root.args
    return operand if operand.op in (*ROUNDINGS, *_FROM_INTEGER) else None


def _by_reciprocal(root: Value, _: ValueNumbering) -> Value | None:
    """A power of two has an exact reciprocal. A subnormal one would make the product slow."""
    dividend, divisor = root.args
    fraction, exponent = math.frexp(abs(_number(divisor)))
    bias = (1 << root.type.bits - MANTISSA_BITS[root.type.bits] - 2) - 1
    if not isinstance(divisor, Constant) or fraction != 0.5 or abs(exponent - 1) >= bias:
        return None
    reciprocal = fold(
        ops.FDIV, root.type, [splat(root.type, bias << MANTISSA_BITS[root.type.bits]), divisor]
    )
    return reciprocal and Term(ops.FMUL, root.type, (dividend, reciprocal))


def _unfused(root: Value, _: ValueNumbering) -> Value | None:
    """A product with 1 or -1 is not rounded."""
    a, b, addend = root.args
    for x, factor in ((a, b), (b, a)):
        if abs(_number(factor)) == 1:
            return Term(ops.FADD if _number(factor) > 0 else ops.FSUB, root.type, (addend, x))
    return None


def _without_extremes(root: Value) -> Value | None:
    """The least and the greatest of two values are those values, and NaN if either is."""
    a, b = root.args
    if root.op == ops.FSUB or {a.op, b.op} != {ops.MINIMUM, ops.MAXIMUM} or {*a.args} != {*b.args}:
        return None
    return None if (a.flags | b.flags) & LOOSE else Term(root.op, root.type, a.args)


_REWRITES: dict[Opcode, tuple[str, Callable[[Value, ValueNumbering], Value | None]]] = {
    **dict.fromkeys((ops.FPTOSI, ops.FPTOUI), ("float-round-trip", _back_to_integer)),
    **dict.fromkeys((ops.FADD, ops.FSUB, ops.FMUL), ("float-exact-arithmetic", _arithmetic)),
    **dict.fromkeys(PREDICATES, ("float-exact-compare", _compare)),
    **dict.fromkeys((ops.FPEXT, ops.FPTRUNC), ("float-format", _other_format)),
    **dict.fromkeys(ROUNDINGS, ("float-rounded-already", _rounded_already)),
    ops.FMA: ("float-unfused", _unfused),
    ops.FDIV: ("float-reciprocal", _by_reciprocal),
}
