"""Peepholes for float operations that are exact, and so can be done on integers, in a narrower
format, or by a cheaper operation.

Most count digits or compute with float constants, which the guard of a rule cannot do. The solver
is slow to prove the others, if it can at all. Each change is still simulated.
"""

import math
import operator
from collections.abc import Callable, Iterator
from typing import NamedTuple

from eqcombine.egraph.analysis.float_classes import EXTREMES, PREDICATES, ROUNDINGS
from eqcombine.egraph.language.computed import float_bits
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.extract.change import Change
from eqcombine.extract.editor import Editor
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.algebra import MANTISSA_BITS
from eqcombine.frontend.semantics.arrays import Samples
from eqcombine.frontend.semantics.fold import fold
from eqcombine.frontend.semantics.operations import VALUE_CHANGING
from eqcombine.frontend.types import Type
from eqcombine.frontend.values import Constant, Term, Value, splat

_ON_INTEGERS = {
    ops.FADD: (ops.ADD, operator.add),
    ops.FSUB: (ops.SUB, operator.sub),
    ops.FMUL: (ops.MUL, operator.mul),
}
_EXACT = frozenset({ops.FNEG, ops.FABS, *ROUNDINGS})
"""The format of the operand holds the result of these without rounding."""
_NARROWABLE = frozenset({*_EXACT, *EXTREMES, *_ON_INTEGERS, ops.FDIV, ops.FREM, ops.SQRT})
"""Each format has over twice the digits of the one below, so for these rounding twice is the same
as rounding once (Figueroa's theorem)."""


def simplify_exact_float(editor: Editor, root: Instruction) -> Iterator[Change]:
    if root.op in _PEEPHOLES:
        name, peephole = _PEEPHOLES[root.op]
        if new := peephole(root, editor.numbering):
            yield Change(editor.site(root), new, [name], one_way=True)


class _Integer(NamedTuple):
    """The operand of `sitofp` or `uitofp`, with its range as that conversion reads it."""

    value: Value
    is_signed: bool
    low: int
    high: int


def _converted(value: Value, numbering: ValueNumbering) -> _Integer | None:
    if value.op not in (ops.SITOFP, ops.UITOFP):
        return None
    known = numbering.known(value.args[0])
    if value.op == ops.SITOFP:
        return _Integer(value.args[0], True, known.smin, known.smax)
    return _Integer(value.args[0], False, known.umin, known.umax)


def _converted_exactly(value: Value, type_: Type, numbering: ValueNumbering) -> _Integer | None:
    """The integer that a value converts, if a float of this type holds it without rounding."""
    integer = _converted(value, numbering)
    if integer is None:
        return None
    source, magnitude = integer.value, max(-integer.low, integer.high)
    was_float = source.op == (ops.FPTOSI if integer.is_signed else ops.FPTOUI)
    if was_float and source.args[0].type.bits <= type_.bits:
        return integer
    zeros, digits = numbering.known(source).zeros, MANTISSA_BITS[type_.bits] + 1
    lowest_bit = ~zeros & zeros + 1
    fits = magnitude <= lowest_bit << digits and magnitude < 2 << _greatest_exponent(type_)
    return integer if fits else None


def _greatest_exponent(type_: Type) -> int:
    return (1 << type_.bits - MANTISSA_BITS[type_.bits] - 2) - 1


def _number(value: Value) -> float:
    """The value of a splat constant, or else NaN."""
    if not isinstance(value, Constant) or value.splat is None:
        return math.nan
    return float(Samples.of([value.splat], value.type.bits).floats()[0])


def _resized(value: Value, type_: Type, widen: Opcode, narrow: Opcode) -> Value:
    if value.type is type_:
        return value
    return Term(widen if value.type.bits < type_.bits else narrow, type_, (value,))


def _round_trip(root: Value, numbering: ValueNumbering) -> Value | None:
    """`fptosi(sitofp x)` is `x`. An `x` that is rounded would overflow a narrow result anyway."""
    (operand,) = root.args
    if root.type.bits <= MANTISSA_BITS[operand.type.bits] + 1:
        integer = _converted(operand, numbering)
    else:
        integer = _converted_exactly(operand, operand.type, numbering)
    if integer is None:
        return None
    return _resized(
        integer.value, root.type, ops.SEXT if integer.is_signed else ops.ZEXT, ops.TRUNC
    )


