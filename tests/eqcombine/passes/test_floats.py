"""Folds of float code, and what must stay."""

import random

import pytest

import eqcombine
from eqcombine.egraph.analysis.float_classes import PREDICATES
from eqcombine.frontend.semantics.arrays import Samples
from eqcombine.frontend.semantics.operations import OPERATIONS
from tests.eqcombine.passes.snippets import checked

FLUSHES = '"denormal-fp-math"="preserve-sign,preserve-sign"'


def body(result, code, attributes="", arguments="float %x, float %y, i1 %c", **options):
    lines = "\n".join(code.split("; "))
    text = f"define {result} @f({arguments}) {attributes} {{\n{lines}\nret {result} %r\n}}"
    out = checked(text, **options).text
    return [line.strip() for line in out.split("{\n")[1].split("\n}")[0].splitlines()]


ZERO_OR_INFINITE = (
    "%a = call float @llvm.fabs.f32(float %x); %i = fcmp oeq float %a, 0x7FF0000000000000; "
    "%z = fcmp oeq float %x, 0.0; %r = or i1 %i, %z"
)


def test_tests_of_one_value_become_one_mask():
    assert "@llvm.is.fpclass.f32(float %x, i32 612)" in body("i1", ZERO_OR_INFINITE)[0]


def test_compares_of_two_values_become_one_predicate():
    code = "%a = fcmp olt float %x, %y; %b = fcmp uno float %y, %x; %r = or i1 %a, %b"
    assert body("i1", code)[0] in ("%r = fcmp ult float %x, %y", "%r = fcmp ugt float %y, %x")


def test_nofpclass_decides_a_test():
    arguments = "float nofpclass(nan) %x"
    assert body("i1", "%r = fcmp ord float %x, 0.0", arguments=arguments) == ["ret i1 true"]


def test_what_the_result_may_not_be_need_not_be_computed():
    text = """define nofpclass(inf) float @f(i1 %c, float %x) {
      %r = select i1 %c, float 0x7FF0000000000000, float %x
      ret float %r
    }"""
    assert "ret float %x" in eqcombine.optimize(text).text
    assert "select" in eqcombine.optimize(text.replace("(inf)", "(ninf)")).text


def test_no_compare_is_made_where_subnormals_count_as_zero():
    code = "%r = call i1 @llvm.is.fpclass.f32(float %x, i32 96)"
    assert "fcmp oeq" in body("i1", code)[0]
    assert "is.fpclass" in body("i1", code, FLUSHES)[0]


def test_a_select_is_fabs_only_for_a_user_that_cannot_tell():
    select = (
        "%n = fneg float %x; %t = fcmp olt float %x, 0.0; %s = select i1 %t, float %n, float %x"
    )
    assert "fabs" in body("i1", f"{select}; %r = fcmp olt float %s, %y")[0]
    assert "fabs" not in "".join(body("float", f"{select}; %r = fdiv nsz float %y, %s"))


def test_regrouping_needs_its_flags_and_is_dropped_under_prove():
    code = "%a = fadd {0} float %x, 4.0; %r = fadd {0} float %a, 5.0"
    assert body("float", code.format("fast"))[0] == "%r = fadd fast float %x, 9.000000e+00"
    assert len(body("float", code.format("nsz arcp"))) == 3
    assert len(body("float", code.format("fast"), prove=True)) == 3


@pytest.mark.parametrize(
    "code",
    [
        "%a = fadd {} float %x, %y; %r = fsub fast float %a, %y",
        "%a = fadd {} float %x, 4.0; %r = fadd fast float %a, 5.0",
        "%a = fdiv {} float %x, %y; %r = fmul fast float %a, %y",
    ],
)
def test_regrouping_needs_its_flag_on_every_instruction(code):
    assert len(body("float", code.format("reassoc"))) < 3
    assert len(body("float", code.format(""))) == 3
    assert len(body("float", code.format("nsz contract"))) == 3


def test_regrouping_makes_no_constant_that_overflows():
    huge = "0x47E0000000000000"
    code = f"%a = fmul fast float %x, {huge}; %r = fmul fast float %a, {huge}"
    assert len(body("float", code)) == 3


def test_arithmetic_keeps_the_flags_that_all_it_replaces_had():
    code = "%a = fmul fast float %x, 3.0; %b = fmul {} float %y, 3.0; "
    code += "%r = select i1 %c, float %a, float %b"
    assert "fmul fast" in body("float", code.format("fast"))[1]
    assert "fmul nsz float" in body("float", code.format("nsz"))[1]


def test_frexp_of_a_select_keeps_its_flags():
    code = (
        "%s = select nnan nsz i1 %c, float 12.0, float %x; "
        "%f = call {float, i32} @llvm.frexp.f32.i32(float %s); %r = extractvalue {float, i32} %f, 0"
    )
    assert "select nnan nsz i1 %c, float 7.500000e-01" in body("float", code)[-2]


def minnum(a, b, flags=""):
    return f"call {flags} float @llvm.minnum.f32(float {a}, float {b})"


