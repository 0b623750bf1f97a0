"""The operation table: each operation's value, poison and undefined behaviour, written once.

Constant folding, simulation and the SMT encoding all run these meanings, each on its own `Word`.
Values are total and ignore flags, which is what an e-class means.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics import floats
from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.types import Kind, Type

Meaning = Callable[..., Word]

FAST_MATH = frozenset({"nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"})
VALUE_CHANGING = FAST_MATH - {"nnan", "ninf"}
"""The flags that let an instruction give another value than the table's."""
REWRITES = VALUE_CHANGING - {"nsz"}
"""Those of them that allow other roundings, which no solver can check."""

SHIFTS = frozenset({ops.SHL, ops.LSHR, ops.ASHR})

KINDS = {"i": Kind.INT, "j": Kind.INT, "b": Kind.INT, "f": Kind.FLOAT, "g": Kind.FLOAT}
KINDS["p"] = Kind.POINTER


@dataclass(frozen=True, slots=True)
class Operation:
    """`signature` is `operands>result`, a letter a type: i and j integers, b one bit, f and g
    floats, p a pointer, t and u anything. Such an operation works lane by lane.

    If the result's letter is neither b nor an operand's, the meanings take one more word, which
    has the result's width. Operations without a signature move cells: see `moves.py`.
    """

    name: Opcode
    signature: str = ""
    value: Meaning | None = None
    syntax: str = "plain"
    """How LLVM spells it: plain, cast, compare, call, move, or "none" if it has no spelling."""
    flags: Mapping[str, Meaning] = field(default_factory=dict)
    """When each flag is violated, which makes the result poison."""
    poison: Meaning | None = None
    trap: Meaning | None = None
    """When it is undefined behaviour, as it also is if the last operand is poison."""
    unspecified: Meaning | None = None
    """When it may give any value."""
    commutes: bool = False
    arithmetic: bool = False
    """Whether it is float arithmetic: a NaN result may be any NaN, and the float mode matters."""
    signals: Meaning | None = None
    """When it may give a quiet NaN in place of its value, which takes every NaN to be quiet."""
    intrinsic: str = ""
    overloads: tuple[int, ...] = (0,)
    """Which of its result types, then operand types, the intrinsic's name spells."""
    switch: str = ""
    """The flag that the intrinsic's second argument turns on."""
    fields: tuple[Opcode, ...] = ()
    """For an intrinsic with several results, the operation that gives each."""
    alias: tuple[Opcode, bool, bool] | None = None
    """For a compare that the e-graph lacks: the one it has, whether swapped, whether negated."""

    @property
    def sized_by_result(self) -> bool:
        return self.signature[-1] not in "b" + self.signature[:-2]


def _uaddo(a: Word, b: Word) -> Word:
    return (a + b).ult(a)


def _saddo(a: Word, b: Word) -> Word:
    total = a + b
    return ((total ^ a) & (total ^ b)).is_negative()


def _usaddo(a: Word, b: Word) -> Word:
    return _uaddo(a, b) ^ b.is_negative()


def _usubo(a: Word, b: Word) -> Word:
    return a.ult(b)


def _ssubo(a: Word, b: Word) -> Word:
    return ((a ^ b) & (a ^ (a - b))).is_negative()


def _umulo(a: Word, b: Word) -> Word:
    return a.umulo(b)


def _smulo(a: Word, b: Word) -> Word:
    return a.smulo(b)


def _ushlo(a: Word, b: Word) -> Word:
    return a.shl(b).lshr(b).ne(a)


def _sshlo(a: Word, b: Word) -> Word:
    return a.shl(b).ashr(b).ne(a)


def _oversized(a: Word, b: Word) -> Word:
    return ~b.ult(a.size())


def _drops_bits(a: Word, b: Word) -> Word:
    return a.lshr(b).shl(b).ne(a)


def _by_zero(_: Word, b: Word) -> Word:
    return b.is_zero()


def _signed_trap(a: Word, b: Word) -> Word:
    return b.is_zero() | (a.eq(a.sign_bit()) & (~b).is_zero())


def _signed_limit(a: Word) -> Word:
    return a.is_negative().choose(a.sign_bit(), ~a.sign_bit())


def _fshl(a: Word, b: Word, amount: Word) -> Word:
    amount = amount.urem(a.size())
    return a.shl(amount) | b.lshr(a.size() - amount)


def _fshr(a: Word, b: Word, amount: Word) -> Word:
    amount = amount.urem(a.size())
    return a.shl(a.size() - amount) | b.lshr(amount)


def _three_way(less: Word, greater: Word, like: Word) -> Word:
    return greater.resize(like) - less.resize(like)


