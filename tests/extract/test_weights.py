"""A new select's weights are kept, swapped, merged or computed, and never invented."""

import re
from fractions import Fraction

import pytest

from eqcombine.extract.weights import Odds
from eqcombine.frontend.llvm import normalize
from tests.eqcombine.optimizer.snippets import result_of
from tests.ir import (
    weights,
)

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
