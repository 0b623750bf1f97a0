"""What an instruction costs on a target, and the score by which rival programs are ranked."""

import re
from functools import cache
from math import inf
from typing import NamedTuple

from mypy_extensions import mypyc_attr

from eqcombine import policy
from eqcombine.extract.targets import target_of
from eqcombine.extract.targets.target import COMMON_PRICES, SIMPLE, Fold, Group, Target
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Function, Instruction, Local
from eqcombine.frontend.layout import Layout
from eqcombine.frontend.semantics.operations import OPERATIONS, SHIFTS
from eqcombine.frontend.types import Kind, signed
from eqcombine.frontend.values import FALSE, POISON, TRUE, Constant, Term, Value

_MEMBERS = {
    Group.FREE: (
        ops.TRUNC, ops.PTRTOINT, ops.BITCAST, ops.FREEZE, ops.PHI,
        ops.EXTRACTVALUE, ops.INSERTVALUE,
    ),
    Group.EXTENSION: (ops.ZEXT, ops.SEXT),
    Group.SIMPLE: (
        ops.ADD, ops.SUB, ops.AND, ops.OR, ops.XOR, ops.SHL, ops.LSHR, ops.ASHR, ops.FNEG, ops.FABS,
        *(name for name, each in OPERATIONS.items() if each.syntax == "compare"),
        *(name for name in OPERATIONS if name.endswith("with_overflow")),
    ),
    Group.SELECT: (ops.SELECT,),
    Group.MULTIPLY: (ops.MUL,),
    Group.BYTE_SWAP: (ops.BSWAP,),
    Group.FUNNEL_SHIFT: (ops.FSHL, ops.FSHR),
    Group.COUNT_ZEROS: (ops.CTLZ, ops.CTTZ),
    Group.COUNT_ONES: (ops.CTPOP,),
    Group.MIN_MAX: (ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX, ops.ABS, ops.UADD_SAT, ops.USUB_SAT),
    Group.DIVIDE: (ops.UDIV, ops.UREM, ops.SDIV, ops.SREM),
    Group.LANE: (ops.EXTRACTELEMENT, ops.INSERTELEMENT, ops.SHUFFLEVECTOR),
    Group.FLOAT: (
        ops.FADD, ops.FSUB, ops.FMUL, ops.FPEXT, ops.FPTRUNC,
        ops.SITOFP, ops.UITOFP, ops.FPTOSI, ops.FPTOUI,
    ),
    Group.FLOAT_SIGN: (ops.COPYSIGN,),
    Group.FLOAT_PAIR: (ops.FMA, ops.MINNUM, ops.MAXNUM),
    Group.FLOAT_DIVIDE: (ops.FDIV, ops.SQRT),
    Group.LIBRARY_CALL: (ops.FREM, ops.FREXP),
}  # fmt: skip
_GROUP_OF = {op: group for group, members in _MEMBERS.items() for op in members}
_SIMPLE = frozenset(_MEMBERS[Group.SIMPLE])
_BY_CONSTANT = {
    ops.MUL: Group.MULTIPLY,
    ops.UDIV: Group.DIVIDE_BY_CONSTANT,
    ops.SDIV: Group.DIVIDE_BY_CONSTANT,
    ops.UREM: Group.REMAINDER_BY_CONSTANT,
    ops.SREM: Group.REMAINDER_BY_CONSTANT,
}
_HAS_IMMEDIATE = (_SIMPLE | {ops.MUL, *_MEMBERS[Group.MIN_MAX]}) - SHIFTS
_TESTS_FLAGS = (ops.EQ, ops.NE, ops.SLT, ops.SGE)

_SWAPPABLE = {n for n, each in OPERATIONS.items() if each.commutes or each.syntax == "compare"}

_FEATURES = re.compile(r'"target-features"="([^"]*)"')
_COMPUTED = Local, Term

_JUMP_TABLE = 6
"""The instructions that dispatch through one. Fewer cases take a compare and a branch each."""
_VECTOR_BITS = 128
_FOLD_DISCOUNT, _FLAGS_DISCOUNT = 3, 2
_ILLEGAL_TYPE, _ILLEGAL_PHI = 1, 30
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


