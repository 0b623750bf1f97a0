"""What the normal forms for bits reach, and what they must leave."""

import pytest

from tests.eqcombine.passes.snippets import operations, optimized


def remaining(body, result="i32"):
    """The operations that remain of instructions separated by semicolons; the last is `%r`."""
    arguments = "i32 %x, i32 %y, i32 %z, i8 noundef %a, i8 %b"
    return operations(optimized(arguments, f"{body}; ret {result} %r")).split()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        pytest.param(
            "%s = and i32 %x, %y; %t = xor i32 %s, %x; %u = xor i32 %s, %y; %r = or i32 %t, %u",
            ["xor"],
            id="logic takes the shortest form of its truth table",
        ),
        pytest.param(
            "%s = call i32 @llvm.umin.i32(i32 %x, i32 %y);"
            "%t = call i32 @llvm.umin.i32(i32 %z, i32 %x);"
            "%r = call i32 @llvm.umin.i32(i32 %s, i32 %t)",
            ["umin", "umin"],
            id="a chain reads each term once",
        ),
        pytest.param(
            "%s = xor i32 %x, -1; %t = ashr i32 %s, %y; %r = xor i32 %t, -1",
            ["ashr"],
            id="a not sinks until it meets another",
        ),
        pytest.param(
            "%s = or i32 %x, 256; %t = mul i32 %s, %y; %r = and i32 %t, 255",
            ["mul", "and"],
            id="bits that nothing demands are not computed",
        ),
        pytest.param(
            "%s = lshr i32 %x, 24; %t = shl i32 %x, 24; %u = lshr i32 %x, 8; %v = shl i32 %x, 8;"
            "%m = and i32 %u, 65280; %n = and i32 %v, 16711680;"
            "%p = or i32 %s, %m; %q = or i32 %n, %t; %r = or i32 %p, %q",
            ["bswap"],
            id="moved bytes are a swap",
        ),
        pytest.param(
            "%s = lshr exact i32 %x, 3; %r = shl i32 %s, 3",
            [],
            id="a flag is used before a plainer rewrite drops it",
        ),
        pytest.param(
            "%s = lshr i32 %x, 3; %r = shl i32 %s, 3",
            ["and"],
            id="without the flag the mask stays",
        ),
    ],
)
def test_what_remains(body, expected):
    assert remaining(body) == expected


def test_promoted_arithmetic_runs_in_its_own_type():
    body = (
        "%s = zext i8 %a to i32; %t = sext i8 %b to i32; %u = mul i32 %s, %t;"
        "%v = lshr i32 %s, 2; %w = add i32 %u, %v; %r = trunc i32 %w to i8"
    )
    assert sorted(remaining(body, "i8")) == ["add", "lshr", "mul"]


def test_a_carry_that_is_shifted_down_keeps_the_wide_sum():
    body = (
        "%s = zext i8 %a to i32; %t = zext i8 %b to i32; %u = add i32 %s, %t;"
        "%v = lshr i32 %u, 1; %r = trunc i32 %v to i8"
    )
    assert "zext" in remaining(body, "i8")


def test_a_long_run_of_ignored_operations_goes():
    steps = "".join(f"%s{n + 1} = xor i32 %s{n}, {n + 1 << 8};" for n in range(120))
    assert remaining(f"%s0 = mul i32 %x, %y; {steps} %r = and i32 %s120, 255") == ["mul", "and"]


@pytest.mark.parametrize(("amount", "reuses"), [(32, True), (31, False)])
def test_a_pair_of_shifts_extends_the_part_that_exists(amount, reuses):
    body = f"""%low = trunc i64 %x to i32; use i32 %low
        %up = shl i64 %x, {amount}; %down = ashr i64 %up, {amount}; ret i64 %down"""
    assert ("sext i32 %low" in optimized("i64 %x", body)) == reuses
