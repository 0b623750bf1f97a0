"""DWARF expressions that compute an erased value from the values that remain.

A debugger works on a stack of address-sized integers, and reads whole registers. So only the low
bits of an entry mean anything, and an operation that reads the others first extends its operands.
"""

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction, current
from eqcombine.frontend.types import I1, Kind, signed
from eqcombine.frontend.values import Constant, Term, Value, splat

Expression = list[str | Value]
"""Each step is a DWARF operation with its arguments, or a value to push."""

_MAX_VISITS = 48
"""How many values one expression may look at."""

_WRAPPING = {
    ops.ADD: "plus",
    ops.SUB: "minus",
    ops.MUL: ops.MUL,
    ops.AND: ops.AND,
    ops.OR: ops.OR,
    ops.XOR: ops.XOR,
}
_ORDERS = {f"{sign}{order}" for sign in "su" for order in ("lt", "le", "gt", "ge")}
_EXTREMES = {ops.SMIN: ops.SLT, ops.SMAX: ops.SGT, ops.UMIN: ops.ULT, ops.UMAX: ops.UGT}


class UnsalvageableError(Exception):
    """No expression of a reasonable size is sure to give the value."""


def is_erased(value: Value) -> bool:
    return isinstance(value, Instruction) and value.dead


def salvage(value: Value, address_bits: int) -> Expression:
    """The value, zero-extended."""
    salvager = _Salvager(min(address_bits, 64))
    is_full = value.type.bits == address_bits
    return salvager.low_bits(value) if is_full else salvager.unsigned(value)


def _push(number: int) -> str:
    """LLVM spells every argument as an unsigned number of 64 bits."""
    return f"DW_OP_const{'s' if number < 0 else 'u'}, {number % (1 << 64)}"


def _plus(number: int) -> Expression:
    if number < 0:
        return [_push(-number), "DW_OP_minus"]
    return [f"DW_OP_plus_uconst, {number}"] if number else []


def _number(value: Value) -> int | None:
    value = current(value)
    return value.splat if isinstance(value, Constant) else None


class _Salvager:
    def __init__(self, stack_bits: int) -> None:
        self._stack_bits = stack_bits
        self._visits = 0

    def low_bits(self, value: Value) -> Expression:
        """An entry whose bits past the value's width may be anything."""
        self._visits += 1
        type_ = value.type
        is_scalar = type_.kind in (Kind.INT, Kind.POINTER) and not type_.lanes
        if not is_scalar or type_.bits > self._stack_bits or self._visits > _MAX_VISITS:
            raise UnsalvageableError
        latest = current(value)
        if isinstance(latest, Constant):
            if latest.splat is None:
                raise UnsalvageableError
            return [_push(latest.splat)]
        if not is_erased(latest) and not isinstance(latest, Term):
            return [latest]
        try:
            return self._computed(latest)
        except UnsalvageableError:
            if latest is value:
                raise
            return self._computed(value)  # What it was may be simpler than what it became.

    def unsigned(self, value: Value) -> Expression:
        steps = self.low_bits(value)
        if value.type.bits == 64 or _number(value) is not None:
            return steps
        return [*steps, _push(value.type.mask), "DW_OP_and"]

    def _signed(self, value: Value) -> Expression:
        steps, bits = self.unsigned(value), value.type.bits
        if (number := _number(value)) is not None:
            return [_push(signed(number, bits))]
        sign = _push(1 << (bits - 1))
        return steps if bits == 64 else [*steps, sign, "DW_OP_xor", sign, "DW_OP_minus"]

    def _biased(self, value: Value) -> Expression:
        """DWARF compares as signed. This moves the unsigned range onto the signed one."""
        return [*self.unsigned(value), _push(1 << (value.type.bits - 1)), "DW_OP_minus"]

    def _computed(self, value: Value) -> Expression:
        op, args, bits = value.op, value.args, value.type.bits
        if op == ops.GEP:
            return self._address(value)
        if op == ops.SELECT:
            return self._select(*args)
        if op in _EXTREMES:
            return self._select(Term(_EXTREMES[op], I1, args), *args)
        if op == ops.ABS:
            zero = splat(value.type, 0)
            negated = Term(ops.SUB, value.type, (zero, args[0]))
            return self._select(Term(ops.SLT, I1, (args[0], zero)), negated, args[0])
        if op == ops.TRUNC:
            return self.low_bits(args[0])
        if op == ops.SEXT:
            return self._signed(args[0])
        if op in (ops.ZEXT, ops.PTRTOINT) or _is_inttoptr(value):
            return self.unsigned(args[0])
        if op == ops.ADD and (number := _number(args[1])) is not None:
            return [*self.low_bits(args[0]), *_plus(signed(number, bits))]
        if op == ops.SREM:
            multiple = Term(ops.MUL, value.type, (Term(ops.SDIV, value.type, args), args[1]))
            return self._computed(Term(ops.SUB, value.type, (args[0], multiple)))
        return self._binary(value)

    def _binary(self, value: Value) -> Expression:
        op = value.op
        if op in _WRAPPING:
            name, left, right = _WRAPPING[op], self.low_bits, self.low_bits
        elif op == ops.SHL:
            name, left, right = op, self.low_bits, self.unsigned
        elif op == ops.ASHR:
            name, left, right = "shra", self._signed, self.unsigned
        elif op in (ops.LSHR, ops.EQ, ops.NE):
            name, left, right = op.removeprefix("l"), self.unsigned, self.unsigned
        elif op == ops.SDIV:
            name, left, right = "div", self._signed, self._signed
        elif op in (ops.UDIV, ops.UREM) and value.type.bits < self._stack_bits:
            name, left, right = "div" if op == ops.UDIV else "mod", self.unsigned, self.unsigned
        elif op in _ORDERS:
            name = op[1:]
            left = right = self._signed if op[0] == "s" else self._biased
        else:
            raise UnsalvageableError
        return [*left(value.args[0]), *right(value.args[1]), f"DW_OP_{name}"]

    def _select(self, condition: Value, true: Value, false: Value) -> Expression:
        """LLVM allows no branch in an expression, so this is `(true - false) * c + false`."""
        other = self.low_bits(false)
        difference = [*self.low_bits(true), *other, "DW_OP_minus"]
        return [*difference, *self.unsigned(condition), "DW_OP_mul", *other, "DW_OP_plus"]

    def _address(self, gep: Value) -> Expression:
        steps, offset = self.low_bits(gep.args[0]), 0
        for index, scale in zip(gep.args[1:], gep.imm, strict=True):
            if (number := _number(index)) is not None:
                offset += signed(number, index.type.bits) * scale
            else:
                scaled = [_push(scale & gep.type.mask), "DW_OP_mul"] if scale != 1 else []
                steps += [*self._signed(index), *scaled, "DW_OP_plus"]
        return steps + _plus(signed(offset & gep.type.mask, gep.type.bits))


def _is_inttoptr(value: Value) -> bool:
    return isinstance(value, Instruction) and value.text.startswith(f"  {value.name} = inttoptr ")
