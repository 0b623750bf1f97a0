"""What an instruction costs, fitted to what `llc` emits for x86-64."""

from typing import NamedTuple

from eqcombine.extract.live_ranges import Extension
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.layout import Layout
from eqcombine.frontend.semantics.operations import OPERATIONS, SHIFTS
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import FALSE, POISON, TRUE, Constant, Term, Value


class Price(NamedTuple):
    """A simple instruction takes 7 of either. What usually folds into its user still takes 3, for
    the times that it does not."""

    speed: int
    size: int


_ROWS = {
    # kind: speed, size, and the operations of that kind
    "nothing": (0, 0, ""),
    "free": (3, 3, "trunc ptrtoint bitcast freeze phi extractvalue insertvalue"),
    "address": (4, 4, ""),
    "extension": (6, 6, "zext sext"),
    "simple": (7, 7, "add sub and or xor shl lshr ashr compare fneg fabs gep bswap"),
    "vector shift": (8, 9, ""),
    "lane": (7, 8, "extractelement insertelement shufflevector"),
    "float": (9, 8, "fadd fsub fmul fpext fptrunc sitofp uitofp fptosi fptoui"),
    "select": (9, 9, "select mul fshl fshr ctlz cttz ctpop copysign is_fpclass"),
    "pair": (10, 11, "umin umax smin smax abs uadd_sat usub_sat fma minnum maxnum"),
    "sequence": (13, 13, ""),
    "constant divisor": (20, 13, ""),
    "constant remainder": (35, 28, ""),
    "float divide": (30, 8, "fdiv sqrt"),
    "divide": (50, 12, "udiv urem sdiv srem"),
    "library": (60, 12, "frem frexp"),
}
_KINDS = {kind: Price(speed, size) for kind, (speed, size, _) in _ROWS.items()}
_PRICES = {
    goal: {kind: getattr(price, goal) for kind, price in _KINDS.items()} for goal in Price._fields
}
_KIND_OF = {op: kind for kind, (_, _, opcodes) in _ROWS.items() for op in opcodes.split()}
_KIND_OF |= {name: "simple" for name, each in OPERATIONS.items() if each.form == "compare"}
_KIND_OF |= {name: "simple" for name in OPERATIONS if name.endswith("with_overflow")}

_ALWAYS_SIMPLE = {op for op, kind in _KIND_OF.items() if kind == "simple"} - {ops.GEP}

_SWAPPABLE = {n for n, each in OPERATIONS.items() if each.commutes or each.form == "compare"}

_COMPUTED = Local, Term

_ILLEGAL_TYPE, _ILLEGAL_PHI, _WIDE_IMMEDIATE = 1, 30, 2
"""Surcharges. The second keeps casts from turning a phi's legal type into an illegal one."""

_GOAL, _COUNT, _OPERAND = 1 << 36, 1 << 24, 1 << 12


class Score(NamedTuple):
    """Scores are added and compared packed into one number, in this order."""

    cost: int
    instructions: int
    operands: int
    """Those that are not constant."""
    oddities: int
    """Departures from LLVM's canonical form."""

    @staticmethod
    def of(packed: int) -> "Score":
        return Score(
            packed // _GOAL,
            packed % _GOAL // _COUNT,
            packed % _COUNT // _OPERAND,
            packed % _OPERAND,
        )


def without_form(packed: int) -> int:
    """The part of a score that counts before depth does."""
    return packed // _OPERAND


class Costs:
    def __init__(self, goal: str, layout: Layout) -> None:
        self.weighted = goal == "speed"
        self._table = _PRICES[goal]
        self._legal = layout.legal_widths and layout.legal_widths | {1, 8, 16, 32}
        self.simple: int = self._table["simple"]
        self.noise: int = 0 if self.weighted else self._table["address"]
        """A saving in size that the code generator would most likely have made itself."""

    def cost(self, value: Value) -> int:
        """Of running it once. What is not modelled costs as much as a simple instruction."""
        op, args = value.op, value.args
        if op not in OPERATIONS and op != ops.PHI:
            return self.simple
        cost: int = self._table[_kind(value)]
        type_ = args[0].type if args and value.type.is_bool and op != ops.SELECT else value.type
        if (
            self._legal
            and type_.kind is Kind.INT
            and not type_.lanes
            and type_.bits not in self._legal
        ):
            cost += _ILLEGAL_PHI if op == ops.PHI else _ILLEGAL_TYPE
        last = args[-1] if args else None
        if isinstance(last, Constant) and last.type.text == "i64" and op != ops.PHI:
            cost += _WIDE_IMMEDIATE * (1 << 32 <= last.imm[0] < (1 << 64) - (1 << 31))
        is_split = type_.bits * type_.lanes > 128 if type_.lanes else type_.bits > 64
        return cost + cost // 4 if is_split else cost

    def holding(self, extension: Extension) -> int:
        """Of a longer live range. One more register only breaks ties."""
        return self.simple if extension is Extension.SPILL else int(extension)

    def score(self, value: Value, weight: int) -> int:
        operands = 0
        for arg in value.args:
            operands += isinstance(arg, _COMPUTED)
        cost = self.cost(value) * (weight if self.weighted else 1)
        return cost * _GOAL + _COUNT + min(operands, 8) * _OPERAND + _oddities(value)