def before_depth(packed: int) -> int:
    """The part of a score that counts before depth does."""
    return packed // _OPERAND


@mypyc_attr(allow_interpreted_subclasses=True)
class Costs:
    """The cost model of one target under one goal."""

    def __init__(self, goal: str, target: Target, layout: Layout) -> None:
        self.weighted = goal == "speed"
        self.target, self.layout = target, layout
        self._prices: dict[Group, int] = {
            group: price.speed if self.weighted else price.size
            for group, price in target.prices.items()
        }
        self._absorbing = frozenset().union(*target.folds.values())
        self._legal = layout.legal_widths and layout.legal_widths | {1, 8, 16, 32}
        self.tolerated_slowdown = inf if self.weighted else policy.SLOWDOWN_FOR_SIZE
        """For speed there is no such limit, since the score itself counts time."""
        self.simple = SIMPLE
        self.spill = SIMPLE
        """The price of a spill or a copy. With none, live ranges do not count."""
        self.noise = 0 if self.weighted else COMMON_PRICES[Group.ADDRESS].size
        """A saving in size that the code generator would most likely have made itself."""

    def cost(self, value: Value) -> int:
        """Of running it once. What is not modelled costs as much as a simple instruction."""
        op, args = value.op, value.args
        if op == ops.BR and args:
            return SIMPLE * policy.BRANCH
        if op == ops.SWITCH and isinstance(value, Instruction):
            return SIMPLE * min(2 * len(value.cases), _JUMP_TABLE)
        if op not in OPERATIONS and op != ops.PHI:
            return SIMPLE
        cost = self._prices[self._group(value)]
        type_ = args[0].type if args and value.type.is_bool and op != ops.SELECT else value.type
        if type_.lanes:
            return cost + cost // 4 if type_.bits * type_.lanes > _VECTOR_BITS else cost
        if type_.kind is not Kind.INT:
            return cost
        if op == ops.SELECT and _extends_negation(value):
            # It compiles to these two, and must not pass for the shorter way to write them.
            cost = max(cost, SIMPLE + self._prices[Group.EXTENSION] + 1)
        if op in (ops.SDIV, ops.SREM) and self._group(value) is _BY_CONSTANT[op]:
            cost += SIMPLE  # A product rounds down, so a negative quotient must be corrected.
        if self._legal and type_.bits not in self._legal:
            cost += _ILLEGAL_PHI if op == ops.PHI else _ILLEGAL_TYPE
        if type_.bits > self.target.register_bits:
            return cost + cost // 2
        if op in _HAS_IMMEDIATE and not type_.is_bool:
            cost += self._constant_price(value) - self._folded(value)
        return cost

    def _constant_price(self, value: Value) -> int:
        last = value.args[-1]
        if not isinstance(last, Constant) or last.splat is None:
            return 0
        return self.target.constant_price(value.op, signed(last.splat, last.type.bits))

    def _folded(self, value: Value) -> int:
        """The discount for an operand that is computed by the same machine instruction."""
        first, last = value.args[0], value.args[-1]
        if isinstance(last, Constant):
            tests_flags = last.splat == 0 and value.op in _TESTS_FLAGS
            is_free = tests_flags and first.op in self.target.sets_flags and _follows(value, first)
            return _FLAGS_DISCOUNT if is_free else 0
        if value.op in self._absorbing:
            for operand in (last,) if value.op == ops.SUB else (first, last):
                if any(value.op in self.target.folds.get(each, ()) for each in _folds(operand)):
                    return _FOLD_DISCOUNT
        return 0

    def _group(self, value: Value) -> Group:
        op, args, type_ = value.op, value.args, value.type
        if type_.lanes and (group := _vector_group(value)):
            return group
        if op in _SIMPLE:
            return Group.SIMPLE
        if op == ops.GEP:
            return self._address_group(value)
        if op == "extractvalue" and value.imm == (1,) and args[0].op.endswith("mul_with_overflow"):
            return Group.SIMPLE  # No cheaper than a compare that makes the product a plain one.
        if op == ops.ZEXT and args[0].type.bits == 32:
            return Group.ADDRESS
        if type_.is_bool and (group := _truth_value_group(value)):
            return group
        if op in _BY_CONSTANT and isinstance(args[1], Constant):
            if args[1].splat and args[1].splat.bit_count() == 1:
                return Group.SEQUENCE if op in (ops.SDIV, ops.SREM) else Group.SIMPLE
            return _BY_CONSTANT[op]
        return _GROUP_OF.get(op, Group.SEQUENCE)

    def _address_group(self, gep: Value) -> Group:
        steps = zip(gep.args[1:], gep.imm, strict=True)
        scales = [scale for index, scale in steps if index.op != ops.CONST]
        if len(scales) != 1:
            return Group.SEQUENCE if scales else Group.FREE
        return Group.ADDRESS if scales[0] in self.target.address_scales else Group.MULTIPLY

    def score(self, value: Value, weight: int) -> int:
        operands = 0
        for arg in value.args:
            operands += isinstance(arg, _COMPUTED)
        cost = self.cost(value) * (weight if self.weighted else 1)
        return cost * _GOAL + _COUNT + min(operands, 8) * _OPERAND + _oddities(value)


