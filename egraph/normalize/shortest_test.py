"""The fewest operations that test whether a value is in a set."""

from functools import lru_cache
from typing import NamedTuple

from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.normalize.value_sets import (
    Intervals,
    Masked,
    ValueSet,
    as_intervals,
    as_masked,
    possible,
)
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.types import I1


class Test(NamedTuple):
    """The test `compare((x & ~dropped) + offset, bound) == holds`."""

    compare: Opcode
    bound: int
    holds: bool
    offset: int = 0
    dropped: int = 0

    @property
    def operations(self) -> int:
        return 1 + bool(self.offset) + bool(self.dropped)

    def of(self, dag: Canonical, node: int) -> int:
        type_ = dag.nodes[node].type
        holds = self.holds
        if type_.bits == 1:
            holds = holds == bool(self.bound)
        else:
            if self.dropped:
                node = dag.node(ops.AND, type_, node, dag.const(type_, ~self.dropped))
            if self.offset:
                node = dag.node(ops.ADD, type_, node, dag.const(type_, self.offset))
            node = dag.node(
                self.compare, type_.with_element(I1), node, dag.const(type_, self.bound)
            )
        return node if holds else dag.node(ops.NOT, dag.nodes[node].type, node)


@lru_cache(maxsize=1 << 13)
def shortest_test(values: ValueSet, known: Known) -> Test | None:
    """What is known of the value must not already decide whether it is in the set."""
    spans, tests = as_intervals(values, known), list[Test | None]()
    if spans:
        inside, outside = possible(spans, known), possible(~spans, known)
        if not inside.spans or not outside.spans:
            return None
        sides = (inside, outside, True), (outside, inside, False)
        tests += [
            find(*side) for find in (_point, _threshold, _range, _two_ranges) for side in sides
        ]
    if pattern := as_masked(values, known):
        tests.insert(0 if isinstance(values, Masked) else len(tests), _bits(pattern))
    return min(filter(None, tests), key=lambda test: test.operations, default=None)


def _point(inside: Intervals, _: Intervals, holds: bool) -> Test | None:
    low = inside.spans[0][0]
    return Test(ops.EQ, low, holds) if low == inside.spans[-1][1] else None


def _threshold(inside: Intervals, outside: Intervals, holds: bool) -> Test | None:
    half = 1 << inside.width - 1
    for compare, shift in ((ops.ULT, 0), (ops.SLT, half)):
        last, first = inside.moved(shift).spans[-1][1], outside.moved(shift).spans[0][0]
        if last < half <= first:
            return Test(ops.SLT, 0, holds == bool(shift))
        if last < first:
            return Test(compare, first ^ shift, holds)
    return None


def _range(inside: Intervals, outside: Intervals, holds: bool) -> Test | None:
    """Of a range and its complement, the shorter is the one to test for."""
    ranges = []
    for mine, others, sense in ((inside, outside, holds), (outside, inside, not holds)):
        for low, _ in mine.spans:
            last = mine.moved(-low).spans[-1][1]
            if last < others.moved(-low).spans[0][0]:
                ranges.append(Test(ops.ULT, last + 1, sense, -low))
    return min(ranges, default=None)


def _two_ranges(inside: Intervals, _: Intervals, holds: bool) -> Test | None:
    """Two ranges that differ in one bit, such as the letters of both cases."""
    match inside.spans:
        case [(a, b), (c, d)] if a ^ c == b ^ d == c - a == d - b > b - a:
            if (c - a).bit_count() == 1:
                return Test(ops.ULT, b - a + 1, holds, -a, c - a)
    return None


def _bits(pattern: Masked) -> Test:
    width, mask, bits, equal = pattern
    if mask.bit_count() == 1 and bits:
        bits, equal = 0, not equal
    return Test(ops.EQ, bits, equal, 0, (1 << width) - 1 & ~mask)
