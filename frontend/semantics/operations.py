"""The operation table: each operation's value, poison and undefined behaviour, written once.

Constant folding, simulation and the SMT encoding all run these rows, each on its own `Word`.
Values are total and ignore flags, which is what an e-class means.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from eqcombine.frontend.semantics import floats
from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.types import Kind, Type

Meaning = Callable[..., Word]

FAST_MATH = frozenset({"nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"})
LOOSE = FAST_MATH - {"nnan", "ninf"}
"""The flags that let an instruction give another value than the table's."""
REWRITES = LOOSE - {"nsz"}
"""Those of them that allow other roundings, which no solver can check."""

SHIFTS = frozenset({"shl", "lshr", "ashr"})

KINDS = {"i": Kind.INT, "j": Kind.INT, "b": Kind.INT, "f": Kind.FLOAT, "g": Kind.FLOAT}
KINDS["p"] = Kind.POINTER


@dataclass(frozen=True, slots=True)
class Operation:
    """`signature` is `operands>result`, a letter a type: i and j integers, b one bit, f and g
    floats, p a pointer, t and u anything. Such an operation works lane by lane.

    If the result's letter is neither b nor an operand's, the meanings take one more word, which
    has the result's width. Rows without a signature move cells: see `moves.py`.
    """

    name: str
    signature: str = ""
    value: Meaning | None = None
    form: str = "plain"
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
    fields: tuple[str, ...] = ()
    """For an intrinsic with several results, the operation that gives each."""
    alias: tuple[str, bool, bool] | None = None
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
    name: str, signature: str, value: Meaning | None, llvm: str = "", **more: Any
) -> Operation:
    return Operation(
        name, signature, value, "call", intrinsic=llvm or name.replace("_", "."), **more
    )


