"""The analyses against the operation table, on every value that small operands can have."""

import random
from functools import cache, reduce
from itertools import combinations

import numpy as np
import pytest

from eqcombine.egraph.analysis.backward import operands_given, operands_under, without
from eqcombine.egraph.analysis.transfer import bounded, join, meet, proved_flags, transfer, wrapping
from eqcombine.frontend.semantics.arrays import Samples
from eqcombine.frontend.semantics.known import anything, exactly
from eqcombine.frontend.semantics.operations import OPERATIONS
from tests.egraph.oracle import members

INTEGER = [
    name
    for name, each in OPERATIONS.items()
    if each.signature and not each.alias and set(each.signature) <= set("ijbpt>")
]
TRIES = 80


def hull(width, values):
    return reduce(join, (exactly(width, value) for value in values))


def some_known(source, width):
    """Of each style: a few values, a range that may wrap, some bits, powers of two."""
    size = 1 << width
    a, b, c = (source.randrange(size) for _ in range(3))
    if width > 8:
        return hull(width, [a, a ^ b & c & source.randrange(size)])
    styles = [
        lambda: anything(width),
        lambda: exactly(width, a),
        lambda: hull(width, [a, b]),
        lambda: hull(width, [a, b, c]),
        lambda: wrapping(width, a, a + b),
        lambda: bounded(width, a & ~b, b & ~a),
        lambda: hull(width, [1 << a % width, 1 << b % width, 1 << c % (width + 1) & size - 1]),
    ]
    return source.choice(styles)()


def shapes(op):
    """The widths of the operands and of the result."""
    operands, result = OPERATIONS[op].signature.split(">")
    for width in (16,) if op == "bswap" else (1, 2, 3, 4):
        widths = [1 if letter == "b" else width for letter in operands]
        if not OPERATIONS[op].sized_by_result:
            yield widths, 1 if result == "b" else width
            continue
        others = {"trunc": range(1, width), "ptrtoint": range(1, 6), "ucmp": (2, 3), "scmp": (2, 3)}
        yield from ((widths, other) for other in others.get(op, (width + 1, width + 2)))


class Case:
    """One operation on all the values of some operands."""

    def __init__(self, op, args, width):
        operation = OPERATIONS[op]
        self.args, self.width = args, width
        grids = np.meshgrid(*(np.array(members(arg), np.uint64) for arg in args))
        self.operands = [grid.ravel() for grid in grids]
        words = [Samples(each, arg.width) for each, arg in zip(self.operands, args, strict=True)]
        words += [Samples.of([0], width)] * operation.sized_by_result
        self.results = operation.value(*words).array
        violations = dict(operation.flags)
        if partial := operation.trap or operation.poison:
            violations["defined"] = partial
        self.holds = {flag: test(*words).array == 0 for flag, test in violations.items()}

    def under_flags(self):
        """Each set of flags, with the samples in which it holds."""
        for count in range(len(self.holds) + 1):
            for flags in combinations(self.holds, count):
                everywhere = np.ones(len(self.results), bool)
                yield (
                    frozenset(flags),
                    reduce(np.logical_and, map(self.holds.get, flags), everywhere),
                )


@cache
def cases(op):
    source = random.Random(op)
    return [
        Case(op, tuple(some_known(source, each) for each in widths), width)
        for widths, width in shapes(op)
        for _ in range(TRIES // 6 if op == "bswap" else TRIES)
    ]


def admits(known, values):
    return all(value in known for value in set(values.tolist()))


@pytest.mark.parametrize("op", INTEGER)
def test_a_result_is_what_it_is_known_to_be(op):
    for case in cases(op):
        for flags, where in case.under_flags():
            known = transfer(op, case.width, case.args, flags)
            assert admits(known, case.results[where]), (case.args, flags, known)


@pytest.mark.parametrize("op", INTEGER)
def test_no_operands_violate_a_proved_flag(op):
    for case in cases(op):
        for flag in proved_flags(op, case.width, case.args):
            assert case.holds[flag].all(), (case.args, flag)


@pytest.mark.parametrize("op", INTEGER)
def test_a_known_result_excludes_no_operands_that_give_it(op):
    source = random.Random(op)
    for case in cases(op):
        reached = exactly(case.width, int(source.choice(case.results)))
        for result in (reached, join(reached, some_known(source, case.width))):
            where = np.array([value in result for value in case.results.tolist()])
            sharper = operands_given(op, result, case.args)
            for known, values in zip(sharper, case.operands, strict=True):
                assert admits(known, values[where]), (case.args, result, sharper)


@pytest.mark.parametrize("op", INTEGER)
def test_flags_exclude_no_operands_that_keep_them(op):
    for case in cases(op):
        for flags, where in case.under_flags():
            sharper = operands_under(op, flags, case.width, case.args)
            for known, values in zip(sharper, case.operands, strict=True):
                assert admits(known, values[where]), (case.args, flags, sharper)


@pytest.mark.parametrize("width", [1, 2, 3, 4, 5])
def test_meet_is_the_intersection_and_join_holds_the_union(width):
    source = random.Random(width)
    for _ in range(400):
        a, b = some_known(source, width), some_known(source, width)
        left, right = set(members(a)), set(members(b))
        assert set(members(meet(a, b))) == left & right
        assert set(members(join(a, b))) >= left | right
        value = source.choice(members(a))
        assert set(members(without(a, value))) >= left - {value}


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_a_wrapping_range_holds_each_of_its_numbers(width):
    size = 1 << width
    for low, high in combinations(range(-size - 2, 2 * size + 2), 2):
        assert all(number % size in wrapping(width, low, high) for number in range(low, high + 1))
