"""Proofs that one integer is at most another, from branches and by induction over phis.

Values are read as mathematical integers, so each step may add to both sides. Whatever is proved
holds unless one of its two values is poison.
"""

from collections.abc import Iterator
from typing import NamedTuple

from eqcombine import policy
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import Kind, signed
from eqcombine.frontend.values import FALSE, TRUE, Constant, Value


class Number(NamedTuple):
    """A value in its signed or its unsigned reading. No value stands for zero."""

    value: Value | None
    is_signed: bool = False


ZERO = Number(None)


class Bound(NamedTuple):
    """`low + gap <= high`."""

    low: Number
    high: Number
    gap: int

    def negated(self) -> "Bound":
        return Bound(self.high, self.low, 1 - self.gap)


class Premises(NamedTuple):
    bounds: tuple[Bound, ...] = ()
    unequal: tuple[tuple[Value, Value], ...] = ()
    hypotheses: tuple[tuple[Instruction, Bound], ...] = ()
    """The phis on which an induction is under way, each with what is being proved of it."""


def bound(low: Value, high: Value, gap: int, is_signed: bool) -> Bound:
    (first, added), (second, subtracted) = _read(low, is_signed), _read(high, is_signed)
    return Bound(first, second, gap + added - subtracted)


def _read(value: Value, is_signed: bool) -> tuple[Number, int]:
    """The value as a number plus a constant, without the extensions that keep its meaning."""
    if isinstance(value, Constant) and value.splat is not None:
        return ZERO, signed(value.splat, value.type.bits) if is_signed else value.splat
    if value.op == ops.ZEXT or (value.op == ops.SEXT and is_signed):
        return _read(value.args[0], value.op == ops.SEXT)
    return Number(value, is_signed), 0


def comparison(test: Value) -> tuple[str, Value, Value, bool] | None:
    """A scalar integer compare as `eq`, `ult` or `slt` of two values, and whether it is negated."""
    operation = OPERATIONS.get(test.op)
    if not operation or operation.syntax != "compare" or test.type.lanes:
        return None
    op, swapped, negated = operation.alias or (test.op, False, False)
    first, second = test.args[::-1] if swapped else test.args
    return (op, first, second, negated) if first.type.kind is Kind.INT else None


def edge_conditions(source: Block, target: Block) -> Iterator[tuple[Value, bool]]:
    """The truth values that an edge implies, taken apart at `and` and `or`."""
    if source.terminator.op != ops.BR or len(source.edges) != 2:
        return
    holds, tests = target is source.successors[0], list(source.terminator.args)
    for test in tests:
        yield test, holds
        if len(tests) > policy.ORDER_CONJUNCTS:
            continue
        if test.op == (ops.AND if holds else ops.OR):
            tests += test.args
        elif test.op == ops.SELECT and test.args[1 + holds] is (FALSE if holds else TRUE):
            tests += test.args[0], test.args[2 - holds]


class Order:
    """A proof is a bounded search backwards from its goal."""

    def __init__(self, numbering: ValueNumbering) -> None:
        self._numbering, self._flow = numbering, numbering.flow
        self._premises: dict[Block, Premises] = {}
        self._steps = 0
        for block in self._flow.order:
            above = self._premises.get(self._flow.idom.get(block, block), Premises())
            sources = self._flow.sources[block]
            entries = [each for each in sources if not self._flow.dominates(block, each)]
            is_only_way = len(entries) == 1
            self._premises[block] = self._past(above, entries[0], block) if is_only_way else above

    @staticmethod
    def _past(before: Premises, source: Block, target: Block) -> Premises:
        bounds, unequal = before.bounds, before.unequal
        for test, holds in edge_conditions(source, target):
            if compared := comparison(test):
                op, first, second, negated = compared
                if op != ops.EQ:
                    less = bound(first, second, 1, op == ops.SLT)
                    bounds += (less if holds != negated else less.negated(),)
                elif holds == negated:
                    unequal += (first, second), (second, first)
        return Premises(bounds[-policy.ORDER_PREMISES :], unequal[-policy.ORDER_PREMISES :])

    def proves(self, goal: Bound, block: Block) -> bool:
        self._steps = policy.ORDER_STEPS
        return self._proves(goal, self._premises[block], policy.ORDER_DEPTH)

    def _proves(self, goal: Bound, given: Premises, depth: int) -> bool:
        low, high, gap = goal
        if low == high:
            return gap <= 0
        (least, most), (floor, ceiling) = self._range(low), self._range(high)
        if most + gap <= floor:
            return True
        self._steps -= 1
        if least + gap > ceiling or not depth or self._steps < 0:
            return False
        return any(
            all(self._proves(each, premises, depth - 1) for each, premises in subgoals)
            for subgoals in self._reductions(goal, given)
        )

    def _range(self, number: Number) -> tuple[int, int]:
        if number.value is None:
            return 0, 0
        known = self._numbering.known(number.value)
        return (known.smin, known.smax) if number.is_signed else (known.umin, known.umax)

    def _reductions(self, goal: Bound, given: Premises) -> Iterator[list[tuple[Bound, Premises]]]:
        """Each list of goals implies this one."""
        for value, _ in goal[:2]:
            if isinstance(value, Instruction) and self._may_induct(value, goal, given):
                yield self._by_induction(value, goal, given)
                break
        for goals in *_by_premise(goal, given), *_by_offset(goal):
            yield [(each, given) for each in goals]

    def _may_induct(self, phi: Instruction, goal: Bound, given: Premises) -> bool:
        """The other side must be a phi of the same block, or stay the same while that one runs."""
        if phi.op != ops.PHI or len(phi.args) > policy.ORDER_EDGES:
            return False
        if any(phi.block is each.block for each, _ in given.hypotheses):
            return False
        top = phi.block.instructions[0]
        return all(
            value is None or _is_phi_of(value, phi.block) or self._flow.available(value, top)
            for value, _ in goal[:2]
        )

    def _by_induction(
        self, phi: Instruction, goal: Bound, given: Premises
    ) -> list[tuple[Bound, Premises]]:
        """The goal on each edge into the phi's block, where it holds of the previous trip."""
        flow, block = self._flow, phi.block
        outer = [
            (each, hypothesis)
            for each, hypothesis in given.hypotheses
            if each.block is not block and flow.dominates(each.block, block)
        ]
        subgoals = []
        for source in flow.sources[block]:
            (low, added), (high, subtracted) = (_on_edge(n, source, block) for n in goal[:2])
            hypotheses = (*outer, (phi, goal)) if flow.dominates(block, source) else (*outer,)
            premises = self._past(self._premises[source], source, block)
            subgoal = Bound(low, high, goal.gap + added - subtracted)
            subgoals.append((subgoal, premises._replace(hypotheses=hypotheses)))
        return subgoals


