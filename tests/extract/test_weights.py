"""A new select's weights are kept, swapped, merged or computed, and never invented."""

import re
from fractions import Fraction

import pytest

from eqcombine.extract.conditions import Conditions
from eqcombine.extract.weights import Evidence, Odds
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.llvm import normalize
from tests.eqcombine.passes.snippets import checked, result_of
from tests.ir import only_function, weights

ARGUMENTS = "i1 noundef %c, i1 noundef %d, i32 %x, i32 %y"


def odds_of(result):
    """The chance that the only select's condition is true, or None if it has no weights."""
    text = normalize(result.text)
    (select,) = re.findall(r"= select .*", text)
    if node := re.search(r"!prof (!\d+)", select):
        stated = re.search(rf"^{node[1]} = .*i32 (\d+), i32 (\d+)", text, re.MULTILINE)
        return Fraction(int(stated[1]), int(stated[1]) + int(stated[2]))
    return None


def pair(first, second, condition="%c"):
    arms = "i32 5, i32 %y" if condition == "%c" else "i32 %y, i32 5"
    return result_of(
        ARGUMENTS,
        f"""%not = xor i1 %c, true; %a = select i1 %c, i32 2, i32 %x{weights(*first)}
        %b = select i1 {condition}, {arms}{weights(*second)}; %r = mul i32 %a, %b; ret i32 %r""",
    )


def test_weights_are_kept_when_an_operation_moves_into_the_arms():
    body = f"%s = select i1 %c, i32 2, i32 9{weights(1, 19)}; %r = mul i32 %s, 3; ret i32 %r"
    assert odds_of(result_of(ARGUMENTS, body)) == Fraction(1, 20)


def test_a_negated_condition_swaps_the_weights():
    body = f"%n = xor i1 %c, true; %r = select i1 %n, i32 %x, i32 %y{weights(1, 19)}; ret i32 %r"
    assert odds_of(result_of(ARGUMENTS, body)) == Fraction(19, 20)


def test_weights_follow_logic_that_is_spelled_anew():
    body = f"""%n = xor i1 %c, true; %same = xor i1 %n, %d
        %r = select i1 %same, i32 %x, i32 %y{weights(1, 19)}; ret i32 %r"""
    result = result_of(ARGUMENTS, body)
    assert "i32 %y, i32 %x" in result.text
    assert odds_of(result) == Fraction(19, 20)


def test_compares_that_pass_the_same_values_share_their_weights():
    body = f"""%p = icmp ugt i32 %z, 2147483647; %q = icmp sge i32 %z, 0
        %s = select i1 %q, i32 %x, i32 %y{weights(19, 1)}
        %r = select i1 %p, i32 %s, i32 %x{weights(1, 19)}; ret i32 %r"""
    result = result_of(f"{ARGUMENTS}, i32 noundef %z", body)
    assert "i32 %y, i32 %x" in result.text
    assert odds_of(result) == Fraction(1, 20)


def test_odds_are_computed_from_compares_that_are_spelled_anew():
    body = f"""%p = icmp ugt i32 %z, 0; %s = select i1 %p, i32 %x, i32 %y{weights(3, 1)}
        %r = select i1 %d, i32 %s, i32 %x{weights(1, 1)}; ret i32 %r"""
    result = result_of(f"{ARGUMENTS}, i32 noundef %z", body)
    assert "i32 %y, i32 %x" in result.text
    assert odds_of(result) == Fraction(1, 8)


@pytest.mark.parametrize(
    ("first", "second", "condition"),
    [((2, 4), (1, 2), "%c"), ((), (1, 2), "%c"), ((1, 2), (0, 0), "%c"), ((1, 2), (4, 2), "%not")],
)
def test_sources_that_agree_merge_without_a_note(first, second, condition):
    result = pair(first, second, condition)
    assert odds_of(result) == Fraction(1, 3)
    assert result.function("f").notes == []


def test_sources_that_disagree_give_their_mean_and_a_note():
    result = pair((1, 3), (3, 1))
    assert odds_of(result) == Fraction(1, 2)
    assert result.function("f").notes == ["the weights of %a and %b disagree; merged to 1:1"]


def test_with_no_evidence_there_are_no_weights():
    assert odds_of(pair((), ())) is None


