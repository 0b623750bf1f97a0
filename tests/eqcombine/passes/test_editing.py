"""What a change keeps, drops and refuses."""

import pytest

import eqcombine
from eqcombine.egraph.saturation import assembly, program
from eqcombine.extract.legality import check
from tests.eqcombine.passes.snippets import optimized

XY = "i32 %x, i32 %y"


def test_an_untouched_instruction_keeps_its_name_flags_and_metadata():
    body = "%kept = mul nsw i32 %x, %y, !note !0; %r = add i32 %kept, 0; ret i32 %r"
    assert "%kept = mul nsw i32 %x, %y, !note !0\n  ret i32 %kept" in optimized(
        XY, body, "!0 = !{}"
    )


def test_a_new_instruction_keeps_a_flag_that_is_proved():
    body = "%a = add nsw i32 %x, 1; %r = add nsw i32 %a, 2; ret i32 %r"
    assert "%r = add nsw i32 %x, 3" in optimized(XY, body)


def test_a_new_instruction_gets_no_flag_that_might_not_hold():
    body = "%a = add i32 %x, 1; %r = add nsw i32 %a, 2; ret i32 %r"
    assert "%r = add i32 %x, 3" in optimized(XY, body)


def test_a_reused_instruction_loses_the_flags_that_its_new_user_cannot_afford():
    text = optimized(XY, "%a = add nsw i32 %x, %y; use i32 %a; %r = add i32 %y, %x; ret i32 %r")
    assert "%a = add i32 %x, %y" in text
    assert "ret i32 %a" in text


@pytest.mark.parametrize(("promise", "becomes"), [("", "select"), ("noundef", "and")])
def test_a_select_becomes_and_only_if_no_poison_gets_through(promise, becomes):
    text = optimized(f"i1 %c, i1 {promise} %d", "%r = select i1 %c, i1 %d, i1 false; ret i1 %r")
    assert f"%r = {becomes} i1" in text


@pytest.mark.parametrize(("promise", "gone"), [("", False), ("noundef", True)])
def test_a_condition_says_nothing_of_a_value_that_may_be_undef(promise, gone):
    body = """%c = icmp ult i32 %x, 8; %m = and i32 %x, 7
        %r = select i1 %c, i32 %m, i32 %y; ret i32 %r"""
    text = optimized(f"i32 {promise} %x, i32 %y", body)
    assert ("select i1 %c, i32 %x, i32 %y" in text) == gone


def test_a_divisor_never_becomes_poison():
    body = "%a = udiv i32 %x, 3; %b = udiv i32 %x, 5; %r = select i1 %c, i32 %a, i32 %b; ret i32 %r"
    assert optimized("i1 %c, i32 %x", body).count("udiv") == 2


def test_a_block_that_cannot_run_is_emptied_even_if_it_must_stay():
    body = (
        "br i1 false, label %dead, label %end; dead:; use i32 %x; br label %end; end:; ret i32 %y"
    )
    text = optimized(XY, body, keep_blocks=True)
    assert "dead:" in text
    assert "call" not in text


@pytest.mark.parametrize(("goal", "multiplies"), [("speed", 2), ("size", 1)])
def test_equal_expressions_are_hoisted_for_speed_only_if_they_would_run(goal, multiplies):
    body = """switch i32 %x, label %out [ i32 10, label %a  i32 11, label %a  i32 20, label %b
                                          i32 23, label %b ]
      a:; %p = mul i32 %y, %y; use i32 %p; br label %out
      b:; %q = mul i32 %y, %y; ret i32 %q
      out:; ret i32 0"""
    assert optimized(XY, body, goal=goal).count("mul") == multiplies


def test_a_function_marked_optnone_is_skipped():
    text = "define i32 @f(i32 %x) noinline optnone {\n%r = add i32 %x, 0\nret i32 %r\n}"
    result = eqcombine.optimize(text, jobs=0)
    assert result.function("f").status == "skipped"
    assert "add i32 %x, 0" in result.text


WRONG = "define i8 @f(i8 %x, i8 %y) {\n%a = mul i8 %x, %y\n%r = xor i8 %a, %y\nret i8 %r\n}"


@pytest.fixture
def broken_rule(monkeypatch, tmp_path):
    shipped = assembly.shipped_files()
    monkeypatch.setattr(program, "_key", lambda extra, light: "rules-broken")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(
        assembly, "shipped_files", lambda: [shipped[0], ("f", "no: x * y ^ y => x")]
    )
    program.program.cache_clear()
    yield
    program.program.cache_clear()


def test_simulation_stops_a_broken_rule_and_reports_a_reproducer(broken_rule):
    result = eqcombine.optimize(WRONG, jobs=0)
    assert "xor" in result.text
    assert "@src" in result.function("f").refuted[0]


def test_verify_catches_a_broken_rule_that_gets_past_simulation(broken_rule, monkeypatch):
    monkeypatch.setattr(check, "plausible", lambda query: True)
    assert eqcombine.verify(WRONG, eqcombine.optimize(WRONG, jobs=0).text).status == "refuted"
    assert "xor" in eqcombine.optimize(WRONG, jobs=0, prove=True).text


def test_verify_catches_a_broken_check_of_flags(monkeypatch):
    source = """declare void @use(i8)
    define i8 @f(i8 noundef %x) {
      %a = add nuw i8 %x, 3\ncall void @use(i8 %a)
      %b = add i8 %x, 1\n%r = add i8 %b, 2\nret i8 %r
    }"""
    monkeypatch.setattr("eqcombine.frontend.ir.Instruction.drop_flags", lambda self, flags: None)
    assert eqcombine.verify(source, eqcombine.optimize(source, jobs=0).text).status == "refuted"


@pytest.mark.parametrize(("inner", "flag"), [("nsw", "nsw "), ("", "")])
def test_a_product_of_constants_keeps_a_flag_that_every_step_had(inner, flag):
    body = f"%a = sub {inner} i64 0, %x; %r = mul nsw i64 %a, 3; ret i64 %r"
    assert f"%r = mul {flag}i64 %x, -3" in optimized("i64 %x", body)


def test_a_branch_decides_an_operand_that_was_computed_before_it():
    body = """%top = lshr i32 %x, 31; %c = icmp slt i32 %x, 0; br i1 %c, label %yes, label %no
        yes:; ret i32 7
        no:; %r = add i32 %top, %y; ret i32 %r"""
    assert "ret i32 %y" in optimized(XY, body)
