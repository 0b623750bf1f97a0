"""The normal forms for bits, on random expressions: every equality holds in the operation table."""

import random

import pytest

from eqcombine.egraph.analysis.transfer import bounded
from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.normalize.demanded import equal_where_demanded
from eqcombine.egraph.normalize.inversion import equal_inversions
from eqcombine.egraph.normalize.logic import equal_logic
from eqcombine.egraph.normalize.provenance import equal_provenance
from eqcombine.egraph.normalize.widths import cast, equal_in_other_widths
from eqcombine.frontend.types import I1, integer
from tests.egraph.oracle import checked_pairs

LOGIC = "and or xor not "
MOVES = "shl lshr ashr fshl fshr bswap bitreverse cast cast "
ARITHMETIC = "add sub mul udiv urem srem umin umax smin smax select "
PROGRAMS = 600


def some_program(source, ops):
    """Nodes that mostly read the latest ones, so that expressions are deep and share parts."""
    dag = Canonical()
    types = [integer(width) for width in source.choice([(1, 1, 4), (3, 4, 6), (8, 16, 16, 32)])]

    def number(type_):
        count, mask = source.randrange(type_.bits + 1), type_.mask
        return source.choice([mask >> count, mask << count, 1 << count, source.randrange(mask + 1)])

    def operand(type_):
        found = [node for node in pool if dag.nodes[node].type is type_]
        return source.choice(found[-4:] if source.random() < 0.7 else found)

    pool = [dag.leaf(type_) for type_ in types]
    pool += [dag.leaf(type_, bounded(type_.bits, number(type_) & ~1)) for type_ in types]
    for _ in range(14):
        op, a = source.choice(ops.split()), source.choice(pool[-3:])
        type_ = dag.nodes[a].type
        b = dag.const(type_, number(type_)) if source.random() < 0.4 else operand(type_)
        amount = dag.const(type_, source.randrange(type_.bits + 2))
        amount = amount if source.random() < 0.8 else operand(type_)
        if op == "cast":
            pool.append(cast(dag, a, source.choice(types), source.choice(["zext", "sext"])))
        elif op == "select":
            test = a if type_ is I1 else dag.node(source.choice(["eq", "ult", "slt"]), I1, a, b)
            pool.append(dag.lower(op, type_, (test, operand(type_), b)))
        elif op != "bswap" or type_.bits % 16 == 0:
            if op in ("not", "bswap", "bitreverse"):
                rest = ()
            elif op in ("shl", "lshr", "ashr"):
                rest = (amount,)
            else:
                rest = (b, amount) if op in ("fshl", "fshr") else (b,)
            pool.append(dag.node(op, type_, a, *rest))
    return dag


@pytest.mark.parametrize(
    ("form", "ops"),
    [
        (equal_logic, LOGIC * 2 + "select"),
        (equal_inversions, "not " * 8 + LOGIC + MOVES + ARITHMETIC),
        (equal_where_demanded, LOGIC * 2 + MOVES + ARITHMETIC),
        (equal_in_other_widths, "cast " * 6 + "lshr ashr shl " + LOGIC + ARITHMETIC),
        (equal_provenance, LOGIC + MOVES + "and or add mul"),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_nodes_that_a_form_pairs_are_equal(form, ops):
    programs = (some_program(random.Random(seed), ops) for seed in range(PROGRAMS))
    assert sum(checked_pairs(form, dag) for dag in programs) > PROGRAMS // 20


def test_bypassing_is_bounded_on_a_run_longer_than_the_call_stack():
    dag, type_ = Canonical(), integer(32)
    node = dag.leaf(type_)
    for _ in range(2000):
        node = dag.node("add", type_, node, dag.const(type_, 256))
    masked = dag.node("and", type_, node, dag.const(type_, 255))
    pairs = list(equal_where_demanded(dag, [masked]))
    assert pairs
    assert all(dag.nodes[other].args[0] != node for _, other in pairs)