def costs_for(function: Function, goal: str) -> Costs:
    """The model for the module's triple and the function's features."""
    features = _FEATURES.search(function.attributes)
    target = target_of(function.context.triple, features[1] if features else "")
    return _costs(goal, target, function.context.layout)


_costs = cache(Costs)


def _folds(operand: Value) -> tuple[Fold, ...]:
    """The kinds of foldable operand that it is. One with other users is computed anyway."""
    if not operand.args or (isinstance(operand, Instruction) and len(operand.users) > 1):
        return ()
    last = operand.args[-1]
    if not isinstance(last, Constant):
        return (Fold.PRODUCT,) if operand.op == ops.MUL else ()
    if operand.op == ops.SHL and last.splat in (1, 2, 3):
        return Fold.SHIFT, Fold.SCALE
    if operand.op in SHIFTS:
        return (Fold.SHIFT,)
    return (Fold.COMPLEMENT,) if operand.op == ops.XOR and last.splat == last.type.mask else ()


def _follows(compare: Value, operand: Value) -> bool:
    """Flags do not outlive their block. A proposed compare has no block yet, so it is given no
    discount, and an operand that only tests read is not computed in any case."""
    if not (isinstance(compare, Instruction) and isinstance(operand, Instruction)):
        return False
    return compare.block is operand.block and not all(u.type.is_bool for u in operand.users)


def _extends_negation(select: Value) -> bool:
    """Whether it is `select c, 0, 1` or `select c, 0, -1`, on more than one bit."""
    _, if_true, if_false = select.args
    if select.type.is_bool or not (
        isinstance(if_true, Constant) and isinstance(if_false, Constant)
    ):
        return False
    return if_true.splat == 0 and if_false.splat in (1, select.type.mask)


def _truth_value_group(value: Value) -> Group | None:
    op, args = value.op, value.args
    if op == ops.PHI:
        return Group.FREE if _branched_on(value) else Group.SIMPLE
    if op == ops.SELECT and (args[1] is FALSE or args[2] is TRUE):
        return Group.SELECT  # A branch takes `and` or `or` apart, but not with this `not` in it.
    return (
        Group.SIMPLE
        if op in (ops.SELECT, ops.TRUNC, ops.MUL, ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX)
        else None
    )


def _vector_group(value: Value) -> Group | None:
    """Widening multiplies and shuffles apply a mask for free."""
    op, args = value.op, value.args
    if op == ops.BITCAST and args[0].type.lanes:
        return Group.NOTHING
    if op == ops.AND and isinstance(value, Instruction) and isinstance(args[1], Constant):
        users, mask = {user.op for user in value.users}, args[1]
        low_half = users == {ops.MUL} and mask.type.bits == 64 and mask.splat == (1 << 32) - 1
        whole_lanes = users == {ops.SHUFFLEVECTOR} and set(mask.imm) <= {0, mask.type.mask, POISON}
        return Group.NOTHING if low_half or whole_lanes else None
    return Group.VECTOR_SHIFT if op in SHIFTS else None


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
