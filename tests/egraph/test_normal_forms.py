"""Every normal form that the optimizer runs, on every kind of example, against the table."""

from random import Random

import pytest

from eqcombine.egraph.normal_forms import NORMAL_FORMS
from tests.egraph.oracle import checked_pairs
from tests.egraph.test_bit_forms import ARITHMETIC, LOGIC, MOVES, some_program
from tests.egraph.test_decisions import some_decision, some_operation_on_a_tree
from tests.egraph.test_predicates import some_conditions


def examples():
    for seed in range(1000, 1100):
        yield some_program(Random(seed), LOGIC + MOVES + ARITHMETIC)
        yield some_conditions(Random(seed))
        yield some_decision(Random(seed))
        yield some_operation_on_a_tree(Random(seed))


@pytest.mark.parametrize("name", NORMAL_FORMS)
def test_each_form_pairs_some_nodes_and_only_equal_ones(name):
    assert sum(checked_pairs(NORMAL_FORMS[name], dag) for dag in examples()) > 0
