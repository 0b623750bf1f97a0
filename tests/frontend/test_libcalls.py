"""Calls of the C library that are read as operations."""

import pytest

from tests.eqcombine.passes.snippets import checked


def narrowed(name, call="", caller=""):
    """Whether a call between an extension and a truncation becomes one on floats."""
    text = f"""declare double @{name}(double noundef)
        define float @f(float %x) {caller} {{
          %wide = fpext float %x to double
          %r = tail call double @{name}(double noundef %wide) {call}
          %narrow = fptrunc double %r to float
          ret float %narrow
        }}"""
    return f"@llvm.{name}.f32" in checked(text).text


def test_a_function_that_may_set_errno_is_an_operation_only_if_it_is_known_not_to():
    assert narrowed("floor")
    assert narrowed("sqrt", "memory(none)")
    assert not narrowed("sqrt")


@pytest.mark.parametrize(
    ("call", "caller"),
    [
        ("nobuiltin", ""),
        ("", '"no-builtins"'),
        ("", '"no-builtin-floor"'),
        ("strictfp", "strictfp"),
    ],
)
def test_a_function_that_need_not_be_the_librarys_is_left_alone(call, caller):
    assert not narrowed("floor", call, caller)


def test_a_call_stays_a_call_if_nothing_is_gained():
    text = """declare i32 @abs(i32)
        define i32 @f(i32 %x) {
          %y = sub i32 0, %x
          %a = call i32 @abs(i32 %y)
          %b = call i32 @abs(i32 %y)
          %c = mul i32 %a, %b
          store volatile i32 %y, ptr null
          ret i32 %c
        }"""
    assert checked(text).text.count("call i32 @") == 1


def test_a_call_does_not_run_early_if_its_declaration_forbids_poison():
    text = """declare i32 @abs(i32 noundef)
        define i32 @f(i1 %c, i32 %x) {
        entry:
          br i1 %c, label %then, label %join
        then:
          %a = call i32 @abs(i32 %x)
          br label %join
        join:
          %r = phi i32 [ %a, %then ], [ 0, %entry ]
          ret i32 %r
        }"""
    assert "br i1 %c" in checked(text).text
    assert "br i1 %c" not in checked(text.replace(" noundef", "")).text
