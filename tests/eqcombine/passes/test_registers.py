"""Work stays out of the float and vector registers of a function that must avoid them."""

import pytest

from tests.eqcombine.passes.snippets import checked, operations

BITS = "%x = load float, ptr %p; %b = bitcast float %x to i32; "
IS_ZERO = BITS + "%a = and i32 %b, 2147483647; %r = icmp eq i32 %a, 0"
TEMPTING = [
    ("i1", IS_ZERO, "fcmp"),
    ("float", BITS + "%a = xor i32 %b, -2147483648; %r = bitcast i32 %a to float", "fneg"),
    (
        "i32",
        "%v = load <2 x i32>, ptr %p; %b = bitcast <2 x i32> %v to i64; "
        "%h = lshr i64 %b, 32; %r = trunc i64 %h to i32",
        "extractelement",
    ),
]


def operations_under(attributes, result, code, **options):
    lines = code.replace("; ", "\n")
    text = f"define {result} @f(ptr %p) {attributes} {{\n{lines}\nret {result} %r\n}}"
    return operations(checked(text, **options).text).split()


@pytest.mark.parametrize(("result", "code", "made"), TEMPTING)
def test_the_fold_is_made_where_nothing_forbids_it(result, code, made):
    assert made in operations_under('"target-features"="+sse2,-fma"', result, code)


@pytest.mark.parametrize(("result", "code", "made"), TEMPTING)
@pytest.mark.parametrize(
    "options", [{"effort": "fast"}, {}, {"effort": "max"}, {"engine": "worklist"}, {"goal": "size"}]
)
def test_noimplicitfloat_keeps_integer_code(result, code, made, options):
    assert made not in operations_under("noimplicitfloat", result, code, **options)


@pytest.mark.parametrize(
    "attributes",
    [
        '"use-soft-float"="true"',
        '"target-features"="+cx8,+soft-float"',
        '"target-features"="-sse,-x87"',
        '"target-features"="+v8a,-fp-armv8"',
        '"target-features"="+m,-d,-f"',
    ],
)
def test_no_float_code_is_made_for_a_target_without_a_float_unit(attributes):
    assert "fcmp" not in operations_under(attributes, "i1", IS_ZERO)


def test_float_code_that_is_there_still_folds():
    code = "%x = load float, ptr %p; %n = fneg float %x; %r = fsub float 1.0, %n"
    assert operations_under("noimplicitfloat", "float", code) == ["load", "fadd"]


def test_a_float_operation_on_one_value_does_not_excuse_another():
    code = (
        "%y = load volatile float, ptr %p; %n = fcmp uno float %y, 0.0; "
        + BITS
        + "%a = and i32 %b, 2147483647; "
        "%t = icmp ugt i32 %a, 2139095040; %r = or i1 %n, %t"
    )
    assert "icmp" not in operations_under("", "i1", code)
    assert "icmp" in operations_under("noimplicitfloat", "i1", code)
