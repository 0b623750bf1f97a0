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
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.algebra import MANTISSA_BITS, Word
from eqcombine.frontend.semantics.arrays import Array, Samples
from eqcombine.frontend.semantics.cells import Cell, Cells
from eqcombine.frontend.semantics.dag import Dag, Node, Query, cone
from eqcombine.frontend.semantics.evaluate import Evaluator
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.simulate import corner_cases
from eqcombine.frontend.types import I1, I32, Kind, Type
from eqcombine.frontend.values import NO_FLAGS

PREDICATES = (
    ops.FFALSE, ops.FOEQ, ops.FOGT, ops.FOGE, ops.FOLT, ops.FOLE, ops.FONE, ops.FORD,
    ops.FUNO, ops.FUEQ, ops.FUGT, ops.FUGE, ops.FULT, ops.FULE, ops.FUNE, ops.FTRUE,
)  # fmt: skip
"""Each at the mask of the orders for which it holds."""
EQUAL, GREATER, LESS, UNORDERED = 1, 2, 4, 8
EXTREMES = (ops.MINNUM, ops.MAXNUM, ops.MINIMUM, ops.MAXIMUM)

_MAX_FOUND = 4


@lru_cache(maxsize=1 << 12)
def lookalikes(query: Query, up_to_sign: bool = False) -> tuple[list[Node], list[int]]:
    """The query's scalar nodes and more, and those that could be its `new`, the simplest first.

    With `up_to_sign`, all NaNs are alike, and so are both zeros.
    """
    probes = _Probes(query, up_to_sign)
    found: dict[int, None] = {}
    for node in probes.candidates():
        if node != query.old and probes.agrees(node):
            found[node] = None
            if len(found) == _MAX_FOUND or not probes.dag.nodes[node].args:
                break
    return probes.dag.nodes, list(found)


class _Probes:
    def __init__(self, query: Query, up_to_sign: bool) -> None:
        nodes = query.nodes
        self.dag, self.type = Dag(nodes), nodes[query.old].type
        self.inner = cone(nodes, query.old)
        self.floats = [i for i in self.inner if nodes[i].op == ops.VAR and nodes[i].type is not I1]
        self.constants = [node for node in nodes if node.op == ops.CONST and node.type.bits > 1]
        self.evaluator = Evaluator(Samples.of([0], 1))
        self.values: list[Cells] = []
        variables = {i: node.type for i, node in enumerate(nodes) if node.op == ops.VAR}
        axes = [np.array(self._points(type_), np.uint64) for type_ in variables.values()]
        self.inputs = dict(zip(variables, map(np.ravel, np.meshgrid(*axes)), strict=True))
        self.size = len(self.inputs[self.floats[0]])
        self.old = self._cell(query.old)
        self.cared = ~self._truths(self.old.poison)
        for fact in map(self._cell, query.facts):
            self.cared &= self._truths(fact.bits) | self._truths(fact.poison)
        opcodes = {nodes[i].op for i in self.inner}
        flags = {flag for i in self.inner for flag in nodes[i].flags}
        self.any_nan = up_to_sign or any(
            OPERATIONS[o].arithmetic for o in opcodes - {ops.VAR, ops.CONST}
        )
        self.extremes = EXTREMES if opcodes & {ops.MINIMUM, ops.MAXIMUM} else EXTREMES[:2]
        """Many targets need several instructions for the last two, so those are not brought in."""
        self.root_has_nsz = "nsz" in nodes[query.old].flags
        self.any_zero = up_to_sign or "nsz" in flags
        self.may_pass_nan = "nnan" in flags or bool(opcodes.intersection(EXTREMES))
        """Whether to try a minimum, which may give a NaN for a signalling NaN."""

    def _bounds(self, type_: Type) -> list[int]:
        """The values of this type that it could be worth comparing with."""
        sign, least = 1 << type_.bits - 1, 1 << MANTISSA_BITS[type_.bits]
        sizes = [0]
        for node in self.constants:
            word = Samples.of(node.imm, node.type.bits)
            if node.type.kind is Kind.FLOAT:
                word = word.convert(ops.FPEXT, word.const(0, type_.bits))
            sizes += [int(word.array[0]) & sign - 1] * (word.width == type_.bits)
        sizes = [size for size in dict.fromkeys([*sizes, sign - least]) if size <= sign - least]
        return [size | negative for size in sizes for negative in (0, sign)]

    def _points(self, type_: Type) -> list[int]:
        if type_ is I1:
            return [0, 1]
        near = {bound + step & type_.mask for bound in self._bounds(type_) for step in (-1, 0, 1)}
        return sorted(near.union(corner_cases(type_)))

    def _cell(self, index: int) -> Cell:
        nodes, values = self.dag.nodes, self.values
        for node in nodes[len(values) : index + 1]:
            if node.op == ops.VAR:
                values.append([Cell(Samples(self.inputs[len(values)], node.type.bits))])
            else:
                args = [values[arg] for arg in node.args]
                values.append(self.evaluator.node(node, args, [nodes[arg] for arg in node.args]))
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
        yield from (index for index in self.inner if dag.nodes[index].type is self.type)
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
        dag, type_ = self.dag, self.dag.nodes[left].type
        for right in [*(dag.const(type_, bound) for bound in self._bounds(type_)), *others]:
            a, b = (cast(Samples, self._cell(each).bits).floats() for each in (left, right))
            with np.errstate(invalid="ignore"):
                orders = np.select([a == b, a > b, a < b], [EQUAL, GREATER, LESS], UNORDERED)
            if mask := self._mask(orders):
                yield dag.add(PREDICATES[mask], I1, (left, right))
                return

    def _tests(self) -> Iterator[int]:
        dag, nodes = self.dag, self.dag.nodes
        for x in self.floats:
            yield from self._compares(x, [y for y in self.floats if nodes[y].type is nodes[x].type])
        for x in self.floats:
            points, places = np.unique(self.inputs[x], return_inverse=True)
            cases = np.array([class_of(point, nodes[x].type.bits) for point in points.tolist()])
            by_size = list(self._compares(dag.add(ops.FABS, nodes[x].type, (x,)), []))
            # LLVM prefers a compare of the magnitude to a class test, so that form stays.
            if (mask := self._mask(cases[places])) and not (by_size and self._is_one_compare()):
                yield dag.add(ops.IS_FPCLASS, I1, (x, dag.const(I32, mask)))
            yield from by_size

    def _is_one_compare(self) -> bool:
        opcodes = [self.dag.nodes[index].op for index in self.inner]
        return opcodes[-1] in PREDICATES and set(opcodes[:-1]) <= {ops.VAR, ops.CONST, ops.FABS}

    def _operations(self) -> Iterator[int]:
        dag, type_ = self.dag, self.type
        variables = [x for x in self.floats if dag.nodes[x].type is type_]
        for x in variables:
            size = dag.add(ops.FABS, type_, (x,))
            yield from (size, dag.add(ops.FNEG, type_, (x,)), dag.add(ops.FNEG, type_, (size,)))
        constants = [dag.const(type_, node.imm[0]) for node in self.constants if node.type is type_]
        for a, b in permutations([*variables, *constants], 2):
            if b in variables:
                yield dag.add(ops.COPYSIGN, type_, (a, b))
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
            yield self.dag.add(op, self.type, (a, b), (), flags)
