"""The cost model follows the module's triple and the function's features."""

import pytest

from eqcombine.extract.cost import costs_for
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.module import Module
from eqcombine.frontend.reader import read_function

X86, ARM64, THUMB = "x86_64-linux-gnu", "aarch64-linux-gnu", "thumbv7em-none-eabi"
RV32, RV64, WASM = "riscv32-unknown-elf", "riscv64-linux-gnu", "wasm32-wasip1"


def size(body, triple, features=""):
    text = f"""target triple = "{triple}"
        define void @f(i32 %a, i32 %b, i64 %w, i1 %c, ptr %p) "target-features"="{features}" {{
        {body.replace(";", "")} ret void }}"""
    module = Module(normalize(text))
    function = read_function(module.functions[0], module.context)
    return sum(map(costs_for(function, "size").cost, function.instructions()))


@pytest.mark.parametrize("triple", [X86, ARM64, THUMB, RV32, RV64, WASM])
def test_a_wide_constant_costs_more_than_an_immediate(triple):
    wide = "i32 %a, 305419896" if triple in (THUMB, RV32) else "i64 %w, 81985529216486895"
    assert size(f"%r = add {wide}", triple) > size(f"%r = add {wide[:8]}1", triple)


@pytest.mark.parametrize(("triple", "folds"), [(ARM64, True), (THUMB, True), (RV32, False)])
def test_a_shifted_operand_folds_into_its_user(triple, folds):
    fused, apart = (f"%s = lshr i32 %b, 5; %r = xor i32 %a, {each}" for each in ("%s", "%b"))
    assert (size(fused, triple) < size(apart, triple)) == folds


@pytest.mark.parametrize(("triple", "is_free"), [(X86, True), (THUMB, True), (RV32, False)])
def test_arithmetic_sets_the_flags_for_a_test_of_its_result(triple, is_free):
    code = "%d = sub i32 %a, %b; store i32 %d, ptr %p; %z = icmp eq i32 {}, 0"
    assert (size(code.format("%d"), triple) < size(code.format("%a"), triple)) == is_free


def test_features_choose_among_the_instructions_of_one_target():
    count, scaled = "%r = call i32 @llvm.ctpop(i32 %a)", "%r = getelementptr i32, ptr %p, i64 %w"
    assert size(count, RV64, "+m,+zbb") < size(count, RV64, "+m,-zbb")
    assert size(scaled, RV64, "+m,+zba") < size(scaled, RV64, "+m")


def test_a_select_is_dear_without_a_conditional_move():
    select = "%r = select i1 %c, i32 %a, i32 %b"
    assert size(select, RV32) > size(select, ARM64)


def test_a_value_wider_than_a_register_costs_more():
    assert size("%r = add i64 %w, %w", RV32) > size("%r = add i64 %w, %w", RV64)


@pytest.mark.parametrize("triple", ["", "powerpc-linux-gnu"])
def test_any_other_target_is_priced_as_x86(triple):
    body = "%s = shl i32 %b, 2; %t = add i32 %a, %s; %r = udiv i32 %t, 10"
    assert size(body, triple) == size(body, X86)
