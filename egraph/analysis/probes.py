"""The shortest expressions that agree with one over a float or two, at every point that matters.

Compares, class tests, signs and selects change their behaviour only at the borders of the float
classes and at their own constants. So a few dozen probes suggest the normal form: a mask of
classes, a mask of orders, or one operation. They prove nothing; the solver does.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import permutations
from typing import cast

import numpy as np

from eqcombine.egraph.analysis.float_classes import class_of
from eqcombine.frontend.semantics.algebra import MANTISSA_BITS, Word
from eqcombine.frontend.semantics.arrays import Array, Samples
from eqcombine.frontend.semantics.cells import Cell, Cells
from eqcombine.frontend.semantics.dag import Claim, Dag, Row, cone
from eqcombine.frontend.semantics.evaluate import Evaluator
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.simulate import corner_cases
from eqcombine.frontend.types import I1, I32, Kind, Type
from eqcombine.frontend.values import NO_FLAGS

PREDICATES = (
    "ffalse", "foeq", "fogt", "foge", "folt", "fole", "fone", "ford",
    "funo", "fueq", "fugt", "fuge", "fult", "fule", "fune", "ftrue",
)  # fmt: skip
"""Each at the mask of the orders for which it holds."""
EQUAL, GREATER, LESS, UNORDERED = 1, 2, 4, 8
EXTREMES = ("minnum", "maxnum", "minimum", "maximum")

_MAX_FOUND = 4


@lru_cache(maxsize=1 << 12)
def lookalikes(claim: Claim, up_to_sign: bool = False) -> tuple[list[Row], list[int]]:
    """The claim's scalar rows and more, and those that could be its `new`, the simplest first.

    With `up_to_sign`, all NaNs are alike, and so are both zeros.
    """
    probes = _Probes(claim, up_to_sign)
    found: dict[int, None] = {}
    for row in probes.candidates():
        if row != claim.old and probes.agrees(row):
            found[row] = None
            if len(found) == _MAX_FOUND or not probes.dag.rows[row].args:
                break
    return probes.dag.rows, list(found)


class _Probes:
    def __init__(self, claim: Claim, up_to_sign: bool) -> None:
        rows = claim.rows
        self.dag, self.type = Dag(rows), rows[claim.old].type
        self.inner = cone(rows, claim.old)
        self.floats = [i for i in self.inner if rows[i].op == "var" and rows[i].type is not I1]
        self.constants = [row for row in rows if row.op == "const" and row.type.bits > 1]
        self.evaluator = Evaluator(Samples.of([0], 1))
        self.values: list[Cells] = []
        variables = {i: row.type for i, row in enumerate(rows) if row.op == "var"}
        axes = [np.array(self._points(type_), np.uint64) for type_ in variables.values()]
        self.inputs = dict(zip(variables, map(np.ravel, np.meshgrid(*axes)), strict=True))
        self.size = len(self.inputs[self.floats[0]])
        self.old = self._cell(claim.old)
        self.cared = ~self._truths(self.old.poison)
        for fact in map(self._cell, claim.facts):
            self.cared &= self._truths(fact.bits) | self._truths(fact.poison)
        ops = {rows[i].op for i in self.inner}
        flags = {flag for i in self.inner for flag in rows[i].flags}
        self.any_nan = up_to_sign or any(OPERATIONS[o].arithmetic for o in ops - {"var", "const"})
        self.extremes = EXTREMES if ops & {"minimum", "maximum"} else EXTREMES[:2]
        """Many targets need several instructions for the last two, so those are not brought in."""
        self.root_has_nsz = "nsz" in rows[claim.old].flags
        self.any_zero = up_to_sign or "nsz" in flags
        self.may_pass_nan = "nnan" in flags or bool(ops.intersection(EXTREMES))
        """Whether to try a minimum, which may give a NaN for a signalling NaN."""

    def _bounds(self, type_: Type) -> list[int]:
        """The values of this type that it could be worth comparing with."""
        sign, least = 1 << type_.bits - 1, 1 << MANTISSA_BITS[type_.bits]
        sizes = [0]
        for row in self.constants:
            word = Samples.of(row.imm, row.type.bits)
            if row.type.kind is Kind.FLOAT:
                word = word.convert("float", word.const(0, type_.bits))
            sizes += [int(word.array[0]) & sign - 1] * (word.width == type_.bits)
        sizes = [size for size in dict.fromkeys([*sizes, sign - least]) if size <= sign - least]
        return [size | negative for size in sizes for negative in (0, sign)]

    def _points(self, type_: Type) -> list[int]:
        if type_ is I1:
            return [0, 1]
        near = {bound + step & type_.mask for bound in self._bounds(type_) for step in (-1, 0, 1)}
        return sorted(near.union(corner_cases(type_)))

    def _cell(self, index: int) -> Cell:
        rows, values = self.dag.rows, self.values
        for row in rows[len(values) : index + 1]:
            if row.op == "var":
                values.append([Cell(Samples(self.inputs[len(values)], row.type.bits))])
            else:
                args = [values[arg] for arg in row.args]
                values.append(self.evaluator.row(row, args, [rows[arg] for arg in row.args]))
        return values[index][0]

    def _array(self, word: Word) -> Array:
        return np.broadcast_to(cast(Samples, word).array, self.size)

    def _truths(self, word: Word | None) -> Array:
        return np.zeros(self.size, bool) if word is None else self._array(word).astype(bool)

    def agrees(self, index: int) -> bool:
        old, (new, poison, _) = self.old.bits, self._cell(index)
        differ = old.ne(new)
        if self.type.kind is Kind.FLOAT and self.any_nan:
            differ &= ~(old.is_nan() & new.is_nan())
        if self.type.kind is Kind.FLOAT and self.any_zero:
            differ &= ~(old | new).fabs().is_zero()
        return not np.any(self.cared & (self._truths(differ) | self._truths(poison)))

    def candidates(self) -> Iterator[int]:
        dag = self.dag
        seen = self._array(self.old.bits)[self.cared]
        yield dag.const(self.type, int(seen[0]) if len(seen) else 0)
        yield from (index for index in self.inner if dag.rows[index].type is self.type)
        if self.type is I1:
            yield from self._tests()
        elif self.type.kind is Kind.FLOAT:
            yield from self._operations()

    def _mask(self, cases: Array) -> int | None:
        """The cases, each a bit, in which the old value is true; None if they do not decide it."""
        holds = self._truths(self.old.bits)
        true, false = (int(np.bitwise_or.reduce(cases[self.cared & s])) for s in (holds, ~holds))
        return None if true & false else true

    def _compares(self, left: int, others: list[int]) -> Iterator[int]:
        dag, type_ = self.dag, self.dag.rows[left].type
        for right in [*(dag.const(type_, bound) for bound in self._bounds(type_)), *others]:
            a, b = (cast(Samples, self._cell(each).bits).floats() for each in (left, right))
            with np.errstate(invalid="ignore"):
                orders = np.select([a == b, a > b, a < b], [EQUAL, GREATER, LESS], UNORDERED)
            if mask := self._mask(orders):
                yield dag.add(PREDICATES[mask], I1, (left, right))
                return

    def _tests(self) -> Iterator[int]:
        dag, rows = self.dag, self.dag.rows
        for x in self.floats:
            yield from self._compares(x, [y for y in self.floats if rows[y].type is rows[x].type])
        for x in self.floats:
            points, places = np.unique(self.inputs[x], return_inverse=True)
            cases = np.array([class_of(point, rows[x].type.bits) for point in points.tolist()])
            by_size = list(self._compares(dag.add("fabs", rows[x].type, (x,)), []))
            # LLVM prefers a compare of the magnitude to a class test, so that form stays.
            if (mask := self._mask(cases[places])) and not (by_size and self._is_one_compare()):
                yield dag.add("is_fpclass", I1, (x, dag.const(I32, mask)))
            yield from by_size

    def _is_one_compare(self) -> bool:
        ops = [self.dag.rows[index].op for index in self.inner]
        return ops[-1] in PREDICATES and set(ops[:-1]) <= {"var", "const", "fabs"}

    def _operations(self) -> Iterator[int]:
        dag, type_ = self.dag, self.type
        variables = [x for x in self.floats if dag.rows[x].type is type_]
        for x in variables:
            size = dag.add("fabs", type_, (x,))
            yield from (size, dag.add("fneg", type_, (x,)), dag.add("fneg", type_, (size,)))
        constants = [dag.const(type_, row.imm[0]) for row in self.constants if row.type is type_]
        for a, b in permutations([*variables, *constants], 2):
            if b in variables:
                yield dag.add("copysign", type_, (a, b))
            if a in variables and (b in constants or a < b) and self.may_pass_nan:
                yield from self._extremes(a, b)

    def _extremes(self, a: int, b: int) -> Iterator[int]:
        """A `minnum` of two zeros gets `nsz`, since not every code generator orders them. If the
        old value has that flag, no order is relied on, and the proof is easier without it."""
        x, y = self._cell(a).bits, self._cell(b).bits
        zeros_meet = np.any(self.cared & self._truths(x.fabs().is_zero() & y.eq(x ^ x.sign_bit())))
        needs_nsz = zeros_meet and not self.root_has_nsz
        for op in self.extremes:
            flags = frozenset({"nsz"}) if needs_nsz and OPERATIONS[op].signals else NO_FLAGS
            yield self.dag.add(op, self.type, (a, b), None, flags)