def _call(
    name: Opcode, signature: str, value: Meaning | None, llvm: str = "", **more: Any
) -> Operation:
    return Operation(
        name, signature, value, "call", intrinsic=llvm or name.replace("_", "."), **more
    )


def _integers() -> list[Operation]:
    op = Operation
    exact_shift = {"exact": _drops_bits}
    return [
        op(ops.ADD, "ii>i", lambda a, b: a + b, commutes=True,
           flags={"nuw": _uaddo, "nsw": _saddo}),
        op(ops.SUB, "ii>i", lambda a, b: a - b, flags={"nuw": _usubo, "nsw": _ssubo}),
        op(ops.MUL, "ii>i", lambda a, b: a * b, commutes=True,
           flags={"nuw": _umulo, "nsw": _smulo}),
        op(ops.UDIV, "ii>i", lambda a, b: a.udiv(b), trap=_by_zero,
           flags={"exact": lambda a, b: ~a.urem(b).is_zero()}),
        op(ops.SDIV, "ii>i", lambda a, b: a.sdiv(b), trap=_signed_trap,
           flags={"exact": lambda a, b: ~a.srem(b).is_zero()}),
        op(ops.UREM, "ii>i", lambda a, b: a.urem(b), trap=_by_zero),
        op(ops.SREM, "ii>i", lambda a, b: a.srem(b), trap=_signed_trap),
        op(ops.SHL, "ii>i", lambda a, b: a.shl(b), poison=_oversized,
           flags={"nuw": _ushlo, "nsw": _sshlo}),
        op(ops.LSHR, "ii>i", lambda a, b: a.lshr(b), poison=_oversized, flags=exact_shift),
        op(ops.ASHR, "ii>i", lambda a, b: a.ashr(b), poison=_oversized, flags=exact_shift),
        op(ops.AND, "ii>i", lambda a, b: a & b, commutes=True),
        op(ops.OR, "ii>i", lambda a, b: a | b, commutes=True,
           flags={"disjoint": lambda a, b: ~(a & b).is_zero()}),
        op(ops.XOR, "ii>i", lambda a, b: a ^ b, commutes=True),
        op(ops.NOT, "i>i", lambda a: ~a, "none"),
        op(ops.ZEXT, "i>j", lambda a, to: a.resize(to), "cast",
           flags={"nneg": lambda a, _: a.is_negative()}),
        op(ops.SEXT, "i>j", lambda a, to: a.signed_resize(to), "cast"),
        op(ops.TRUNC, "i>j", lambda a, to: a.resize(to), "cast",
           flags={"nuw": lambda a, to: a.resize(to).resize(a).ne(a),
                  "nsw": lambda a, to: a.resize(to).signed_resize(a).ne(a)}),
        _call(ops.UMIN, "ii>i", lambda a, b: a.ult(b).choose(a, b), commutes=True),
        _call(ops.UMAX, "ii>i", lambda a, b: a.ult(b).choose(b, a), commutes=True),
        _call(ops.SMIN, "ii>i", lambda a, b: a.slt(b).choose(a, b), commutes=True),
        _call(ops.SMAX, "ii>i", lambda a, b: a.slt(b).choose(b, a), commutes=True),
        _call(ops.ABS, "i>i", lambda a: a.magnitude(), switch="notmin",
              flags={"notmin": lambda a: a.eq(a.sign_bit())}),
        _call(ops.CTLZ, "i>i", lambda a: a.ctlz(), switch="notzero",
              flags={"notzero": lambda a: a.is_zero()}),
        _call(ops.CTTZ, "i>i", lambda a: a.cttz(), switch="notzero",
              flags={"notzero": lambda a: a.is_zero()}),
        _call(ops.CTPOP, "i>i", lambda a: a.ctpop()),
        _call(ops.BSWAP, "i>i", lambda a: a.reversed(8)),
        _call(ops.BITREVERSE, "i>i", lambda a: a.reversed(1)),
        _call(ops.FSHL, "iii>i", _fshl),
        _call(ops.FSHR, "iii>i", _fshr),
        _call(ops.UADD_SAT, "ii>i", lambda a, b: _uaddo(a, b).choose(a.const(-1), a + b),
              commutes=True),
        _call(ops.USUB_SAT, "ii>i", lambda a, b: _usubo(a, b).choose(a.const(0), a - b)),
        _call(ops.SADD_SAT, "ii>i", lambda a, b: _saddo(a, b).choose(_signed_limit(a), a + b),
              commutes=True),
        _call(ops.SSUB_SAT, "ii>i", lambda a, b: _ssubo(a, b).choose(_signed_limit(a), a - b)),
        _call(ops.USHL_SAT, "ii>i", lambda a, b: _ushlo(a, b).choose(a.const(-1), a.shl(b)),
              poison=_oversized),
        _call(ops.SSHL_SAT, "ii>i", lambda a, b: _sshlo(a, b).choose(_signed_limit(a), a.shl(b)),
              poison=_oversized),
        _call(ops.UCMP, "ii>j", lambda a, b, to: _three_way(a.ult(b), b.ult(a), to),
              overloads=(0, 1)),
        _call(ops.SCMP, "ii>j", lambda a, b, to: _three_way(a.slt(b), b.slt(a), to),
              overloads=(0, 1)),
        op(ops.UADDO, "ii>b", _uaddo, "none", commutes=True),
        op(ops.SADDO, "ii>b", _saddo, "none", commutes=True),
        op(ops.SSUBO, "ii>b", _ssubo, "none"),
        op(ops.UMULO, "ii>b", _umulo, "none", commutes=True),
        op(ops.SMULO, "ii>b", _smulo, "none", commutes=True),
        *(
            _call(Opcode(f"{sign}{name}_with_overflow"), "", None,
                  fields=(name, ops.ULT if sign + name == "usub" else Opcode(f"{sign}{name}o")))
            for sign in "us"
            for name in (ops.ADD, ops.SUB, ops.MUL)
        ),
    ]  # fmt: skip