def _integers() -> list[Operation]:
    op = Operation
    exact_shift = {"exact": _drops_bits}
    return [
        op("add", "ii>i", lambda a, b: a + b, flags={"nuw": _uaddo, "nsw": _saddo}, commutes=True),
        op("sub", "ii>i", lambda a, b: a - b, flags={"nuw": _usubo, "nsw": _ssubo}),
        op("mul", "ii>i", lambda a, b: a * b, flags={"nuw": _umulo, "nsw": _smulo}, commutes=True),
        op("udiv", "ii>i", lambda a, b: a.udiv(b), trap=_by_zero,
           flags={"exact": lambda a, b: ~a.urem(b).is_zero()}),
        op("sdiv", "ii>i", lambda a, b: a.sdiv(b), trap=_signed_trap,
           flags={"exact": lambda a, b: ~a.srem(b).is_zero()}),
        op("urem", "ii>i", lambda a, b: a.urem(b), trap=_by_zero),
        op("srem", "ii>i", lambda a, b: a.srem(b), trap=_signed_trap),
        op("shl", "ii>i", lambda a, b: a.shl(b), poison=_oversized,
           flags={"nuw": _ushlo, "nsw": _sshlo}),
        op("lshr", "ii>i", lambda a, b: a.lshr(b), poison=_oversized, flags=exact_shift),
        op("ashr", "ii>i", lambda a, b: a.ashr(b), poison=_oversized, flags=exact_shift),
        op("and", "ii>i", lambda a, b: a & b, commutes=True),
        op("or", "ii>i", lambda a, b: a | b, commutes=True,
           flags={"disjoint": lambda a, b: ~(a & b).is_zero()}),
        op("xor", "ii>i", lambda a, b: a ^ b, commutes=True),
        op("not", "i>i", lambda a: ~a, "none"),
        op("zext", "i>j", lambda a, to: a.resize(to), "cast",
           flags={"nneg": lambda a, _: a.is_negative()}),
        op("sext", "i>j", lambda a, to: a.signed_resize(to), "cast"),
        op("trunc", "i>j", lambda a, to: a.resize(to), "cast",
           flags={"nuw": lambda a, to: a.resize(to).resize(a).ne(a),
                  "nsw": lambda a, to: a.resize(to).signed_resize(a).ne(a)}),
        _call("umin", "ii>i", lambda a, b: a.ult(b).choose(a, b), commutes=True),
        _call("umax", "ii>i", lambda a, b: a.ult(b).choose(b, a), commutes=True),
        _call("smin", "ii>i", lambda a, b: a.slt(b).choose(a, b), commutes=True),
        _call("smax", "ii>i", lambda a, b: a.slt(b).choose(b, a), commutes=True),
        _call("abs", "i>i", lambda a: a.magnitude(), switch="notmin",
              flags={"notmin": lambda a: a.eq(a.sign_bit())}),
        _call("ctlz", "i>i", lambda a: a.ctlz(), switch="notzero",
              flags={"notzero": lambda a: a.is_zero()}),
        _call("cttz", "i>i", lambda a: a.cttz(), switch="notzero",
              flags={"notzero": lambda a: a.is_zero()}),
        _call("ctpop", "i>i", lambda a: a.ctpop()),
        _call("bswap", "i>i", lambda a: a.reversed(8)),
        _call("bitreverse", "i>i", lambda a: a.reversed(1)),
        _call("fshl", "iii>i", _fshl),
        _call("fshr", "iii>i", _fshr),
        _call("uadd_sat", "ii>i", lambda a, b: _uaddo(a, b).choose(a.const(-1), a + b),
              commutes=True),
        _call("usub_sat", "ii>i", lambda a, b: _usubo(a, b).choose(a.const(0), a - b)),
        _call("sadd_sat", "ii>i", lambda a, b: _saddo(a, b).choose(_signed_limit(a), a + b),
              commutes=True),
        _call("ssub_sat", "ii>i", lambda a, b: _ssubo(a, b).choose(_signed_limit(a), a - b)),
        _call("ushl_sat", "ii>i", lambda a, b: _ushlo(a, b).choose(a.const(-1), a.shl(b)),
              poison=_oversized),
        _call("sshl_sat", "ii>i", lambda a, b: _sshlo(a, b).choose(_signed_limit(a), a.shl(b)),
              poison=_oversized),
        _call("ucmp", "ii>j", lambda a, b, to: _three_way(a.ult(b), b.ult(a), to),
              overloads=(0, 1)),
        _call("scmp", "ii>j", lambda a, b, to: _three_way(a.slt(b), b.slt(a), to),
              overloads=(0, 1)),
        op("uaddo", "ii>b", _uaddo, "none", commutes=True),
        op("saddo", "ii>b", _saddo, "none", commutes=True),
        op("ssubo", "ii>b", _ssubo, "none"),
        op("umulo", "ii>b", _umulo, "none", commutes=True),
        op("smulo", "ii>b", _smulo, "none", commutes=True),
        *(
            _call(f"{sign}{name}_with_overflow", "", None,
                  fields=(name, "ult" if sign + name == "usub" else f"{sign}{name}o"))
            for sign in "us"
            for name in ("add", "sub", "mul")
        ),
    ]  # fmt: skip


def _compares() -> list[Operation]:
    """The few that the e-graph has, and the rest as those swapped or negated."""
    basic: dict[str, Meaning] = {
        "eq": lambda a, b: a.eq(b),
        "ult": lambda a, b: a.ult(b),
        "slt": lambda a, b: a.slt(b),
        "foeq": floats.equal,
        "folt": floats.less,
        "fole": lambda a, b: floats.less(a, b) | floats.equal(a, b),
        "fone": lambda a, b: floats.less(a, b) | floats.less(b, a),
        "ford": floats.ordered,
        "ffalse": lambda a, _: a.const(0, 1),
    }
    swapped = {"ugt": "ult", "sgt": "slt", "fogt": "folt", "foge": "fole"}
    negated = {"ne": "eq", "uge": "ult", "sge": "slt", "fune": "foeq", "fuge": "folt"}
    negated |= {"fugt": "fole", "fueq": "fone", "funo": "ford", "ftrue": "ffalse"}
    both = {"ule": "ult", "sle": "slt", "fule": "folt", "fult": "fole"}
    samesign = {"samesign": lambda a, b: (a ^ b).is_negative()}

    def row(name: str, base: str, swap: bool, negate: bool) -> Operation:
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
    return [row(*pair, swap, negate) for names, swap, negate in groups for pair in names.items()]


def _computed(name: str) -> Meaning:
    return lambda a, *others: a.compute(name, *others)


def _converted(name: str) -> Meaning:
    return lambda a, to: a.convert(name, to)


