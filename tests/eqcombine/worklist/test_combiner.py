import pytest

import eqcombine
from tests.ir import EXAMPLES, TRAPS


def combined(ir, **options):
    return eqcombine.optimize(ir, engine="worklist", **options)


def size(result, name):
    return result.function(name).instructions_after


@pytest.mark.parametrize(
    ("body", "shows"),
    [
        ("%a = add i8 %x, %y\n %r = sub i8 %a, %y", "ret i8 %x"),
        ("%a = shl i8 %x, 2\n %r = mul i8 %a, 3", "mul i8 %x, 12"),
        ("%r = udiv i8 %x, 4", "lshr i8 %x, 2"),
        ("%c = icmp ult i8 %x, %y\n %r = select i1 %c, i8 %x, i8 %y", "umin.i8(i8 %x, i8 %y)"),
        ("%a = add i8 %x, 3\n %c = icmp ne i8 %a, 7\n %r = zext i1 %c to i8", "icmp ne i8 %x, 4"),
        ("%a = lshr i8 %x, 4\n %r = and i8 %a, 15", "ret i8 %a"),
        ("%a = add nuw i8 %x, 3\n %c = icmp ult i8 %a, 9\n %r = zext i1 %c to i8", "i8 %x, 6"),
    ],
)
def test_it_folds(body, shows):
    assert shows in combined(f"define i8 @f(i8 %x, i8 %y) {{\n {body}\n ret i8 %r\n}}").text


def test_it_uses_the_facts_of_a_branch_and_sees_through_a_phi():
    result = combined("""
define i8 @f(i8 %x) {
entry:
  %small = icmp ult i8 %x, 16
  br i1 %small, label %then, label %join
then:
  %high = lshr i8 %x, 4
  br label %join
join:
  %phi = phi i8 [ %high, %then ], [ 5, %entry ]
  %r = mul i8 %phi, 3
  ret i8 %r
}""")
    assert "lshr" not in result.text and "mul" not in result.text and "15" in result.text


def test_it_merges_weights_and_counts_its_rules():
    result = combined("""
define i8 @f(i1 %c, i8 %x) {
  %s = select i1 %c, i8 3, i8 7, !prof !{!"branch_weights", i32 10, i32 90}
  %r = mul i8 %s, 5
  ret i8 %r
}""")
    assert "select i1 %c, i8 15, i8 35, !prof" in result.text and "i32 1, i32 9}" in result.text
    assert sum(result.function("f").rules.values()) == 1


def test_it_runs_a_users_rule(tmp_path):
    rules = tmp_path / "mine.rules"
    rules.write_text("odd-square: (x | 1) * (x | 1) & 7 => 1  if width(x) > 2")
    ir = """define i8 @f(i8 %x) {
      %odd = or i8 %x, 1
      %square = mul i8 %odd, %odd
      %r = and i8 %square, 7
      ret i8 %r
    }"""
    result = combined(ir, rules=rules)
    assert "ret i8 1" in result.text and "odd-square" in result.function("f").rules


def test_both_ways_it_stops_at_a_repeated_state_and_names_the_cycle():
    result = combined(EXAMPLES / "cycle.ll", both_ways=True)
    report = result.function("not_of_min")
    assert report.status == "budget"
    assert report.reason.endswith("not-through-minmax backwards, then not-through-minmax")
    assert eqcombine.verify(EXAMPLES / "cycle.ll", result.text).status == "proved"
    assert combined(EXAMPLES / "cycle.ll").function("not_of_min").status == "saturated"


def test_its_result_depends_on_the_order_of_the_rules_and_the_egraphs_does_not():
    path = EXAMPLES / "order.ll"
    assert [" mul " in combined(path, order=seed).text for seed in (1, 2)] == [True, False]
    first, second = (eqcombine.optimize(path, order=seed) for seed in (1, 2))
    assert first.text == second.text and " mul " not in first.text


def test_a_second_user_blocks_a_gain_that_the_egraph_takes():
    path = EXAMPLES / "one_use.ll"
    worklist, egraph = combined(path), eqcombine.optimize(path)
    assert size(worklist, "one_user") == size(egraph, "one_user") == 3
    assert (size(worklist, "two_users"), size(egraph, "two_users")) == (6, 5)


@pytest.mark.parametrize("trap", TRAPS, ids=lambda path: path.stem)
def test_it_falls_into_no_trap(trap):
    result = combined(trap)
    assert not result.totals.failed and not result.totals.refuted
    assert eqcombine.verify(trap, result.text).status != "refuted"


@pytest.mark.parametrize("engine", ["egraph", "worklist"])
def test_a_select_on_a_vector_keeps_its_weights(engine):
    ir = """define <2 x i8> @f(<2 x i1> %c, <2 x i8> %x, <2 x i8> %y) {
      %not = xor <2 x i1> %c, splat (i1 true)
      %r = select <2 x i1> %not, <2 x i8> %x, <2 x i8> %y, !prof !{!"branch_weights", i32 1, i32 9}
      ret <2 x i8> %r
    }"""
    assert "i32 9, i32 1}" in eqcombine.optimize(ir, engine=engine).text
