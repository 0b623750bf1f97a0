"""Non-splat constants, shuffles, aggregates and freezes."""

import random

import pytest

import eqcombine
from eqcombine.frontend.llvm import normalize
from tests.eqcombine.passes.snippets import checked, operations, optimized

V = "<2 x i8>"
PAIR = "{ i32, ptr }"


@pytest.mark.parametrize(
    ("first", "second", "becomes"),
    [
        ("add V %x, <i8 1, i8 2>", "add V %a, <i8 10, i8 20>", "add V %x, <i8 11, i8 22>"),
        ("add V %x, <i8 1, i8 2>", "add V %a, <i8 -1, i8 5>", "add V %x, <i8 0, i8 7>"),
        ("shl V %x, <i8 1, i8 2>", "lshr V %a, <i8 1, i8 2>", "and V %x, <i8 127, i8 63>"),
        ("shl nuw V %x, <i8 1, i8 2>", "lshr V %a, <i8 1, i8 2>", "ret V %x"),
        ("shl V %x, <i8 1, i8 2>", "lshr V %a, <i8 1, i8 poison>", "%r = and V %x, "),
        ("add V %x, <i8 1, i8 undef>", "add V %a, <i8 2, i8 5>", "add V %x, <i8 3, i8 6>"),
    ],
)
def test_non_splat_constants_fold_lane_by_lane(first, second, becomes):
    text = optimized(f"{V} %x", f"%a = {first}; %r = {second}; ret V %r".replace("V", V))
    assert becomes.replace("V", V) in normalize(text)


def test_lanes_that_need_different_operations_stay():
    body = f"%a = and {V} %x, <i8 5, i8 3>; %r = add {V} %a, <i8 3, i8 0>; ret {V} %r"
    assert operations(optimized(f"{V} %x", body)) == "and add"


def test_a_fast_math_rule_applies_lane_by_lane():
    body = "%a = fmul F V %x, <float 2.0, float 3.0>; %r = fmul F V %a, <float 5.0, float 7.0>"
    body = f"{body}; ret V %r".replace("V", "<2 x float>")
    assert operations(optimized("<2 x float> %x", body.replace("F", "fast"))) == "fmul"
    assert operations(optimized("<2 x float> %x", body.replace("F", "nnan"))) == "fmul fmul"


def test_inserts_of_one_scalar_are_a_broadcast():
    inserts = (f"%v{n + 1} = insertelement <4 x i8> %v{n}, i8 %s, i32 {n}" for n in range(4))
    body = "; ".join([*inserts, "ret <4 x i8> %v4"])
    assert operations(optimized("<4 x i8> %v0, i8 %s", body)) == "insertelement shufflevector"


def test_shuffles_of_two_sources_merge():
    body = f"""%a = shufflevector {V} %x, {V} poison, <2 x i32> <i32 1, i32 0>
        %r = shufflevector {V} %a, {V} %y, <2 x i32> <i32 0, i32 2>; ret {V} %r"""
    text = optimized(f"{V} %x, {V} %y", body)
    assert f"shufflevector {V} %x, {V} %y, <2 x i32> <i32 1, i32 2>" in text


@pytest.mark.parametrize(("layout", "lane"), [("e", 1), ("E", 0)])
def test_the_high_half_of_a_vector_is_the_lane_that_the_byte_order_says(layout, lane):
    text = f"""target datalayout = "{layout}"
        define i8 @f({V} %x) {{ %a = bitcast {V} %x to i16  %b = lshr i16 %a, 8
        %r = trunc i16 %b to i8  ret i8 %r }}"""
    assert f"extractelement {V} %x, i64 {lane}" in checked(text).text


def test_one_lane_of_an_operation_is_computed_as_a_scalar():
    body = f"""%a = insertelement {V} %x, i8 %s, i32 1; %b = add {V} %a, <i8 3, i8 4>
        %r = extractelement {V} %b, i32 1; ret i8 %r"""
    assert "%r = add i8 %s, 4" in optimized(f"{V} %x, i8 %s", body)


@pytest.mark.parametrize(("base", "gone"), [("poison", True), ("undef", False)])
def test_a_member_that_was_undef_never_becomes_poison(base, gone):
    body = (
        f"%a = extractvalue {PAIR} %x, 0; %r = insertvalue {PAIR} {base}, i32 %a, 0; ret {PAIR} %r"
    )
    assert (f"ret {PAIR} %x" in optimized(f"{PAIR} %x", body)) == gone


