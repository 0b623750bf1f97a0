"""Random examples, steered so that the facts hold and each compare goes both ways.

Chance alone seldom satisfies a condition such as `x + 5 == y`. Steering propagates a wanted result
backwards to the inputs. It is a heuristic: an example counts only for what it then computes.
"""

import random
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from eqcombine import policy
from eqcombine.egraph.superopt.examples import Examples, Inputs
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.semantics.arrays import Samples
from eqcombine.frontend.semantics.dag import Node, Query
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.simulate import SAMPLES, STREAMS, fitted, inputs, with_hints
from eqcombine.frontend.types import Kind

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
"""Given a wanted result and the present operands, a first operand that gives that result."""

_CASTS = frozenset({ops.ZEXT, ops.SEXT, ops.TRUNC, ops.PTRTOINT, ops.BITCAST, ops.ABS, ops.FABS})


def steered_examples(query: Query) -> Examples:
    nodes = query.nodes
    constants = {cell for node in nodes if node.op == ops.CONST for cell in node.imm if cell > 1}
    hints = tuple(sorted(constants)[:8])
    drawn = {
        i: list(_random_lanes(node, hints)) for i, node in enumerate(nodes) if node.op == ops.VAR
    }
    examples = Examples(query, drawn)
    compares = [index for index, node in enumerate(nodes) if _is_compare(node)]
    if compares or query.facts:
        steering = _Steering(examples, drawn)
        for turn, fact in enumerate(query.facts):  # A few stay false, to show if it is needed.
            steering.flip(fact, ~steering.values[fact] & ~_random_fifth(-1 - turn))
        for turn, compare in enumerate(compares[: policy.SUPEROPT_STEERED_COMPARES]):
            steering.flip(compare, _random_fifth(turn))
        examples = Examples(query, steering.inputs)
        if query.facts and np.count_nonzero(examples.valid) < policy.SUPEROPT_EXAMPLES:
            steering = _Steering(examples, steering.inputs)
            for fact in query.facts:
                steering.flip(fact, ~steering.values[fact])
            examples = Examples(query, steering.inputs)
    return examples


def _is_compare(node: Node) -> bool:
    return node.op in OPERATIONS and OPERATIONS[node.op].form == "compare"


@lru_cache(maxsize=1 << 12)
def _random_lanes(variable: Node, hints: tuple[int, ...]) -> tuple[Word, ...]:
    lanes = []
    for lane, scalar in enumerate(variable.type.cells):
        stream = (variable.imm[0] + 13 * lane) % STREAMS
        bits = inputs(scalar, stream, None)
        if hints and scalar.bits > 1 and scalar.kind is not Kind.POINTER:
            bits = with_hints(bits, hints, stream)
        lanes.append(fitted(bits, variable.known) if variable.known else bits)
    return tuple(lanes)


@lru_cache(maxsize=32)
def _random_fifth(seed: int) -> Word:
    source = random.Random(seed)
    return Samples.of([source.random() < 0.2 for _ in range(SAMPLES)], 1)


class _Steering:
    """It changes `inputs` in place. `values` are those of the nodes before any change."""

    def __init__(self, examples: Examples, inputs: Inputs) -> None:
        self._nodes, self.inputs = examples.query.nodes, inputs
        self.values = [cells[0].bits for cells in examples.values]
        self._steps = 0

    def flip(self, condition: int, where: Word) -> None:
        """Try to give a condition the opposite value in some examples."""
        self._steps = policy.SUPEROPT_STEERING_STEPS
        self._push(condition, ~self.values[condition], where)

    def _push(self, index: int, want: Word, where: Word) -> None:
        op, type_, args, _, _, known = self._nodes[index]
        self._steps -= 1
        if self._steps < 0 or op == ops.CONST or type_.lanes or type_.fields:
            return
        now = self.values[index]
        operands = [self.values[arg] for arg in args]
        if op == ops.VAR:
            allowed = where & known.holds(want) if known else where
            self.inputs[index] = [allowed.choose(want, self.inputs[index][0])]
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
        """A constant arm cannot change, so the condition is steered to or from it."""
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
        """Move one operand to the nearest value on the wanted side of the other."""
        base, swapped, negated = OPERATIONS[op].alias or (op, False, False)
        holds = (~want if negated else want).resize(operands[0])
        moved = int(self._nodes[args[0]].op == ops.CONST)
        other = operands[1 - moved]
        if base in (ops.EQ, ops.FOEQ):
            self._push(args[moved], other + other.const(1) - holds, where)
        else:
            self._push(args[moved], other + holds if moved != swapped else other - holds, where)
