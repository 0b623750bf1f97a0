from eqcombine.frontend import module
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.module import count_instructions, function_name, unquoted
from tests.ir import (
    module_of,
)

TEXT = r"""
@leaf = constant i8 1
@table = constant [2 x ptr] [ptr @leaf, ptr @"odd\\ \22name\22"]
@words = constant [6 x i8] c"@table"
declare void @callee()
define ptr @"odd\\ \22name\22"(i8 %x) personality ptr @callee {
  invoke void @callee() to label %next unwind label %pad
next:
  switch i8 %x, label %next [ i8 1, label %end ]
pad:
  %caught = landingpad i8 cleanup
  br label %end
end:
  ret ptr @words
}
define ptr @user() {
  ret ptr @table
}
"""
MODULE = module_of(TEXT)
ODD, USER = MODULE.functions


def test_a_module_is_put_together_as_it_was_cut():
    assert MODULE.text(MODULE.functions) == normalize(TEXT)


def test_an_instruction_of_several_lines_counts_once():
    assert count_instructions(ODD) == 5


def test_a_name_loses_its_quotes_and_escapes():
    assert unquoted(function_name(ODD)) == 'odd\\ "name"'


def test_a_name_inside_a_string_is_no_reference():
    assert "@words" in MODULE.context_of(ODD).definitions
    assert "@table" not in MODULE.context_of(ODD).definitions


def test_initializers_are_followed_only_so_far(monkeypatch):
    assert "@leaf" in MODULE.context_of(USER).definitions
    monkeypatch.setattr(module, "MAX_GLOBALS", 1)
    assert list(MODULE.context_of(USER).definitions) == ["@user", "@table"]
