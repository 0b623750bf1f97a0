from pathlib import Path

from eqcombine.frontend import builder, ops
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.reader import read_function
from eqcombine.frontend.types import I32
from eqcombine.frontend.values import Term, splat
from eqcombine.frontend.writer import write_function
from tests.ir import (
    module_of,
)

CHAIN = """define i32 @f(i32 %eq) {
  %1 = mul nuw nsw i32 %eq, 3, !note !{}
  %2 = call range(i32 0, 33) i32 @llvm.ctlz.i32(i32 %1, i1 true)
  %3 = add i32 %2, %1
  ret i32 %3
}"""


def edited(text, edit):
    """The lines of the function after the edit, which LLVM must accept."""
    module = module_of(text)
    function = read_function(module.functions[0], module.context)
    edit(function.locals)
    written = write_function(function)
    normalize(module.text([written]))
    return [line.strip() for line in written.splitlines()[1:-1]]


def test_a_replaced_value_takes_with_it_what_only_it_used():
    lines = edited(CHAIN, lambda named: named["%3"].replace(named["%1"]))
    assert lines == ["%1 = mul nuw nsw i32 %eq, 3, !note !0", "ret i32 %1"]


def test_an_edited_instruction_keeps_its_other_flags_and_its_metadata():
    def edit(named):
        named["%1"].drop_flags(frozenset({"nuw"}))
        named["%1"].set_operand(1, splat(I32, -5))
        named["%2"].drop_flags(named["%2"].flags)

    assert edited(CHAIN, edit)[:2] == [
        "%1 = mul nsw i32 %eq, -5, !note !0",
        "%2 = call i32 @llvm.ctlz.i32(i32 %1, i1 false)",
    ]


def test_new_instructions_stay_in_order_and_get_unused_names():
    def edit(named):
        last, value = named["%3"], named["%1"]
        for _ in range(80):  # More than a float's bits can halve a gap.
            value = builder.insert(Term(ops.SMAX, I32, [value, named["%2"]]), last)
        last.replace(value)

    lines = edited(CHAIN, edit)
    assert lines[2] == "%eq1 = call i32 @llvm.smax.i32(i32 %1, i32 %2)"
    assert lines[-1] == "ret i32 %eq80"


def test_a_debug_record_follows_a_replacement_or_else_names_poison():
    def edit(named):
        named["%x"].replace(named["%a"])
        named["%unused"].erase()

    lines = edited((Path(__file__).parent / "odd/debug.ll").read_text(), edit)
    assert [line.partition(", !")[0] for line in lines if line.startswith("#dbg_value")] == [
        "#dbg_value(i32 %a",
        "#dbg_value(!DIArgList(i32 %a, i32 %a)",
        "#dbg_value(ptr getelementptr (%x, ptr @g, i64 1)",
        "#dbg_value(i32 poison",
    ]