def _compares() -> list[Operation]:
    """The few compares that the e-graph has, and the rest as those swapped or negated."""
    basic: dict[Opcode, Meaning] = {
        ops.EQ: lambda a, b: a.eq(b),
        ops.ULT: lambda a, b: a.ult(b),
        ops.SLT: lambda a, b: a.slt(b),
        ops.FOEQ: floats.equal,
        ops.FOLT: floats.less,
        ops.FOLE: lambda a, b: floats.less(a, b) | floats.equal(a, b),
        ops.FONE: lambda a, b: floats.less(a, b) | floats.less(b, a),
        ops.FORD: floats.ordered,
        ops.FFALSE: lambda a, _: a.const(0, 1),
    }
    swapped = {ops.UGT: ops.ULT, ops.SGT: ops.SLT, ops.FOGT: ops.FOLT, ops.FOGE: ops.FOLE}
    negated = {
        ops.NE: ops.EQ, ops.UGE: ops.ULT, ops.SGE: ops.SLT, ops.FUNE: ops.FOEQ, ops.FUGE: ops.FOLT,
    }  # fmt: skip
    negated |= {ops.FUGT: ops.FOLE, ops.FUEQ: ops.FONE, ops.FUNO: ops.FORD, ops.FTRUE: ops.FFALSE}
    both = {ops.ULE: ops.ULT, ops.SLE: ops.SLT, ops.FULE: ops.FOLT, ops.FULT: ops.FOLE}
    samesign = {"samesign": lambda a, b: (a ^ b).is_negative()}

    def compare(name: Opcode, base: Opcode, swap: bool, negate: bool) -> Operation:
        def value(a: Word, b: Word) -> Word:
            holds = basic[base](b, a) if swap else basic[base](a, b)
            return ~holds if negate else holds

        floating = name[0] == "f"
        return Operation(
            name,
            "ff>b" if floating else "ii>b",
            value,
            "compare",
            flags={} if floating else samesign,
            commutes=base not in swapped.values(),
            alias=None if name == base else (base, swap, negate),
        )

    groups = [({name: name for name in basic}, False, False), (swapped, True, False)]
    groups += [(negated, False, True), (both, True, True)]
    return [
        compare(*pair, swap, negate) for names, swap, negate in groups for pair in names.items()
    ]


def _computed(name: Opcode) -> Meaning:
    return lambda a, *others: a.compute(name, *others)


def _converted(name: Opcode) -> Meaning:
    return lambda a, to: a.convert(name, to)


