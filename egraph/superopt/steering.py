"""Moving inputs so that a row takes a wanted value, which chance alone would seldom give it.

This is a guess: a sample counts only for what it then computes.
"""

from collections.abc import Callable, Mapping, Sequence

from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.semantics.dag import Row
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.simulate import fitted

_MAX_STEPS = 24

_Inverse = Callable[[Word, Word, Word], Word]

_FIRST: dict[str, _Inverse] = {
    "add": lambda want, _, b: want - b,
    "sub": lambda want, _, b: want + b,
    "xor": lambda want, _, b: want ^ b,
    "and": lambda want, a, b: a & ~b | want,
    "or": lambda want, a, b: want & (a | ~b),
    "mul": lambda want, _, b: want.udiv(b),
    "udiv": lambda want, _, b: want * b,
    "sdiv": lambda want, _, b: want * b,
    "urem": lambda want, _, __: want,
    "srem": lambda want, _, __: want,
    "shl": lambda want, _, b: want.lshr(b),
    "lshr": lambda want, a, b: want.shl(b) | a & ~a.const(-1).shl(b),
    "ashr": lambda want, a, b: want.shl(b) | a & ~a.const(-1).shl(b),
    **dict.fromkeys(("umin", "umax", "smin", "smax"), lambda want, _, __: want),
}
"""The first operand that gives a wanted result, from that and the operands as they are."""

_CASTS = frozenset({"zext", "sext", "trunc", "ptrtoint", "bitcast", "abs", "fabs"})


class Steering:
    """`values` holds the first cell of each row, and `inputs` what the variables become."""

    def __init__(self, rows: Sequence[Row], values: Mapping[int, Word]) -> None:
        self._rows, self._values = rows, values
        self.inputs: dict[int, Word] = {}
        self._steps = 0

    def steer(self, index: int, want: Word, where: Word) -> None:
        self._steps = _MAX_STEPS
        self._push(index, want, where)

    def _push(self, index: int, want: Word, where: Word) -> None:
        op, type_, args, imm, _ = self._rows[index]
        self._steps -= 1
        if self._steps < 0 or op == "const" or type_.lanes or type_.fields:
            return
        now = self._values[index]
        operands = [self._values[arg] for arg in args]
        if op == "var":
            self.inputs[index] = where.choose(want, self.inputs.get(index, now))
        elif op == "within":
            self._push(args[0], fitted(operands[0], imm), where & want & ~now)
        elif op == "select":
            self._select(args, operands, want, where)
        elif op == "gep":
            self._push(args[0], operands[0] + want - now, where)
        elif op in _CASTS:
            old = operands[0]
            self._push(
                args[0],
                old ^ (now ^ want).resize(old) if op == "trunc" else want.resize(old),
                where,
            )
        elif op in _FIRST:
            self._binary(op, args, operands, want, where)
        elif OPERATIONS[op].form == "compare":
            self._compare(op, args, operands, want, where & (want ^ now))

    def _binary(
        self, op: str, args: Sequence[int], operands: list[Word], want: Word, where: Word
    ) -> None:
        a, b = operands
        if op in ("and", "or") and self._rows[args[1]].op != "const":
            for arg, old in zip(args, operands, strict=True):
                self._push(arg, old | want if op == "and" else old & want, where)
        elif self._rows[args[0]].op != "const":
            self._push(args[0], _FIRST[op](want, a, b), where)
        elif op == "sub":
            self._push(args[1], a - want, where)

    def _select(self, args: Sequence[int], operands: list[Word], want: Word, where: Word) -> None:
        """A constant arm cannot move, so the condition does."""
        condition = operands[0]
        for arm in (1, 2):
            if self._rows[args[arm]].op == "const":
                chosen = operands[arm].eq(want)
                condition = chosen if arm == 1 else ~chosen
        if condition is not operands[0]:
            self._push(args[0], condition, where)
        self._push(args[1], want, where & condition)
        self._push(args[2], want, where & ~condition)

    def _compare(
        self, op: str, args: Sequence[int], operands: list[Word], want: Word, where: Word
    ) -> None:
        """To the nearest value on the wanted side."""
        base, swapped, negated = OPERATIONS[op].alias or (op, False, False)
        holds = (~want if negated else want).resize(operands[0])
        moved = int(self._rows[args[0]].op == "const")
        other = operands[1 - moved]
        if base in ("eq", "foeq"):
            self._push(args[moved], other + other.const(1) - holds, where)
        else:
            self._push(args[moved], other + holds if moved != swapped else other - holds, where)