def _integer_arithmetic(root: Value, numbering: ValueNumbering) -> Value | None:
    """`fadd(sitofp x, sitofp y)` is `sitofp(x + y)`, if the integers do not overflow."""
    found = [_converted_exactly(arg, root.type, numbering) for arg in root.args]
    type_ = next((integer.value.type for integer in found if integer), None)
    if type_ is None:
        return None
    a, b = (
        each or _integer_constant(arg, type_) for each, arg in zip(found, root.args, strict=True)
    )
    if not (a and b and a.value.type is b.value.type):
        return None
    if root.op == ops.FMUL and any(x.low <= 0 <= x.high and y.low < 0 for x, y in ((a, b), (b, a))):
        return None  # The product may be a negative zero.
    if root.op != ops.FSUB and a.value.op == ops.CONST:
        a, b = b, a
    op, compute = _ON_INTEGERS[root.op]
    results = [compute(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    for conversion, least in ((ops.SITOFP, -(1 << type_.bits - 1)), (ops.UITOFP, 0)):
        if least <= min(results) and max(results) <= least + type_.mask:
            return Term(conversion, root.type, (Term(op, type_, (a.value, b.value)),))
    return None


def _integer_constant(value: Value, type_: Type) -> _Integer | None:
    number = _number(value)
    if not number.is_integer() or repr(number) == "-0.0":
        return None
    return _Integer(splat(type_, int(number)), True, int(number), int(number))


def _is_private(value: Value) -> bool:
    return isinstance(value, Instruction) and len(value.users) == 1


def _is_extension(value: Value) -> bool:
    """Under `nsz` an `fpext` may also flip a zero, and all its users must see the same one."""
    return value.op == ops.FPEXT and ("nsz" not in value.flags or _is_private(value))


def _is_exact_on_extension(value: Value) -> bool:
    return value.op in _EXACT and value.args[0].op == ops.FPEXT and _is_private(value)


def _in_format(value: Value, type_: Type, numbering: ValueNumbering) -> Value | None:
    """The same number as a float of another type, if that holds it exactly."""
    if _is_extension(value) and value.args[0].type.bits <= type_.bits:
        return _resized(value.args[0], type_, ops.FPEXT, ops.FPTRUNC)
    if isinstance(value, Constant) and type_.bits < value.type.bits:
        narrow = fold(ops.FPTRUNC, type_, [value])
        return narrow if narrow and fold(ops.FPEXT, value.type, [narrow]) is value else None
    if _is_exact_on_extension(value):
        inner = _in_format(value.args[0], type_, numbering)
        return inner and Term(value.op, type_, (inner,))
    if _converted_exactly(value, min(type_, value.type, key=lambda each: each.bits), numbering):
        return Term(value.op, type_, value.args)
    return None


def _narrow_compare(root: Value, numbering: ValueNumbering) -> Value | None:
    """`fcmp(fpext x, fpext y)` is `fcmp(x, y)`."""
    operands = [arg.args[0] if _is_exact_on_extension(arg) else arg for arg in root.args]
    sources = [arg.args[0].type for arg in operands if arg.op == ops.FPEXT]
    if not sources:
        return None
    type_ = max(sources, key=lambda each: each.bits)
    a, b = (_in_format(arg, type_, numbering) for arg in root.args)
    return a and b and Term(root.op, root.type, (a, b))


def _compute_in_format(root: Value, numbering: ValueNumbering) -> Value | None:
    """The operand of an `fpext` or `fptrunc` is computed in the format of the result."""
    (operand,) = root.args
    if _is_extension(operand):
        return _resized(operand.args[0], root.type, ops.FPEXT, ops.FPTRUNC)
    if _converted_exactly(operand, operand.type, numbering):
        return Term(operand.op, root.type, operand.args)
    if root.op != ops.FPTRUNC:
        return None
    if operand.op == ops.SELECT and not operand.flags & VALUE_CHANGING:
        condition, *arms = operand.args
        if any(arm.op == ops.FPEXT for arm in arms):
            arms = [
                _in_format(a, root.type, numbering) or Term(root.op, root.type, (a,)) for a in arms
            ]
            return Term(ops.SELECT, root.type, (condition, *arms))
    if operand.op in _NARROWABLE and (_is_private(operand) or not operand.flags & VALUE_CHANGING):
        args = [new for arg in operand.args if (new := _in_format(arg, root.type, numbering))]
        if len(args) == len(operand.args):
            return Term(operand.op, root.type, args)
    return None


def _reciprocal(root: Value, _: ValueNumbering) -> Value | None:
    """A power of two has an exact reciprocal. A subnormal one would make the product slow."""
    dividend, divisor = root.args[0], _number(root.args[1])
    fraction, exponent = math.frexp(abs(divisor))
    if fraction != 0.5 or abs(exponent - 1) >= _greatest_exponent(root.type):
        return None
    reciprocal = splat(root.type, float_bits(1 / divisor, root.type.bits))
    return Term(ops.FMUL, root.type, (dividend, reciprocal))


def _rounded_already(root: Value, _: ValueNumbering) -> Value | None:
    (operand,) = root.args
    return operand if operand.op in (*ROUNDINGS, ops.SITOFP, ops.UITOFP) else None


def _unfused(root: Value, _: ValueNumbering) -> Value | None:
    """A product with 1 or -1 is not rounded, so `fma(x, 1, z)` is `z + x`."""
    a, b, addend = root.args
    for x, factor in ((a, _number(b)), (b, _number(a))):
        if abs(factor) == 1:
            return Term(ops.FADD if factor > 0 else ops.FSUB, root.type, (addend, x))
    return None


def _arithmetic(root: Value, numbering: ValueNumbering) -> Value | None:
    """The `minimum` and the `maximum` of two values are those values, or else both are NaN."""
    a, b = root.args
    are_extremes = {a.op, b.op} == {ops.MINIMUM, ops.MAXIMUM} and {*a.args} == {*b.args}
    if are_extremes and root.op != ops.FSUB and not (a.flags | b.flags) & VALUE_CHANGING:
        return Term(root.op, root.type, a.args)
    return _integer_arithmetic(root, numbering)


_PEEPHOLES: dict[Opcode, tuple[str, Callable[[Value, ValueNumbering], Value | None]]] = {
    **dict.fromkeys((ops.FPTOSI, ops.FPTOUI), ("float-round-trip", _round_trip)),
    **dict.fromkeys(_ON_INTEGERS, ("float-exact-arithmetic", _arithmetic)),
    **dict.fromkeys(PREDICATES, ("float-exact-compare", _narrow_compare)),
    **dict.fromkeys((ops.FPEXT, ops.FPTRUNC), ("float-format", _compute_in_format)),
    **dict.fromkeys(ROUNDINGS, ("float-rounded-already", _rounded_already)),
    ops.FMA: ("float-unfused", _unfused),
    ops.FDIV: ("float-reciprocal", _reciprocal),
}
