"""The normal forms for compares, against the operation table."""

import random

import pytest

from eqcombine.egraph.analysis.transfer import bounded, transfer, wrapping
from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.normalize.conjunctions import equal_conjunctions
from eqcombine.egraph.normalize.linear import equal_sums
from eqcombine.egraph.normalize.predicates import equal_predicates
from eqcombine.egraph.normalize.preimages import INVERTIBLE, Step, preimage
from eqcombine.egraph.normalize.shortest_test import shortest_test
from eqcombine.egraph.normalize.value_sets import Masked, decided, intersection, spanning
from eqcombine.frontend.semantics.arrays import Samples
from eqcombine.frontend.semantics.known import anything, exactly
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1, integer
from tests.egraph.oracle import checked_pairs, members

ARITHMETIC = "add sub mul and and or xor shl lshr ashr udiv umin smax"


def some_known(source, width):
    size = 1 << width
    low, bits, mask = (source.randrange(size) for _ in range(3))
    mask &= source.randrange(size)
    spread = wrapping(width, low, low + source.randrange(size))
    return source.choice([anything(width), spread, bounded(width, mask & ~bits, mask & bits)])


def some_set(source, width):
    size = 1 << width
    if source.random() < 0.4:
        mask = source.randrange(size)
        return Masked(width, mask, source.randrange(size) & mask, source.random() < 0.5)
    starts = [source.randrange(size) for _ in range(source.choice([1, 1, 2]))]
    return spanning(width, [(low, low + (source.randrange(size) >> low % 4)) for low in starts])


def passes(test, value, width):
    top, flip = (1 << width) - 1, (test.compare == "slt") << width - 1
    value = (value & ~test.dropped) + test.offset & top
    holds = value == test.bound if test.compare == "eq" else value ^ flip < test.bound ^ flip
    return holds == test.holds


@pytest.mark.parametrize("width", [1, 2, 3, 5])
def test_sets_are_decided_met_and_tested_exactly(width):
    source = random.Random(width)
    for _ in range(3000):
        known, a, b = some_known(source, width), some_set(source, width), some_set(source, width)
        verdict, both = decided(a, known), intersection(a, b, known)
        test = shortest_test(a, known) if verdict is None else None
        for value in members(known):
            assert verdict in (None, a.has(value))
            assert both is None or both.has(value) == (a.has(value) and b.has(value))
            assert test is None or passes(test, value, width) == a.has(value)


@pytest.mark.parametrize("op", sorted(INVERTIBLE))
def test_a_preimage_holds_just_the_operands_that_reach_the_set(op):
    source, operation, found = random.Random(op), OPERATIONS[op], 0
    arity = operation.signature.index(">")
    for _ in range(500):
        width = 16 if op == "bswap" else source.choice([1, 2, 3, 4, 5]) + (op == "trunc")
        sizes = {"zext": width + 2, "sext": width + 2, "trunc": (width + 1) // 2}
        size = {"b": 1, "i": width, "j": sizes.get(op, 3)}[operation.signature[-1]]
        known = anything(16) if op == "bswap" else some_known(source, width)
        position, constant = source.randrange(arity), source.randrange(1 << width) * (arity - 1)
        order = -1 if position else 1
        result = transfer(op, size, (known, exactly(width, constant))[:arity][::order])
        values = some_set(source, size)
        if decided(values, result) is not None:
            continue
        pulled = preimage(Step(op, position, constant, known, result), values)
        if pulled is not None:
            found += 1
            inputs = source.sample(range(1 << 16), 50) if op == "bswap" else members(known)
            words = [Samples.of(inputs, width), Samples.of([constant], width)][:arity][::order]
            outputs = operation.value(*words, *[Samples.of([0], size)] * operation.sized_by_result)
            for value, output in zip(inputs, outputs.array, strict=True):
                assert pulled.has(value) == values.has(int(output)), (known, constant, values)
    assert found > 20


def some_conditions(source):
    """Compares of a few values that are computed from two, and logic on the compares."""
    dag, type_ = Canonical(), integer(source.choice([2, 3, 4]))
    numbers = [dag.leaf(type_), dag.leaf(type_, some_known(source, type_.bits))]
    truths = []

    def operand():
        constant = dag.const(type_, source.choice([0, -1, 1, source.randrange(16)]))
        return constant if source.random() < 0.6 else source.choice(numbers)

    for _ in range(12):
        kind = source.random()
        if kind < 0.3:
            op = source.choice(ARITHMETIC.split())
            pair = source.choice(numbers), operand()
            numbers.append(dag.node(op, type_, *pair[:: source.choice([1, 1, -1])]))
        elif kind < 0.65 or not truths:
            op = source.choice(["eq", "ne", "ult", "ugt", "slt", "sge"])
            truths.append(dag.lower(op, I1, (source.choice(numbers), operand())))
        elif kind < 0.85:
            a, b = source.choice(truths), source.choice([*truths, dag.const(I1, kind < 0.75)])
            op = source.choice(["and", "or", "xor", "select"])
            truths.append(dag.lower(op, I1, (source.choice(truths), a, b)[op != "select" :]))
        elif op := source.choice(["zext", "sext", "select", "select"]):
            arms = (operand(), operand()) * (op == "select")
            numbers.append(dag.lower(op, type_, (source.choice(truths), *arms)))
    return dag


@pytest.mark.parametrize("form", [equal_sums, equal_predicates, equal_conjunctions])
def test_nodes_that_a_form_pairs_are_equal(form):
    programs = (some_conditions(random.Random(seed)) for seed in range(1000))
    assert sum(checked_pairs(form, dag) for dag in programs) > 10


@pytest.mark.parametrize("op", ["and", "or", "xor"])
def test_a_test_of_logic_on_extended_truth_values_is_that_logic(op):
    dag, type_ = Canonical(), integer(32)
    a, b = dag.leaf(I1), dag.leaf(I1)
    wide = dag.node(op, type_, dag.node("zext", type_, a), dag.node("zext", type_, b))
    is_zero = dag.node("eq", I1, wide, dag.const(type_, 0))
    pairs = list(equal_predicates(dag, [is_zero]))
    assert (is_zero, dag.node("not", I1, dag.node(op, I1, a, b))) in pairs


def test_a_failed_equation_decides_a_test_of_other_bits():
    dag, type_ = Canonical(), integer(16)
    x, byte = dag.leaf(type_), dag.const(type_, 255)
    full = dag.node("eq", I1, dag.node("and", type_, x, byte), byte)
    dag.known[full] = exactly(1, 0)
    after = dag.node("and", type_, dag.node("add", type_, x, dag.const(type_, 1)), byte)
    at_least_one = dag.node("umax", type_, after, dag.const(type_, 1))
    assert (at_least_one, after) in equal_predicates(dag, list(range(len(dag.nodes))))
