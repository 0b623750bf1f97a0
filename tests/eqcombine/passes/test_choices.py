"""Operations move into selects and phis, or out of them, whichever way is cheaper."""

import pytest

from tests.eqcombine.passes.snippets import operations, optimized

OPERATIONS = [
    # the operation on `{}`, its operand's type and two constants of it, and its result's type
    ("xor i32 {}, K32", "i32", 3, 12, "i32"),
    ("sub i32 K32, {}", "i32", 3, 12, "i32"),
    ("lshr i32 K32, {}", "i32", 1, 2, "i32"),
    ("zext i8 {} to i32", "i8", 3, 12, "i32"),
    ("sitofp i32 {} to float", "i32", 3, 12, "float"),
    ("icmp ult i32 {}, K32", "i32", 3, 99, "i1"),
    ("fcmp olt float {}, KF", "float", 1.0, 99.0, "i1"),
    ("fmul float {}, KF", "float", 1.0, 99.0, "float"),
    ("call i32 @llvm.ctpop.i32(i32 {})", "i32", 3, 7, "i32"),
    ("call i32 @llvm.smax.i32(i32 {}, i32 K32)", "i32", 3, 99, "i32"),
    ("call i32 @llvm.fshl.i32(i32 {}, i32 K32, i32 5)", "i32", 3, 12, "i32"),
    ("call i32 @llvm.fshr.i32(i32 K32, i32 77, i32 {})", "i32", 3, 12, "i32"),
    ("call float @llvm.fma.f32(float KF, float 3.0, float {})", "float", 1.0, 99.0, "float"),
]
each_operation = pytest.mark.parametrize(("op", "type_", "a", "b", "to"), OPERATIONS)


def on(op, operand, constant):
    others = ("40", "8.0") if constant else ("%k", "%l")
    return op.format(operand).replace("K32", others[0]).replace("KF", others[1])


def name_of(op):
    return operations(f"= {op}")


def diamond(left, right, join):
    return (
        f"br i1 %c, label %left, label %right; left:; {left}; br label %join; "
        f"right:; {right}; br label %join; join:; {join}"
    )


@each_operation
def test_an_operation_folds_into_constant_arms(op, type_, a, b, to):
    body = f"%s = select i1 %c, {type_} {a}, {type_} {b}; %r = {on(op, '%s', True)}; ret {to} %r"
    assert operations(optimized("i1 %c", body)) == ("" if to == "i1" else "select")


@each_operation
def test_an_operation_folds_into_constant_edges(op, type_, a, b, to):
    join = f"%p = phi {type_} [{a}, %left], [{b}, %right]; %r = {on(op, '%p', True)}; ret {to} %r"
    text = optimized("i1 %c", diamond("", "", join), keep_blocks=True)
    assert operations(text) == ("" if to == "i1" else "phi")


@each_operation
def test_an_operation_in_both_arms_moves_out(op, type_, a, b, to):
    body = f"%a = {on(op, '%x', False)}; %b = {on(op, '%y', False)}; "
    body += f"%r = select i1 %c, {to} %a, {to} %b; ret {to} %r"
    text = optimized(f"i1 %c, {type_} %x, {type_} %y, i32 %k, float %l", body)
    assert operations(text) == f"select {name_of(op)}"


@each_operation
def test_an_operation_on_both_edges_moves_below_the_phi(op, type_, a, b, to):
    join = f"%r = phi {to} [%a, %left], [%b, %right]; ret {to} %r"
    body = diamond(f"%a = {on(op, '%x', False)}", f"%b = {on(op, '%y', False)}", join)
    text = optimized(f"i1 %c, {type_} %x, {type_} %y, i32 %k, float %l", body, keep_blocks=True)
    assert operations(text) == f"phi {name_of(op)}"


@each_operation
def test_an_operation_moves_into_arms_where_it_exists_anyway(op, type_, a, b, to):
    body = f"%a = {on(op, '%x', True)}; use {to} %a; %s = select i1 %c, {type_} %x, {type_} {a}; "
    body += f"%r = {on(op, '%s', True)}; ret {to} %r"
    text = optimized(f"i1 %c, {type_} noundef %x", body)
    assert len(operations(text).split()) == 2


@pytest.mark.parametrize(
    "second",
    ["select i1 %c, i32 5, i32 %y", "select i1 %not, i32 %y, i32 5"],
    ids=["same", "negated"],
)
def test_two_selects_on_one_condition_become_one(second):
    body = f"%not = xor i1 %c, true; %a = select i1 %c, i32 2, i32 %x; %b = {second}; "
    text = optimized("i1 %c, i32 %x, i32 %y", body + "%r = mul i32 %a, %b; ret i32 %r")
    assert operations(text) == "mul select"
    assert "select i1 %c, i32 10," in text