def _floats() -> list[Operation]:
    op = partial(Operation, arithmetic=True)
    call = partial(_call, arithmetic=True)
    return [
        op("fadd", "ff>f", _computed("fadd"), commutes=True),
        op("fsub", "ff>f", _computed("fsub")),
        op("fmul", "ff>f", _computed("fmul"), commutes=True),
        op("fdiv", "ff>f", _computed("fdiv")),
        op("frem", "ff>f", _computed("frem")),
        call("fma", "fff>f", _computed("fma")),
        *(call(each, "f>f", _computed(each)) for each in ("floor", "ceil", "round", "rint")),
        call("sqrt", "f>f", _computed("sqrt")),
        call("ftrunc", "f>f", _computed("ftrunc"), "trunc"),
        *(call(name, "f>f", _computed("rint")) for name in ("nearbyint", "roundeven")),
        *(
            call(name, "ff>f", partial(floats.extreme, greatest="max" in name, keeps_nan=keeps_nan),
                 commutes=True, signals=None if keeps_nan else floats.signals_beside_number)
            for keeps_nan, names in ((True, ("minimum", "maximum")), (False, ("minnum", "maxnum")))
            for name in names
        ),
        op("fpext", "f>g", _converted("float"), "cast"),
        op("fptrunc", "f>g", _converted("float"), "cast"),
        op("sitofp", "i>f", _converted("sitofp"), "cast"),
        op("uitofp", "i>f", _converted("uitofp"), "cast",
           flags={"nneg": lambda a, _: a.is_negative()}),
        op("fptosi", "f>i", _converted("fptosi"), "cast",
           poison=partial(floats.out_of_range, signed=True)),
        op("fptoui", "f>i", _converted("fptoui"), "cast",
           poison=partial(floats.out_of_range, signed=False)),
        op("frexp_mantissa", "f>f", floats.mantissa, "none", arithmetic=True),
        op("frexp_exponent", "f>i", floats.exponent, "none",
           unspecified=lambda a, _: ~floats.is_finite(a)),
        call("frexp", "", None, fields=("frexp_mantissa", "frexp_exponent"), overloads=(0, 1)),
        Operation("fneg", "f>f", lambda a: a ^ a.sign_bit()),
        _call("fabs", "f>f", lambda a: a.fabs()),
        _call("copysign", "ff>f", lambda a, b: a.fabs() | (b & b.sign_bit())),
        _call("is_fpclass", "fj>b", floats.in_class, overloads=(1,)),
    ]  # fmt: skip


def _others() -> list[Operation]:
    moves = ("extractelement", "insertelement", "shufflevector", "extractvalue", "insertvalue")
    return [
        Operation("select", "btt>t", lambda c, a, b: c.choose(a, b), "move"),
        Operation("bitcast", "t>u", lambda a, _: a, "cast"),
        Operation("ptrtoint", "p>i", lambda a, to: a.resize(to), "cast"),
        Operation("ptradd", "pi>p", lambda a, b: a + b, "none", {"nuw": _uaddo, "nusw": _usaddo}),
        Operation("gep", form="move"),
        Operation("freeze"),
        Operation("splat", form="none"),
        *(Operation(name, form="move") for name in moves),
    ]


OPERATIONS = {each.name: each for each in _integers() + _compares() + _floats() + _others()}
INTRINSICS = {each.intrinsic: each for each in OPERATIONS.values() if each.intrinsic}


@lru_cache(maxsize=1 << 12)
def models(op: str, result: Type, operands: tuple[Type, ...], ieee: bool) -> bool:
    """Whether the table gives the meaning of `op` on these types, in this float mode."""
    operation = OPERATIONS.get(op)
    if operation is None or not (result.cells and all(each.cells for each in operands)):
        return False
    if not ieee and (operation.arithmetic or operation.signature == "ff>b"):
        return False
    if op in ("select", "freeze"):
        return True
    kinds = {each.kind for each in (*operands, *(result.fields or [result]))}
    if operation.signature or operation.fields or op == "gep":
        reshaped = op == "bitcast" and result.lanes != operands[0].lanes
        if reshaped and (result.scalable or Kind.POINTER in kinds):
            return False
        return Kind.OTHER not in kinds
    return not any(each.scalable for each in operands)
