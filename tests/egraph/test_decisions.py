"""The normal form of decisions, on random expressions, against the operation table."""

import random

import pytest

from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.normalize.decisions import equal_decisions
from eqcombine.egraph.normalize.select_trees import distributed
from eqcombine.frontend.types import I1, integer
from tests.egraph.oracle import checked_pairs

VALUES = ["select"] * 5 + ["umin", "umax", "smin", "smax", "zext", "sext", "ucmp", "scmp"]
TRUTHS = ["eq", "ult", "slt"] * 2 + ["range", "and", "or", "xor", "not", "select"]


def some_decision(source):
    dag, type_ = Canonical(), integer(source.choice([2, 3, 4, 4, 32]))
    edges = [0, 1, -1, 2, type_.mask >> 1, ~(type_.mask >> 1), source.randrange(type_.mask)]
    constants = [dag.const(type_, source.choice(edges)) for _ in range(3)]
    variables = [dag.leaf(type_) for _ in range(source.randint(1, 3))]
    bits = [dag.leaf(I1), dag.leaf(I1)]

    def value(depth):
        op = source.choice(VALUES)
        if not depth or source.random() < 0.3:
            return source.choice(variables * 2 + constants)
        if op in ("zext", "sext"):
            return dag.node(op, type_, truth(depth - 1))
        condition = (truth(depth - 1),) if op == "select" else ()
        return dag.lower(op, type_, (*condition, value(depth - 1), value(depth - 1)))

    def truth(depth):
        op = source.choice(TRUTHS)
        if op == "range":
            moved = dag.node("add", type_, source.choice(variables), source.choice(constants))
            return dag.node("ult", I1, moved, source.choice(constants))
        if op in ("eq", "ult", "slt"):
            return dag.node(op, I1, value(depth // 2), value(0))
        if not depth:
            return source.choice(bits)
        count = {"not": 1, "select": 3}.get(op, 2)
        return dag.lower(op, I1, tuple(truth(depth - 1) for _ in range(count)))

    value(3), truth(3)
    return dag


def some_operation_on_a_tree(source):
    dag, byte = Canonical(), integer(8)
    tree = dag.leaf(byte)
    for _ in range(source.randint(1, 4)):
        arms = source.sample([tree, dag.const(byte, source.randrange(256))], 2)
        tree = dag.lower("select", byte, (dag.leaf(I1), *arms))
    operands = source.sample([tree, dag.const(byte, source.randrange(256))], 2)
    dag.node(source.choice(["sub", "xor", "lshr", "udiv", "smax"]), byte, *operands)
    return dag


@pytest.mark.parametrize(
    ("form", "example"), [(equal_decisions, some_decision), (distributed, some_operation_on_a_tree)]
)
def test_nodes_that_a_form_pairs_are_equal(form, example):
    assert sum(checked_pairs(form, example(random.Random(seed))) for seed in range(500)) > 200


def test_a_clamp_is_found_however_it_is_spelled():
    dag, byte = Canonical(), integer(8)
    x, low, high = dag.leaf(byte), dag.const(byte, -5), dag.const(byte, 20)
    above, below = dag.lower("sgt", I1, (x, high)), dag.lower("slt", I1, (x, low))
    bound = dag.lower("select", byte, (above, high, low))
    clamp = dag.lower("select", byte, (dag.node("or", I1, above, below), bound, x))
    pairs = list(equal_decisions(dag, list(range(len(dag.nodes)))))
    assert (clamp, dag.node("smin", byte, dag.node("smax", byte, x, low), high)) in pairs