def _kind(value: Value) -> str:
    op, args = value.op, value.args
    if op in _ALWAYS_SIMPLE and not value.type.lanes:
        return "simple"
    if op == "extractvalue" and value.imm == (1,) and args[0].op.endswith("mul_with_overflow"):
        return "simple"  # No cheaper than a compare that makes the multiplication a plain one.
    if op == ops.GEP:
        scales = [
            scale for arg, scale in zip(args[1:], value.imm, strict=True) if arg.op != ops.CONST
        ]
        if not scales:
            return "free"
        return (
            "address"
            if scales in ([1], [2], [4], [8])
            else "select"
            if scales[1:] == []
            else "sequence"
        )
    if value.type.lanes and (kind := _vector_kind(value)):
        return kind
    if op == ops.PHI:
        return "simple" if value.type.is_bool and not _branched_on(value) else "free"
    if op == ops.ZEXT and args[0].type.bits == 32:
        return "address"
    if op == ops.SELECT and value.type.is_bool and (args[1] is FALSE or args[2] is TRUE):
        return "select"  # A branch takes an `and` or an `or` apart, but not with this `not` in it.
    if (
        op in (ops.SELECT, ops.TRUNC, ops.MUL, ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX)
        and value.type.is_bool
    ):
        return "simple"
    if op in (ops.MUL, ops.UDIV, ops.UREM, ops.SDIV, ops.SREM) and isinstance(args[1], Constant):
        number = args[1].splat or 3
        if not number & number - 1:
            return "simple" if op[0] != "s" else "sequence"
        return {"mul": "select", "div": "constant divisor", "rem": "constant remainder"}[op[-3:]]
    return _KIND_OF.get(op, "sequence")


def _vector_kind(value: Value) -> str:
    """SSE shifts overwrite their operand. Its wide multiply and shuffles mask for free."""
    op, args = value.op, value.args
    if op == ops.BITCAST and args[0].type.lanes:
        return "nothing"
    if op == ops.AND and isinstance(value, Instruction) and isinstance(args[1], Constant):
        users, mask = {user.op for user in value.users}, args[1]
        low_half = users == {ops.MUL} and mask.type.bits == 64 and mask.splat == (1 << 32) - 1
        whole_lanes = users == {ops.SHUFFLEVECTOR} and set(mask.imm) <= {0, mask.type.mask, POISON}
        return "nothing" if low_half or whole_lanes else ""
    return "vector shift" if op in SHIFTS else ""


def _branched_on(phi: Value) -> bool:
    return isinstance(phi, Instruction) and phi.block.terminator in phi.users


def _oddities(value: Value) -> int:
    op, args = value.op, value.args
    if op == ops.SELECT:
        return value.type.is_bool + (args[0].op in (ops.NE, ops.UGE, ops.ULE, ops.SGE, ops.SLE))
    if op == ops.PHI or not args:
        return 0
    if args[-1].op == ops.CONST:
        if op in (ops.MUL, ops.UDIV, ops.UREM, ops.SUB, ops.UGE, ops.ULE, ops.SGE, ops.SLE):
            return 2
    elif args[0].op == ops.CONST and op in _SWAPPABLE:
        return 2
    variables = [arg for arg in args if arg.op != ops.CONST]
    if len(variables) == 1 and variables[0].op == ops.SELECT:
        return 2 * any(arm.op == ops.CONST for arm in variables[0].args[1:])
    return op in (ops.SEXT, ops.ASHR, ops.SDIV, ops.SREM, ops.SITOFP)