@pytest.mark.parametrize(("inner", "odds"), [((1, 3), Fraction(1, 8)), ((), None)])
def test_the_odds_of_two_conditions_are_computed_only_from_both(inner, odds):
    body = f"""%a = select i1 %d, i32 %x, i32 %y{weights(*inner)}
        %r = select i1 %c, i32 %a, i32 %y{weights(1, 1)}; ret i32 %r"""
    assert odds_of(result_of(ARGUMENTS, body)) == odds


def test_scaling_to_32_bits_keeps_a_rare_arm_possible():
    assert Odds(Fraction(1, 2**70), False, ()).weights() == (1, 2**32 - 1)


def joined(between):
    """A function with a phi on `%c`. `between` leads from the true edge to `%last` or `%out`."""
    return f"""define i32 @f(i1 %c, ptr %p) {{
        entry:; br i1 %c, label %first, label %join{weights(1, 1)}
        first:; {between}
        last:; br label %join
        out:; ret i32 0
        join:; %phi = phi i32 [ 1, %last ], [ 0, %entry ]; %v = load volatile i32, ptr %p
        %r = mul i32 %phi, %v; ret i32 %r }}""".replace(";", "\n")


def branch(true, false, *counts):
    test = f"%to_{true}_{false}"
    return f"{test} = load volatile i1, ptr %p; br i1 {test}, label %{true}, label %{false}" + (
        weights(*counts)
    )


@pytest.mark.parametrize(
    ("between", "odds"),
    [
        (branch("last", "out", 1, 999), Fraction(1, 1001)),
        (branch("last", "out"), None),
        (f"{branch('a', 'last')}; a:; br label %last", Fraction(1, 2)),
        (f"{branch('a', 'b')}; a:; br label %b; b:; {branch('last', 'out', 1, 1)}", Fraction(1, 3)),
        (f"{branch('a', 'last')}; a:; unreachable", Fraction(1, 2)),
        (f"{branch('a', 'last', 0, 5)}; a:; {branch('last', 'out')}", Fraction(1, 2)),
        (branch("first", "last"), Fraction(1, 2)),
        (f"{branch('a', 'out', 3, 1)}; a:; {branch('first', 'last', 2, 1)}", Fraction(1, 3)),
    ],
    ids=["exit", "unknown", "diamond", "diamond_exit", "abort", "never", "loop", "loop_exit"],
)
def test_odds_at_a_join_count_only_the_paths_that_reach_it(between, odds):
    function = only_function(joined(between))
    evidence = Evidence(Conditions(Flow(function)), function.instructions())
    found = evidence.odds(function.arguments[0], function.blocks[-1])
    assert (found and found.true) == odds


def test_a_select_that_replaces_a_phi_has_the_odds_at_the_join():
    assert odds_of(checked(joined(branch("last", "out", 1, 999)))) == Fraction(1, 1001)


@pytest.mark.parametrize(("own", "odds"), [((90, 10), Fraction(9, 10)), ((), None)])
@pytest.mark.parametrize("after", ["ret i32 %s", branch("more", "out", 999, 1)])
def test_a_surviving_select_ignores_a_duplicate_that_runs_at_other_times(own, odds, after):
    enter = "br label %more" if "br" in after else branch("more", "out", 1, 1)
    body = f"""%s = select i1 %c, i32 %x, i32 %y{weights(*own)}; use i32 %s; {enter}
        more:; %t = select i1 %c, i32 %x, i32 %y{weights(1, 999)}; use i32 %t; {after}
        out:; ret i32 0"""
    assert odds_of(result_of(f"{ARGUMENTS}, ptr %p", body)) == odds


def test_a_surviving_select_learns_from_a_duplicate_that_always_runs_with_it():
    body = f"""%s = select i1 %c, i32 %x, i32 %y; use i32 %s; br i1 %d, label %side, label %join
        side:; use i32 %x; br label %join
        join:; %t = select i1 %c, i32 %x, i32 %y{weights(1, 9)}; ret i32 %t"""
    assert odds_of(result_of(ARGUMENTS, body)) == Fraction(1, 10)


