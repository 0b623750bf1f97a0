"""The superoptimizer on its own, with no rule that could reach the answer first."""

import re

import pytest

from eqcombine.extract.editor import Editor
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.writer import write_function
from eqcombine.options import Options
from eqcombine.outcome import Task
from eqcombine.passes.superopt.every_value import Superoptimizer
from tests.ir import module_of


def discovered(signature, body):
    """The instructions that are left, without their names."""
    module = module_of(f"declare void @use(...)\ndefine {signature} {{\n{body}\n}}")
    editor = Editor(Task(module.functions[0], module.context), Options(effort="max"))
    Superoptimizer(editor, None).run()
    assert not editor.solver.refuted
    text = normalize(module.text([write_function(editor.function)]))
    return re.findall(r"^  (?:%\S+ = )?(.*)", text, re.MULTILINE)


def test_a_constant_is_solved_for():
    body = "%up = call i16 @llvm.uadd.sat(i16 %n, i16 9) %r = add i16 %up, -9 ret i16 %r"
    assert discovered("i16 @f(i16 %n)", body)[0] == "call i16 @llvm.umin.i16(i16 %n, i16 -10)"


def test_a_value_that_exists_anyway_is_reused():
    left = discovered(
        "i32 @f(i32 noundef %x, i32 noundef %y)",
        """%both = and i32 %x, %y  call void (...) @use(i32 %both)
           %not = xor i32 %y, -1  %r = and i32 %x, %not  ret i32 %r""",
    )
    assert len(left) == 4
    assert re.fullmatch(r"(xor|sub) .*%both.*", left[2])


def test_a_term_may_have_three_operations():
    left = discovered(
        "i1 @f(i1 noundef %ok, i16 noundef %n)",
        """%above = icmp ugt i16 %n, 99  %part = and i1 %ok, %above
           %below = icmp ult i16 %n, 700  %r = and i1 %part, %below  ret i1 %r""",
    )
    assert [line.split()[0] for line in left] == ["add", "icmp", "and", "ret"]


@pytest.mark.parametrize(("flag", "folds"), [("nuw", True), ("", False)])
def test_poison_in_the_old_value_may_become_anything(flag, folds):
    body = f"%s = add {flag} i32 %x, %y  %r = icmp ult i32 %s, %x  ret i1 %r"
    assert (discovered("i1 @f(i32 %x, i32 %y)", body) == ["ret i1 false"]) == folds


def test_a_branch_condition_holds_below_it_and_not_beside_it():
    left = discovered(
        "i1 @f(i64 %u, i64 %v)",
        """%sum = add i64 %u, %v  %full = icmp eq i64 %sum, 1000
           %room = sub i64 1000, %v
           br i1 %full, label %yes, label %no
           yes: %a = icmp eq i64 %room, %u  ret i1 %a
           no: %b = icmp eq i64 %room, %u  ret i1 %b""",
    )
    assert left[-2:] == ["ret i1 true", "ret i1 false"]


def test_a_slice_spans_phis():
    left = discovered(
        "i32 @f(i1 %c, i32 noundef %x, i32 noundef %y)",
        """br i1 %c, label %a, label %b
           a: %x1 = add i32 %x, 1  br label %join
           b: %y1 = add i32 %y, 1  br label %join
           join: %p = phi i32 [%x, %a], [%y, %b]  %q = phi i32 [%x1, %a], [%y1, %b]
           call void (...) @use(i32 %p)  ret i32 %q""",
    )
    assert "add i32 %p, 1" in left


def test_floats_are_searched_too():
    floats = "%s = fmul float %v, 250.0  %r = fcmp ogt float %s, 0.0  ret i1 %r"
    assert len(discovered("i1 @f(float noundef %v)", floats)) == 2


def test_a_match_on_every_sample_is_not_believed_without_proof():
    body = "%m = mul i64 %x, 6364136223846793005  %r = icmp eq i64 %m, 77  ret i1 %r"
    assert "ret i1 false" not in discovered("i1 @f(i64 %x)", body)


def test_an_equal_address_in_another_object_is_no_match():
    body = "%same = icmp eq ptr %p, %q  %r = select i1 %same, ptr %p, ptr %q  ret ptr %r"
    assert len(discovered("ptr @f(ptr noundef %p, ptr noundef %q)", body)) == 3


def test_the_guard_of_a_select_still_stops_poison():
    body = "%not = xor i1 %c, true  %r = select i1 %not, i1 false, i1 %d  ret i1 %r"
    assert discovered("i1 @f(i1 %c, i1 %d)", body)[0] == "select i1 %c, i1 %d, i1 false"
