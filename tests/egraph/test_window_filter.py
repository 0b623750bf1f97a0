"""The rules say which windows are opened, so a user's rule gets the facts that it needs."""

import pytest

import eqcombine
from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.language.firing import runnable
from eqcombine.egraph.language.statements import read_rules
from eqcombine.egraph.rule_index import BITS, COMPARE, RANGES, SIGN, RuleIndex, index_entry
from eqcombine.frontend import ops
from eqcombine.frontend.types import I32

KINDS = frozenset({BITS, COMPARE, RANGES, SIGN, "nuw", "nsw"})


@pytest.mark.parametrize(
    ("rule", "of_quotient", "of_product"),
    [
        ("nuw(x * y) / y => x", set(), {"nuw"}),
        ("nuw(x * y) / x => y", set(), {"nuw"}),
        ("x * y / y => x  if hi(x) == 1", set(), {RANGES}),
        ("x / y => x >> cttz(y)  if single(y)", {BITS}, set()),
        ("x / y => 0  if x < y", {COMPARE}, set()),
        ("x / y => sdiv(x, y)  if nonnegative(x)", {RANGES, SIGN}, set()),
        ("nuw(x * x) / x => x", set(), set()),
        ("nuw(x * y) / 3 => x", set(), set()),
    ],
)
def test_a_rule_has_needs_only_where_its_pattern_fits(rule, of_quotient, of_product):
    dag = Canonical()
    x, y = dag.leaf(I32), dag.leaf(I32)
    product = dag.node(ops.MUL, I32, x, y)
    quotient = dag.node(ops.UDIV, I32, product, y)
    (statement,) = read_rules("f", f"r: {rule}")
    index = RuleIndex({ops.UDIV: [index_entry(each) for each in runnable(statement, growth=False)]})
    found = {quotient: set(), product: set()}
    for node, needs in index.needs(dag, quotient, KINDS):
        found[node] |= needs
    assert found == {quotient: of_quotient, product: of_product}


GUARDED = """
define i16 @f(i16 %x) {
  %small = icmp ult i16 %x, 2
  call void @llvm.assume(i1 %small)
  %r = call i16 @llvm.bitreverse.i16(i16 %x)
  ret i16 %r
}
"""


def test_a_new_rule_opens_a_window_on_an_operation_that_no_other_rule_asks_about(tmp_path):
    rules = tmp_path / "mine.rules"
    rules.write_text("one-bit-reversed: bitreverse(x) => x << width(x) - 1  if hi(x) == 1")
    fired = eqcombine.optimize(GUARDED, rules=rules, jobs=0).function("f").rules
    assert "one-bit-reversed" in fired
