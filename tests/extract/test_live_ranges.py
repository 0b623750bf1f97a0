"""Frequency and live ranges count under both goals."""

import pytest

from tests.eqcombine.passes.snippets import optimized

GOALS = pytest.mark.parametrize("goal", ["speed", "size"])


@GOALS
def test_a_tie_does_not_keep_a_counter_alive_beside_its_next_value(goal):
    body = """entry: br label %loop
        loop: %n = phi i32 [ %start, %entry ], [ %next, %loop ]
        %next = add i32 %n, -1; %done = icmp eq i32 %next, 0
        br i1 %done, label %exit, label %loop
        exit: ret i32 0"""
    assert "icmp eq i32 %next, 0" in optimized("i32 %start", body, goal=goal)


@pytest.mark.parametrize(("later", "reads"), [("", "%a, 3"), ("use i32 %x;", "%x, 4")])
def test_a_shorter_chain_is_taken_only_if_its_operand_is_alive_anyway(later, reads):
    body = f"%a = add i32 %x, 1; use i32 %a; %r = add i32 %a, 3; use i32 %a; {later} ret i32 %r"
    assert f"%r = add i32 {reads}" in optimized("i32 %x", body)


@GOALS
def test_two_arms_of_a_wide_switch_keep_their_own_work(goal):
    cases = " ".join(f"i32 {n}, label %arm{n}" for n in range(8))
    arms = "".join(
        f"arm{n}: %v{n} = lshr i32 %x, {1 + n // 2}; use i32 %v{n}; ret i32 {n};" for n in range(8)
    )
    body = f"switch i32 %op, label %other [ {cases} ]; {arms} other: ret i32 9"
    assert optimized("i32 %op, i32 %x", body, goal=goal, keep_blocks=True).count("lshr") == 8


@GOALS
@pytest.mark.parametrize(("call", "copies"), [("", 1), ("call void (...) @use();", 2)])
def test_nothing_is_hoisted_above_a_call_that_its_operand_outlives(goal, call, copies):
    body = f"""br i1 %c, label %left, label %right
        left: {call} %a = lshr i32 %x, 3; use i32 %a; ret i32 %x
        right: %b = lshr i32 %x, 3; use i32 %b; ret i32 %x"""
    assert optimized("i1 %c, i32 %x", body, goal=goal, keep_blocks=True).count("lshr") == copies