def _is_phi_of(value: Value, block: Block) -> bool:
    return isinstance(value, Instruction) and value.op == ops.PHI and value.block is block


def _on_edge(number: Number, source: Block, block: Block) -> tuple[Number, int]:
    phi = number.value
    if isinstance(phi, Instruction) and _is_phi_of(phi, block):
        return _read(phi.input_from(source), number.is_signed)
    return number, 0


def _by_premise(goal: Bound, given: Premises) -> Iterator[list[Bound]]:
    """A premise that shares a side with the goal leaves the rest of the way to be proved."""
    low, high, gap = goal
    for known in *_usable_hypotheses(goal, given), *reversed(given.bounds):
        if low.value is not None and low.value is known.low.value:
            yield [Bound(known.high, high, gap - known.gap), *_at_most(low, known.low)]
        elif high.value is not None and high.value is known.high.value:
            yield [Bound(low, known.low, gap - known.gap), *_at_most(known.high, high)]
    for value, other in given.unequal:
        if value is low.value:  # What is at most another and not equal to it is less.
            limit, offset = _read(other, low.is_signed)
            yield [Bound(low, limit, -offset), Bound(limit, high, gap - 1 + offset)]
        elif value is high.value:
            limit, offset = _read(other, high.is_signed)
            yield [Bound(limit, high, offset), Bound(low, limit, gap - 1 - offset)]


def _usable_hypotheses(goal: Bound, given: Premises) -> Iterator[Bound]:
    """A hypothesis says nothing on a trip in which one of its phis is poison. So each of them must
    be a side of the goal, which then claims nothing either, or a value that a branch has read."""
    read = [each.value for known in (goal, *given.bounds) for each in (known.low, known.high)]
    read += [value for value, _ in given.unequal]
    for phi, hypothesis in given.hypotheses:
        sides = hypothesis.low.value, hypothesis.high.value
        if all(each in read for each in sides if each and _is_phi_of(each, phi.block)):
            yield hypothesis


def _at_most(first: Number, second: Number) -> list[Bound]:
    """What must be proved for one reading of a value to be at most another. Only a negative value
    is more when read unsigned."""
    return [Bound(ZERO, second, 0)] if second.is_signed and not first.is_signed else []


def _by_offset(goal: Bound) -> Iterator[list[Bound]]:
    """A constant that is added to either side moves into the gap, if the sum does not wrap."""
    low, high, gap = goal
    if split := _split(low):
        base, offset, exact = split
        yield [Bound(base, high, gap + offset), *exact]
    if split := _split(high):
        base, offset, exact = split
        yield [Bound(low, base, gap - offset), *exact]


def _split(number: Number) -> tuple[Number, int, list[Bound]] | None:
    """A sum as a number and a constant, with what must be proved for it not to wrap."""
    value, is_signed = number
    if value is None or value.op not in (ops.ADD, ops.SUB):
        return None
    operand, constant = value.args
    if not isinstance(constant, Constant) or constant.splat is None:
        return None
    bits, is_flagged = value.type.bits, ("nsw" if is_signed else "nuw") in value.flags
    amount = constant.splat if is_flagged and not is_signed else signed(constant.splat, bits)
    base, offset = _read(operand, is_signed)
    offset += amount if value.op == ops.ADD else -amount
    least = -(1 << bits - 1) if is_signed else 0
    fits = [Bound(ZERO, base, least - offset), Bound(base, ZERO, offset - least - value.type.mask)]
    return base, offset, [] if is_flagged else fits