def test_odds_inside_a_loop_say_nothing_of_its_last_trip():
    body = f"""br label %loop
        loop:; %k = load volatile i1, ptr %p; %s = select i1 %k, i32 2, i32 9{weights(99, 1)}
        {branch("loop", "out", 99, 1)}
        out:; %r = mul i32 %s, 3; ret i32 %r"""
    result = result_of("ptr %p", body)
    assert "i32 6, i32 27" in result.text
    assert odds_of(result) is None


def test_a_frozen_condition_has_the_odds_of_the_condition():
    function = only_function(f"""define i32 @f(i1 %k, i32 %x, i32 %y) {{
        %frozen = freeze i1 %k
        %n = xor i1 %k, true
        %r = select i1 %n, i32 %x, i32 %y{weights(19, 1)}
        ret i32 %r }}""")
    frozen, *others = function.instructions()
    evidence = Evidence(Conditions(Flow(function)), others)
    assert evidence.odds(frozen, frozen.block).true == Fraction(1, 20)


@pytest.mark.parametrize(("extend", "narrow"), [("sext", "slt"), ("zext", "ult")])
def test_weights_follow_a_compare_that_is_narrowed(extend, narrow):
    body = f"""%wa = {extend} i8 %a to i32; %wb = {extend} i8 %b to i32; %k = icmp slt i32 %wa, %wb
        %s = select i1 %k, i32 2, i32 9{weights(1, 19)}; %r = mul i32 %s, 3; ret i32 %r"""
    result = result_of("i8 %a, i8 %b", body)
    assert f"icmp {narrow} i8 %a, %b" in result.text
    assert odds_of(result) == Fraction(1, 20)


def test_weights_outlive_a_select_that_is_a_sext_for_a_while():
    body = f"%s = select i1 %c, i32 -1, i32 0{weights(1, 19)}; %r = and i32 %s, %x; ret i32 %r"
    assert odds_of(result_of(ARGUMENTS, body)) == Fraction(1, 20)


@pytest.mark.parametrize(("first", "odds"), [((0, 1), Fraction(1, 4)), ((1, 1), None)])
def test_the_odds_of_a_part_follow_from_the_whole_only_if_the_rest_hardly_matters(first, odds):
    function = only_function(f"""define i1 @f(i1 %p, i1 %q, i1 %s) {{
        %either = select i1 %p, i1 true, i1 %q{weights(*first)}
        %r = select i1 %either, i1 true, i1 %s{weights(1, 3)}
        ret i1 %r }}""")
    evidence = Evidence(Conditions(Flow(function)), function.instructions())
    found = evidence.odds(function.arguments[1], function.blocks[0])
    assert (found and found.true) == odds


@pytest.mark.parametrize(
    "body",
    [
        "%n = xor i1 %c, true; %r = select i1 %n, i32 %x, i32 %y MARK; ret i32 %r",
        "%s = select i1 %c, i32 2, i32 9 MARK; %r = mul i32 %s, 3; ret i32 %r",
        "%s = select i1 %d, i32 %x, i32 %y MARK; %r = select i1 %c, i32 %s, i32 %y; ret i32 %r",
        "%s = select i1 %c, i32 %x, i32 %y; use i32 %s; %r = select i1 %c, i32 %x, i32 %y MARK;"
        "ret i32 %r",
        "br i1 %c, label %a, label %b; a:; %s = select i1 %d, i32 %x, i32 %y; use i32 %s;"
        "ret i32 0; b:; %r = select i1 %d, i32 %x, i32 %y MARK; ret i32 %r",
        "e:; br i1 %c, label %a, label %b MARK; a:; br label %b; b:;"
        "%p = phi i32 [ 1, %a ], [ 0, %e ]; %v = load i32, ptr %q; %r = mul i32 %p, %v; ret i32 %r",
    ],
    ids=["negated", "arms", "nested", "duplicate", "hoisted", "phi"],
)
@pytest.mark.parametrize("mark", ["", ", !unpredictable !{}"])
def test_an_unpredictable_choice_stays_so(body, mark):
    result = result_of(f"{ARGUMENTS}, ptr %q", body.replace(" MARK", mark), goal="size")
    (select,) = re.findall(r"= select .*", result.text)
    assert result.totals.changes
    assert ("!unpredictable" in select) == bool(mark)