def test_a_phi_of_built_aggregates_splits_into_its_members():
    body = f"""br i1 %c, label %left, label %right
        left:; %a = insertvalue {PAIR} poison, i32 %x, 0; %b = insertvalue {PAIR} %a, ptr %p, 1
        br label %join
        right:; %d = insertvalue {PAIR} poison, i32 %y, 0; %e = insertvalue {PAIR} %d, ptr %q, 1
        br label %join
        join:; %w = phi {PAIR} [%b, %left], [%e, %right]
        %m = extractvalue {PAIR} %w, 0; %n = extractvalue {PAIR} %w, 1; use ptr %n; ret i32 %m"""
    assert operations(optimized("i1 %c, i32 %x, i32 %y, ptr %p, ptr %q", body)) == "phi phi"


def test_an_aggregate_rebuilt_from_phis_of_its_members_is_one_phi():
    body = f"""br i1 %c, label %left, label %right
        left:; %a = extractvalue {PAIR} %x, 0; %b = extractvalue {PAIR} %x, 1; br label %join
        right:; %d = extractvalue {PAIR} %y, 0; %e = extractvalue {PAIR} %y, 1; br label %join
        join:; %m = phi i32 [%a, %left], [%d, %right]; %n = phi ptr [%b, %left], [%e, %right]
        %h = insertvalue {PAIR} undef, i32 %m, 0; %r = insertvalue {PAIR} %h, ptr %n, 1
        ret {PAIR} %r"""
    assert operations(optimized(f"i1 %c, {PAIR} %x, {PAIR} %y", body)) == "phi"


@pytest.mark.parametrize(
    ("promise", "operand", "left"),
    [
        ("noundef", "add i8 %x, 1", "add"),
        ("noundef", "add nsw i8 %x, 1", "add"),
        ("noundef", "shl i8 1, %x", "shl freeze"),
        ("", "add i8 %x, 1", "add freeze"),
        ("", "freeze i8 %x", "freeze"),
    ],
)
def test_a_freeze_goes_only_where_it_stops_nothing(promise, operand, left):
    text = optimized(f"i8 {promise} %x", f"%a = {operand}; %r = freeze i8 %a; ret i8 %r")
    assert operations(text) == left
    assert "nsw" not in text


@pytest.mark.parametrize(("operand", "asks"), [("7", False), ("%x", True)])
def test_only_a_constant_is_known_to_be_one(operand, asks):
    text = optimized("i8 %x", f"%r = call i1 @llvm.is.constant.i8(i8 {operand}); ret i1 %r")
    assert ("ret i1 true" not in text) == asks


def some_function(source, name):
    wide, lines, vectors = "<4 x i8>", [], ["%x", "%y"]

    def lanes(type_, choices):
        return "<" + ", ".join(f"{type_} {source.choice(choices)}" for _ in range(4)) + ">"

    for number in range(source.randint(2, 5)):
        last, other = vectors[-1], source.choice([*vectors, "poison"])
        non_splat = lanes("i8", [*range(6)] * 3 + ["poison"])
        op = source.choice(["add", "add nsw", "and", "or", "xor", "shl", "shl nuw", "lshr"])
        steps = [
            *[f"{op} {wide} {last}, {non_splat}"] * 3,
            f"shufflevector {wide} {last}, {wide} {other}, <4 x i32> {lanes('i32', range(8))}",
            f"insertelement {wide} {last}, i8 %s, i32 {source.randrange(4)}",
        ]
        vectors.append(f"%v{number}")
        lines.append(f"{vectors[-1]} = {source.choice(steps)}")
    lines.append(f"ret {wide} {vectors[-1]}")
    return f"define {wide} @{name}({wide} %x, {wide} %y, i8 %s) {{\n" + "\n".join(lines) + "\n}\n"


def test_every_change_to_random_vector_code_is_one_that_the_solver_proves():
    text = "".join(some_function(random.Random(seed), f"f{seed}") for seed in range(60))
    usual, proved = (eqcombine.optimize(text, jobs=0, prove=each) for each in (False, True))
    assert usual.totals.failed == usual.totals.refuted == proved.totals.unproved == 0
    assert usual.totals.changed > 10
    assert usual.totals.instructions_after >= proved.totals.instructions_after


def test_a_select_of_lanes_does_not_read_a_splat_of_undef_twice():
    """Its lanes are equal within one read, and would not be in a mix of two."""
    body = """%z = shufflevector <2 x i8> %v, <2 x i8> poison, <2 x i32> zeroinitializer
        %neg = sub <2 x i8> zeroinitializer, %n
        %s = select <2 x i1> %c, <2 x i8> zeroinitializer, <2 x i8> %neg
        %r = add <2 x i8> %s, %z; ret <2 x i8> %r"""
    assert optimized("<2 x i1> %c, <2 x i8> %n, <2 x i8> %v", body).count("%z") == 2
