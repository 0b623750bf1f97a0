"""The bitwuzla instance of the algebra: a word is a term over unknowns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bitwuzla
from bitwuzla import Kind, RoundingMode

from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.algebra import MANTISSA_BITS, Word

_ARITHMETIC = {
    ops.FADD: Kind.FP_ADD, ops.FSUB: Kind.FP_SUB, ops.FMUL: Kind.FP_MUL, ops.FDIV: Kind.FP_DIV,
    ops.FMA: Kind.FP_FMA, ops.SQRT: Kind.FP_SQRT,
}  # fmt: skip
_ROUNDING = {
    ops.FLOOR: RoundingMode.RTN, ops.CEIL: RoundingMode.RTP, ops.FTRUNC: RoundingMode.RTZ,
    ops.ROUND: RoundingMode.RNA, ops.RINT: RoundingMode.RNE,
}  # fmt: skip
_TO_FLOAT = {ops.SITOFP: Kind.FP_TO_FP_FROM_SBV, ops.UITOFP: Kind.FP_TO_FP_FROM_UBV}
_SETUP = 300
"""What a query costs before the solver first asks whether to go on."""


class Solver:
    """Makes terms and decides them. Nothing is shared with any other solver.

    `work` counts the times that bitwuzla asks whether to go on, over all the queries.
    """

    def __init__(self, work: int) -> None:
        self.terms = bitwuzla.TermManager()
        self.work = work
        self.unknowns: list[Symbolic] = []
        self.definitions: list[Any] = []
        """What gives each computed float its bits, for which SMT-LIB has no operation."""
        self.exact = True
        """False once some term says less than the truth: then a model may be no real input."""
        self._constants: dict[tuple[int, int], Symbolic] = {}
        self._floats: dict[int, Symbolic] = {}
        self._remainders: dict[int, Any] = {}
        self._model: Any = None
        self.true = self.const(1, 1)

    def const(self, value: int, width: int) -> Symbolic:
        value &= (1 << width) - 1
        found = self._constants.get((value, width))
        if found is None:
            if width == 1:
                term = self.terms.mk_true() if value else self.terms.mk_false()
            else:
                term = self.terms.mk_bv_value(self._sort(width), str(value), 10)
            found = self._constants[value, width] = Symbolic(self, term, width, value)
        return found

    def _sort(self, width: int) -> Any:
        return self.terms.mk_bool_sort() if width == 1 else self.terms.mk_bv_sort(width)

    def unknown(self, width: int) -> Symbolic:
        self.unknowns.append(Symbolic(self, self.terms.mk_const(self._sort(width)), width))
        return self.unknowns[-1]

    def for_all(self, unknowns: Sequence[Symbolic], body: Symbolic) -> Symbolic:
        bound = {each.term: self.terms.mk_var(self._sort(each.width)) for each in unknowns}
        inner = self.terms.substitute_term(body.term, bound)
        return Symbolic(self, self.terms.mk_term(Kind.FORALL, [*bound.values(), inner]), 1)

    def from_float(self, real: Any, width: int) -> Symbolic:
        found = self._floats.get(real.id())
        if found is None:
            bits = Symbolic(self, self.terms.mk_const(self._sort(width)), width)
            make = self.terms.mk_term
            is_nan, same = make(Kind.FP_IS_NAN, [real]), make(Kind.EQUAL, [bits.real, real])
            self.definitions.append(make(Kind.ITE, [is_nan, bits.eq(bits.nan()).term, same]))
            found = self._floats[real.id()] = bits.reading(real)
        return found

    def remainder(self, x: Symbolic, y: Symbolic) -> Symbolic:
        """Some function of two words, in place of a circuit too large to build."""
        self.exact = False
        if x.width not in self._remainders:
            sort = self._sort(x.width)
            function = self.terms.mk_const(self.terms.mk_fun_sort([sort, sort], sort))
            self._remainders[x.width] = function
        applied = self.terms.mk_term(Kind.APPLY, [self._remainders[x.width], x.term, y.term])
        return Symbolic(self, applied, x.width)

    def check(self, *conditions: Word) -> bool | None:
        """Whether they can all be true, or None if the work runs out."""
        words = [symbolic(each) for each in conditions]
        if any(word.value == 0 for word in words):
            return False
        if self.work <= 0:
            return None
        self.work -= _SETUP
        options = bitwuzla.Options()
        options.set(bitwuzla.Option.PRODUCE_MODELS, True)
        query = bitwuzla.Bitwuzla(self.terms, options)
        left = [self.work]  # Not `self`, so that no cycle keeps the query's memory.

        def exhausted() -> bool:
            left[0] -= 1
            return left[0] < 0

        query.configure_terminator(exhausted)
        query.assert_formula(*self.definitions, *(word.term for word in words))
        result = query.check_sat()
        self.work = left[0]
        if result == bitwuzla.Result.SAT:
            self._model = query
        return None if result == bitwuzla.Result.UNKNOWN else result == bitwuzla.Result.SAT

    def value(self, word: Word | None) -> int:
        """In the last model found. None is 0."""
        if word is None:
            return 0
        found = self._model.get_value(symbolic(word).term).value()
        return int(found) if word.width == 1 else int(found, 2)


class Symbolic(Word):
    """A word of one bit is a term of Boolean sort."""

    __slots__ = ("_real", "solver", "term", "value", "width")

    def __init__(self, solver: Solver, term: Any, width: int, value: int | None = None) -> None:
        self.solver = solver
        self.term = term
        self.width = width
        self.value = value
        """The number, if it is plainly a constant."""
        self._real: Any = None

    def const(self, value: int, width: int = 0) -> Symbolic:
        return self.solver.const(value, width or self.width)

    def _make(self, kind: Any, *terms: Any, indices: Sequence[int] = ()) -> Any:
        return self.solver.terms.mk_term(kind, list(terms), list(indices))

    def _vector(self) -> Any:
        if self.width > 1:
            return self.term
        terms = self.solver.terms
        sort = terms.mk_bv_sort(1)
        return self._make(Kind.ITE, self.term, terms.mk_bv_one(sort), terms.mk_bv_zero(sort))

    def _word(self, vector: Any, width: int) -> Symbolic:
        if width == 1:
            vector = self._make(Kind.EQUAL, vector, self.solver.terms.mk_bv_one(vector.sort()))
        return Symbolic(self.solver, vector, width)

    def _binary(self, kind: Any, other: Symbolic) -> Symbolic:
        return self._word(self._make(kind, self._vector(), other._vector()), self.width)

    def _test(self, kind: Any, other: Symbolic) -> Symbolic:
        return Symbolic(self.solver, self._make(kind, self._vector(), other._vector()), 1)

    def _logic(self, on_truths: Any, on_vectors: Any, other: Symbolic, unit: int) -> Symbolic:
        unit &= (1 << self.width) - 1
        if unit in (self.value, other.value):
            return other if self.value == unit else self
        kind = on_truths if self.width == 1 else on_vectors
        return Symbolic(self.solver, self._make(kind, self.term, other.term), self.width)

    def __add__(self, other: Symbolic) -> Symbolic:
        return self._binary(Kind.BV_ADD, other)

    def __sub__(self, other: Symbolic) -> Symbolic:
        return self._binary(Kind.BV_SUB, other)

    def __mul__(self, other: Symbolic) -> Symbolic:
        return self._binary(Kind.BV_MUL, other)

    def __and__(self, other: Symbolic) -> Symbolic:
        if 0 in (self.value, other.value):
            return self.const(0)
        return self._logic(Kind.AND, Kind.BV_AND, other, -1)

    def __or__(self, other: Symbolic) -> Symbolic:
        return self._logic(Kind.OR, Kind.BV_OR, other, 0)

    def __xor__(self, other: Symbolic) -> Symbolic:
        result = self._logic(Kind.XOR, Kind.BV_XOR, other, 0)
        if self._real is not None and other.value == 1 << self.width - 1:
            return result.reading(self._make(Kind.FP_NEG, self._real))
        return result

    def __invert__(self) -> Symbolic:
        if self.value is not None:
            return self.const(~self.value)
        kind = Kind.NOT if self.width == 1 else Kind.BV_NOT
        return Symbolic(self.solver, self._make(kind, self.term), self.width)

    def shl(self, amount: Symbolic) -> Symbolic:
        return self._binary(Kind.BV_SHL, amount)

    def lshr(self, amount: Symbolic) -> Symbolic:
        return self._binary(Kind.BV_SHR, amount)

    def ashr(self, amount: Symbolic) -> Symbolic:
        return self._binary(Kind.BV_ASHR, amount)

    def udiv(self, other: Symbolic) -> Symbolic:
        return self._binary(Kind.BV_UDIV, other)

    def urem(self, other: Symbolic) -> Symbolic:
        return self._binary(Kind.BV_UREM, other)

    def eq(self, other: Symbolic) -> Symbolic:
        if self.term == other.term:
            return self.solver.true
        return Symbolic(self.solver, self._make(Kind.EQUAL, self.term, other.term), 1)

    def ult(self, other: Symbolic) -> Symbolic:
        return self._test(Kind.BV_ULT, other)

    def slt(self, other: Symbolic) -> Symbolic:
        return self._test(Kind.BV_SLT, other)

    def umulo(self, other: Symbolic) -> Symbolic:
        return self._test(Kind.BV_UMUL_OVERFLOW, other)

    def smulo(self, other: Symbolic) -> Symbolic:
        return self._test(Kind.BV_SMUL_OVERFLOW, other)

    def is_negative(self) -> Symbolic:
        return self.field(self.width - 1, 1)

    def choose(self, if_true: Symbolic, if_false: Symbolic) -> Symbolic:
        if self.value is not None or if_true is if_false:
            return if_true if self.value else if_false
        term = self._make(Kind.ITE, self.term, if_true.term, if_false.term)
        result = Symbolic(self.solver, term, if_true.width)
        if if_true._real is None and if_false._real is None:
            return result
        return result.reading(self._make(Kind.ITE, self.term, if_true.real, if_false.real))

    def field(self, low: int, width: int) -> Symbolic:
        if self.value is not None:
            return self.const(self.value >> low, width)
        part = self._make(Kind.BV_EXTRACT, self._vector(), indices=(low + width - 1, low))
        return self._word(part, width)

    def _resized(self, kind: Any, width: int) -> Symbolic:
        if width <= self.width:
            return self if width == self.width else self.field(0, width)
        return self._word(self._make(kind, self._vector(), indices=(width - self.width,)), width)

    def resize(self, like: Symbolic) -> Symbolic:
        return self._resized(Kind.BV_ZERO_EXTEND, like.width)

    def signed_resize(self, like: Symbolic) -> Symbolic:
        return self._resized(Kind.BV_SIGN_EXTEND, like.width)

    def ctpop(self) -> Symbolic:
        """A tree of adders, each no wider than its sum."""
        if self.width == 1:
            return self
        half, like = self.width // 2, self.const(0, self.width.bit_length())
        low, high = self.field(0, half).ctpop(), self.field(half, self.width - half).ctpop()
        return (low.resize(like) + high.resize(like)).resize(self)

    def reversed(self, unit: int) -> Symbolic:
        parts = [self.field(low, unit)._vector() for low in range(0, self.width, unit)]
        return self._word(self._make(Kind.BV_CONCAT, *parts), self.width) if parts[1:] else self

    @property
    def real(self) -> Any:
        """As a term of floating-point sort, in which all NaNs are one."""
        if self._real is not None:
            return self._real
        return self._make(Kind.FP_TO_FP_FROM_BV, self.term, indices=_format(self.width))

    def reading(self, real: Any) -> Symbolic:
        """Remembers `real`, so that equal computations stay one term whatever their NaNs."""
        result = Symbolic(self.solver, self.term, self.width)
        result._real = real
        return result

    def with_payload(self, other: Symbolic) -> Symbolic:
        return super().with_payload(other).reading(self.real)

    def _mode(self, mode: Any = RoundingMode.RNE) -> Any:
        return self.solver.terms.mk_rm_value(mode)

    def compute(self, name: Opcode, *others: Symbolic) -> Symbolic:
        if name == ops.FREM:
            return self._frem(*others)
        if name in (ops.FADD, ops.FSUB, ops.FMUL):
            other = others[0] ^ self.sign_bit() if name == ops.FSUB else others[0]
            for x, zero in ((self, other), (other, self)):
                if zero.value in (0, self.sign_bit().value):
                    return x._with_zero(name == ops.FMUL, zero)
        operands = [word.real for word in (self, *others)]
        if name in (ops.FADD, ops.FMUL, ops.FMA):
            operands[:2] = sorted(operands[:2], key=lambda term: term.id())
        mode = self._mode(_ROUNDING.get(name, RoundingMode.RNE))
        real = self._make(_ARITHMETIC.get(name, Kind.FP_RTI), mode, *operands)
        return self.solver.from_float(real, self.width)

    def _with_zero(self, multiplies: bool, zero: Symbolic) -> Symbolic:
        """A sum or a product that needs no circuit."""
        if multiplies:
            finite = self.fabs().ult(self.infinity())
            return finite.choose((self ^ zero) & self.sign_bit(), self.nan())
        return self.is_nan().choose(self.nan(), self.fabs().is_zero().choose(self & zero, self))

    def _frem(self, other: Symbolic) -> Symbolic:
        x, y = self.fabs(), other.fabs()
        if self.width == 16 or None not in (self.value, other.value):
            nearest = self._make(Kind.FP_REM, x.real, y.real)
            raised = self._make(Kind.FP_ADD, self._mode(), nearest, y.real)
            real = self._make(Kind.ITE, self._make(Kind.FP_IS_NEG, nearest), raised, nearest)
            size = self.solver.from_float(real, self.width)
        else:
            size = self.solver.remainder(x, y)
            size = x.ult(y).choose(x, size.ult(y).choose(size, x.const(0)))
        invalid = ~x.ult(x.infinity()) | y.is_nan() | y.is_zero()
        return invalid.choose(x.nan(), size | self & self.sign_bit())

    def convert(self, name: Opcode, like: Symbolic) -> Symbolic:
        if name in (ops.FPTOSI, ops.FPTOUI):
            return self._whole(name == ops.FPTOSI, like)
        kind = _TO_FLOAT.get(name, Kind.FP_TO_FP_FROM_FP)
        # Two bits or more, since bitwuzla's signed conversion needs a bit beside the sign.
        wide = self.const(0, max(self.width, 2))
        number = self.signed_resize(wide) if name == ops.SITOFP else self.resize(wide)
        source = self.real if name in (ops.FPEXT, ops.FPTRUNC) else number.term
        real = self._make(kind, self._mode(), source, indices=_format(like.width))
        return self.solver.from_float(real, like.width)

    def _whole(self, signed: bool, like: Symbolic) -> Symbolic:
        """On the bits, since SMT-LIB leaves a conversion that does not fit unspecified."""
        bits = MANTISSA_BITS[self.width]
        wide = self.const(0, max(like.width + bits + 1, self.width))
        number = wide.const
        power = self.fabs().resize(wide).lshr(number(bits)) - number(
            (1 << self.width - 2 - bits) - 1
        )
        significand = self.field(0, bits).resize(wide) | number(1 << bits)
        size = significand.shl(power).lshr(number(bits))
        negative = self.is_negative()
        half = 1 << like.width - 1
        limit = negative.choose(*map(number, (half + 1, half) if signed else (0, 2 * half)))
        fits = self.fabs().ult(self.infinity()) & power.ult(number(like.width)) & size.ult(limit)
        return fits.choose(negative.choose(-size, size).resize(like), like.const(0))


def symbolic(word: Word) -> Symbolic:
    assert isinstance(word, Symbolic)
    return word


def _format(width: int) -> tuple[int, int]:
    return width - 1 - MANTISSA_BITS[width], MANTISSA_BITS[width] + 1