@pytest.mark.parametrize("effort", ["fast", "normal", "max"])
@pytest.mark.parametrize(
    "code",
    [
        f"%m = {minnum('%x', 1.0)}; %n = fcmp uno float %x, 0.0; "
        "%r = select i1 %n, float 1.0, float %m",
        f"%m = {minnum('%x', 1.0)}; %r = {minnum('%m', 2.0)}",
        f"%m = {minnum('%x', '%y')}; %r = {minnum('%m', '%x')}",
    ],
)
def test_what_stops_a_signalling_nan_stays_unless_there_is_none(code, effort):
    assert len(body("float", code, effort=effort)) > 2
    if effort != "fast":
        quiet = "float nofpclass(snan) %x, float nofpclass(snan) %y"
        assert len(body("float", code, arguments=quiet, effort=effort)) == 2


def test_signs_and_formats_move_past_a_minnum():
    code = f"%a = fneg float %x; %b = fneg float %y; %r = {minnum('%a', '%b')}"
    assert "maxnum" in body("float", code)[0]
    code = (
        "%a = fpext float %x to double; %m = call double @llvm.minnum.f64(double %a, double 1.0); "
        "%r = fptrunc double %m to float"
    )
    assert "minnum.f32" in body("float", code)[0]


def test_a_select_is_a_maxnum_only_if_it_drops_no_signalling_nan():
    code = "%t = fcmp {} ogt float %x, %y; %r = select nnan nsz i1 %t, float %x, float %y"
    assert "maxnum" not in "".join(body("float", code.format("")))
    assert "maxnum" in body("float", code.format("nnan"))[0]


def test_no_minnum_is_made_that_must_order_zeros():
    code = "%t = fcmp nnan ole float %x, 0.0; %r = select {} i1 %t, float %x, float 0.0"
    assert "minnum" not in "".join(body("float", code.format("nnan")))
    assert "@llvm.minnum" in body("float", code.format("nnan nsz"))[0]


@pytest.mark.parametrize("effort", ["normal", "max"])
def test_no_fold_relies_on_the_order_of_zeros(effort):
    code = (
        "%m = call nnan float @llvm.maxnum.f32(float %x, float {}); "
        "%r = call float @llvm.fabs.f32(float %m)"
    )
    assert "fabs" in "".join(body("float", code.format(0.0), effort=effort))
    assert "fabs" not in "".join(body("float", code.format(1.0), effort=effort))


def random_conversion(source):
    """Lines that take two i16 to a half or an i1, by way of halves and floats."""
    casts = [source.choice(("sitofp", "uitofp")) for _ in "ab"]
    lines = []
    for name, cast in zip("ab", casts, strict=True):
        op, mask = source.choice(
            (("and", 31), ("and", 2047), ("or", -64), ("and", -1), ("and", 8190))
        )
        lines += [f"%{name}1 = {op} i16 %{name}, {mask}", f"%{name}2 = {cast} i16 %{name}1 to half"]
    other = source.choice(("%b2", "%b2", "0.0", "-0.0", "2048.0", "-3.0", "0.5", "4100.0"))
    op = source.choice(("fadd", "fsub", "fmul", "fdiv"))
    if source.random() < 0.4:
        return "i1", [*lines, f"%r = fcmp {source.choice(PREDICATES)[1:]} half %a2, {other}"]
    if source.random() < 0.6:
        return "half", [*lines, f"%r = {op} half %a2, {other}"]
    wide = ["%p = fpext half %a2 to float", "%q = fpext half %b2 to float"]
    return "half", [*lines, *wide, f"%w = {op} float %p, %q", "%r = fptrunc float %w to half"]


def test_conversions_fold_and_simulation_refutes_none():
    source, functions = random.Random(0), []
    for number in range(150):
        result, lines = random_conversion(source)
        code = "\n".join(lines)
        functions.append(
            f"define {result} @f{number}(i16 %a, i16 %b) {{\n{code}\nret {result} %r\n}}"
        )
    text = checked("\n".join(functions)).text
    assert "icmp" in text
    assert " = mul " in text


@pytest.mark.parametrize("op", ["fadd", "fsub", "fmul", "fdiv", "frem", "sqrt"])
@pytest.mark.parametrize(("narrow", "wide"), [(16, 32), (16, 64), (32, 64)])
def test_rounding_through_a_wider_format_changes_nothing(op, narrow, wide):
    source, operation = random.Random(0), OPERATIONS[op]
    args = [
        Samples.of([source.getrandbits(narrow) for _ in range(20_000)], narrow)
        for _ in operation.signature[:-2]
    ]
    widened = operation.value(*(arg.convert("fpext", arg.const(0, wide)) for arg in args))
    assert widened.convert("fpext", args[0]).eq(operation.value(*args)).array.all()


def test_a_test_of_the_sign_bit_does_not_become_a_longer_class_test():
    source = """define i1 @f(double nofpclass(nan) %x) {
      %bits = bitcast double %x to i64
      %negative = icmp slt i64 %bits, 0
      ret i1 %negative
    }"""
    assert "fpclass.f64" not in checked(source).text