def _floats() -> list[Operation]:
    op = partial(Operation, arithmetic=True)
    call = partial(_call, arithmetic=True)
    return [
        op(ops.FADD, "ff>f", _computed(ops.FADD), commutes=True),
        op(ops.FSUB, "ff>f", _computed(ops.FSUB)),
        op(ops.FMUL, "ff>f", _computed(ops.FMUL), commutes=True),
        op(ops.FDIV, "ff>f", _computed(ops.FDIV)),
        op(ops.FREM, "ff>f", _computed(ops.FREM)),
        call(ops.FMA, "fff>f", _computed(ops.FMA)),
        *(call(each, "f>f", _computed(each))
          for each in (ops.FLOOR, ops.CEIL, ops.ROUND, ops.RINT)),
        call(ops.SQRT, "f>f", _computed(ops.SQRT)),
        call(ops.FTRUNC, "f>f", _computed(ops.FTRUNC), "trunc"),
        *(call(name, "f>f", _computed(ops.RINT)) for name in (ops.NEARBYINT, ops.ROUNDEVEN)),
        *(
            call(name, "ff>f", partial(floats.extreme, greatest="max" in name, keeps_nan=keeps_nan),
                 commutes=True, signals=None if keeps_nan else floats.signals_beside_number)
            for keeps_nan, names in ((True, (ops.MINIMUM, ops.MAXIMUM)),
                                     (False, (ops.MINNUM, ops.MAXNUM)))
            for name in names
        ),
        op(ops.FPEXT, "f>g", _converted(ops.FPEXT), "cast"),
        op(ops.FPTRUNC, "f>g", _converted(ops.FPTRUNC), "cast"),
        op(ops.SITOFP, "i>f", _converted(ops.SITOFP), "cast"),
        op(ops.UITOFP, "i>f", _converted(ops.UITOFP), "cast",
           flags={"nneg": lambda a, _: a.is_negative()}),
        op(ops.FPTOSI, "f>i", _converted(ops.FPTOSI), "cast",
           poison=partial(floats.out_of_range, signed=True)),
        op(ops.FPTOUI, "f>i", _converted(ops.FPTOUI), "cast",
           poison=partial(floats.out_of_range, signed=False)),
        op(ops.FREXP_MANTISSA, "f>f", floats.mantissa, "none", arithmetic=True),
        op(ops.FREXP_EXPONENT, "f>i", floats.exponent, "none",
           unspecified=lambda a, _: ~floats.is_finite(a)),
        call(ops.FREXP, "", None, fields=(ops.FREXP_MANTISSA, ops.FREXP_EXPONENT),
             overloads=(0, 1)),
        Operation(ops.FNEG, "f>f", lambda a: a ^ a.sign_bit()),
        _call(ops.FABS, "f>f", lambda a: a.fabs()),
        _call(ops.COPYSIGN, "ff>f", lambda a, b: a.fabs() | (b & b.sign_bit())),
        _call(ops.IS_FPCLASS, "fj>b", floats.in_class, overloads=(1,)),
    ]  # fmt: skip


def _others() -> list[Operation]:
    moves = (
        ops.EXTRACTELEMENT, ops.INSERTELEMENT, ops.SHUFFLEVECTOR, ops.EXTRACTVALUE, ops.INSERTVALUE,
    )  # fmt: skip
    return [
        Operation(ops.SELECT, "btt>t", lambda c, a, b: c.choose(a, b), "move"),
        Operation(ops.BITCAST, "t>u", lambda a, _: a, "cast"),
        Operation(ops.PTRTOINT, "p>i", lambda a, to: a.resize(to), "cast"),
        Operation(ops.PTRADD, "pi>p", lambda a, b: a + b, "none", {"nuw": _uaddo, "nusw": _usaddo}),
        Operation(ops.GEP, syntax="move"),
        Operation(ops.FREEZE),
        Operation(ops.SPLAT, syntax="none"),
        *(Operation(name, syntax="move") for name in moves),
    ]


OPERATIONS = {each.name: each for each in _integers() + _compares() + _floats() + _others()}
INTRINSICS = {each.intrinsic: each for each in OPERATIONS.values() if each.intrinsic}
_COMPARES = {
    each.alias or (each.name, False, False): each.name
    for each in OPERATIONS.values()
    if each.syntax == "compare"
}
INVERSE_COMPARES = {
    name: _COMPARES[base, swapped, not negated]
    for (base, swapped, negated), name in _COMPARES.items()
}
"""For each compare, the one that is true just where it is false."""


@lru_cache(maxsize=1 << 12)
def models(op: Opcode, result: Type, operands: tuple[Type, ...], ieee: bool) -> bool:
    """Whether the table gives the meaning of `op` on these types, in this float mode."""
    operation = OPERATIONS.get(op)
    if operation is None or not (result.cells and all(each.cells for each in operands)):
        return False
    if not ieee and (operation.arithmetic or operation.signature == "ff>b"):
        return False
    if op in (ops.SELECT, ops.FREEZE):
        return True
    kinds = {each.kind for each in (*operands, *(result.fields or [result]))}
    if operation.signature or operation.fields or op == ops.GEP:
        reshaped = op == ops.BITCAST and result.lanes != operands[0].lanes
        if reshaped and (result.scalable or Kind.POINTER in kinds):
            return False
        return Kind.OTHER not in kinds
    return not any(each.scalable for each in operands)
