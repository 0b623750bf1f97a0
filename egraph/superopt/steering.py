"""Moving inputs so that a node takes a wanted value, which chance alone would seldom give it.

This is a guess: a sample counts only for what it then computes.
"""

from collections.abc import Callable, Mapping, Sequence

from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.simulate import fitted

_MAX_STEPS = 24

_Inverse = Callable[[Word, Word, Word], Word]

_FIRST: dict[Opcode, _Inverse] = {
    ops.ADD: lambda want, _, b: want - b,
    ops.SUB: lambda want, _, b: want + b,
    ops.XOR: lambda want, _, b: want ^ b,
    ops.AND: lambda want, a, b: a & ~b | want,
    ops.OR: lambda want, a, b: want & (a | ~b),
    ops.MUL: lambda want, _, b: want.udiv(b),
    ops.UDIV: lambda want, _, b: want * b,
    ops.SDIV: lambda want, _, b: want * b,
    ops.UREM: lambda want, _, __: want,
    ops.SREM: lambda want, _, __: want,
    ops.SHL: lambda want, _, b: want.lshr(b),
    ops.LSHR: lambda want, a, b: want.shl(b) | a & ~a.const(-1).shl(b),
    ops.ASHR: lambda want, a, b: want.shl(b) | a & ~a.const(-1).shl(b),
    **dict.fromkeys((ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX), lambda want, _, __: want),
}
"""The first operand that gives a wanted result, from that and the operands as they are."""

_CASTS = frozenset({ops.ZEXT, ops.SEXT, ops.TRUNC, ops.PTRTOINT, ops.BITCAST, ops.ABS, ops.FABS})


class Steering:
    """`values` holds the first cell of each node, and `inputs` what the variables become."""

    def __init__(self, nodes: Sequence[Node], values: Mapping[int, Word]) -> None:
        self._nodes, self._values = nodes, values
        self.inputs: dict[int, Word] = {}
        self._steps = 0

    def steer(self, index: int, want: Word, where: Word) -> None:
        self._steps = _MAX_STEPS
        self._push(index, want, where)

    def _push(self, index: int, want: Word, where: Word) -> None:
        op, type_, args, _, _, known = self._nodes[index]
        self._steps -= 1
        if self._steps < 0 or op == ops.CONST or type_.lanes or type_.fields:
            return
        now = self._values[index]
        operands = [self._values[arg] for arg in args]
        if op == ops.VAR:
            self.inputs[index] = where.choose(want, self.inputs.get(index, now))
        elif op == ops.WITHIN and known:
            self._push(args[0], fitted(operands[0], known), where & want & ~now)
        elif op == ops.SELECT:
            self._select(args, operands, want, where)
        elif op == ops.GEP:
            self._push(args[0], operands[0] + want - now, where)
        elif op in _CASTS:
            old = operands[0]
            self._push(
                args[0],
                old ^ (now ^ want).resize(old) if op == ops.TRUNC else want.resize(old),
                where,
            )
        elif op in _FIRST:
            self._binary(op, args, operands, want, where)
        elif OPERATIONS[op].form == "compare":
            self._compare(op, args, operands, want, where & (want ^ now))

    def _binary(
        self, op: Opcode, args: Sequence[int], operands: list[Word], want: Word, where: Word
    ) -> None:
        a, b = operands
        if op in (ops.AND, ops.OR) and self._nodes[args[1]].op != ops.CONST:
            for arg, old in zip(args, operands, strict=True):
                self._push(arg, old | want if op == ops.AND else old & want, where)
        elif self._nodes[args[0]].op != ops.CONST:
            self._push(args[0], _FIRST[op](want, a, b), where)
        elif op == ops.SUB:
            self._push(args[1], a - want, where)

    def _select(self, args: Sequence[int], operands: list[Word], want: Word, where: Word) -> None:
        """A constant arm cannot move, so the condition does."""
        condition = operands[0]
        for arm in (1, 2):
            if self._nodes[args[arm]].op == ops.CONST:
                chosen = operands[arm].eq(want)
                condition = chosen if arm == 1 else ~chosen
        if condition is not operands[0]:
            self._push(args[0], condition, where)
        self._push(args[1], want, where & condition)
        self._push(args[2], want, where & ~condition)

    def _compare(
        self, op: Opcode, args: Sequence[int], operands: list[Word], want: Word, where: Word
    ) -> None:
        """To the nearest value on the wanted side."""
        base, swapped, negated = OPERATIONS[op].alias or (op, False, False)
        holds = (~want if negated else want).resize(operands[0])
        moved = int(self._nodes[args[0]].op == ops.CONST)
        other = operands[1 - moved]
        if base in (ops.EQ, ops.FOEQ):
            self._push(args[moved], other + other.const(1) - holds, where)
        else:
            self._push(args[moved], other + holds if moved != swapped else other - holds, where)