def test_a_phi_goes_if_all_its_users_absorb_it():
    join = "%p = phi i32 [3, %left], [%x, %right]; %a = add i32 %p, 1; %b = xor i32 %p, 8; "
    right = "%u = add i32 %x, 1; %v = xor i32 %x, 8; use i32 %u; use i32 %v"
    text = optimized("i1 %c, i32 noundef %x", diamond("", right, join + "use i32 %a; ret i32 %b"))
    assert operations(text) == "add xor phi phi"


def test_complements_go_if_all_their_users_can_do_without():
    body = """%a = xor i8 %x, -1; %b = xor i8 %y, -1; %m = call i8 @llvm.smin.i8(i8 %a, i8 %b)
        %s = sub i8 %a, %m; %t = sub i8 %b, %m; use i8 %s; use i8 %t; ret i8 %m"""
    assert operations(optimized("i8 %x, i8 %y", body)) == "smax xor sub sub"


@pytest.mark.parametrize(("second", "left"), [(2, ""), (3, "phi")])
def test_a_phi_that_repeats_the_cases_of_a_switch_is_its_subject(second, left):
    body = f"""switch i8 %x, label %other [i8 1, label %one  i8 2, label %two]
        one:; br label %join; two:; br label %join; other:; unreachable
        join:; %p = phi i8 [1, %one], [{second}, %two]; ret i8 %p"""
    assert operations(optimized("i8 %x", body, keep_blocks=True)) == left


def test_a_divisor_never_takes_the_arm_that_is_zero():
    body = "%s = select i1 %c, i32 0, i32 %y; %r = sdiv i32 %x, %s; ret i32 %r"
    assert "%r = sdiv i32 %x, %y" in optimized("i1 %c, i32 %x, i32 %y", body)


def loop(start, step, result):
    return f"""entry:; br label %loop; loop:; %p = phi i32 [{start}, %entry], [%n, %loop]
        %c = load volatile i1, ptr %q; %n = {step}; br i1 %c, label %loop, label %exit
        exit:; %r = {result}; ret i32 %r"""


@pytest.mark.parametrize(("start", "left"), [(0, "load"), (1, "phi load mul")])
def test_a_product_that_starts_at_zero_stays_there(start, left):
    text = optimized("ptr %q, i32 %k", loop(start, "mul i32 %p, %k", "or i32 %n, 0"))
    assert operations(text) == left


@pytest.mark.parametrize(("start", "masks"), [("0", False), ("%k", True)])
def test_bits_that_no_trip_sets_stay_clear(start, masks):
    body = loop(start, "select i1 %c, i32 %p, i32 1", "and i32 %p, 1")
    assert (" and " in optimized("ptr %q, i32 %k", body)) == masks


def test_a_logical_and_is_not_turned_inside_out_for_a_tidier_compare():
    body = "%c = icmp uge i32 %x, %y; %r = select i1 %c, i1 %d, i1 false; ret i1 %r"
    for effort in ("normal", "max"):
        assert "i1 %d, i1 false" in optimized("i32 %x, i32 %y, i1 %d", body, effort=effort)


def test_a_new_select_reuses_a_condition_that_exists_only_negated():
    body = """%c = icmp sgt i32 %x, 7; use i1 %c; %b = add i32 %y, 6
        %s = select i1 %c, i32 5, i32 %b; %r = add i32 %s, -6; ret i32 %r"""
    assert "%r = select i1 %c, i32 -1, i32 %y" in optimized("i32 %x, i32 %y", body)


@pytest.mark.parametrize(("is_poison", "selects"), [("true", 0), ("false", 1)])
def test_an_arm_that_is_poison_whenever_it_is_chosen_goes(is_poison, selects):
    body = f"""%n = and i32 %x, %y; %z = call i32 @llvm.ctlz(i32 %n, i1 {is_poison})
        %c = icmp eq i32 %x, 0; %r = select i1 %c, i32 %z, i32 %y; ret i32 %r"""
    assert optimized("i32 %x, i32 %y", body).count("select") == selects


def test_an_extended_negation_does_not_become_a_select():
    body = "%n = xor i1 %c, true; %r = zext i1 %n to i32; ret i32 %r"
    assert "select" not in optimized("i1 %c", body)
