import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eqcombine.frontend.attributes import promises
from eqcombine.frontend.module import Module
from eqcombine.frontend.values import POISON, UNDEF, constant
from eqcombine.frontend.writer import spell
from tests.ir import (
    only_function,
)

PARAMETERS = "i32 %x, float %f, ptr %p, <2 x i8> %v"


def read(line, attributes="", before=""):
    """The first instruction, and the context."""
    text = f"{before}\ndefine void @f({PARAMETERS}) {attributes} {{\n{line}\nret void\n}}"
    function = only_function(text)
    return function.instructions()[0], function.context


@pytest.mark.parametrize(
    ("line", "op", "flags"),
    [
        ("add nuw nsw i32 %x, 1", "add", {"nuw", "nsw"}),
        ("icmp samesign ult <2 x i8> %v, splat (i8 3)", "ult", {"samesign"}),
        ("fcmp nnan ult float %f, 1.0", "fult", {"nnan"}),
        ("getelementptr inbounds i8, ptr %p, i32 %x", "gep", {"inbounds", "nusw"}),
        ("call i32 @llvm.smax.i32(i32 %x, i32 noundef 1)", "smax", set()),
        ("call i32 @llvm.smax.i32(i32 range(i32 0, 5) %x, i32 1)", "opaque", set()),
        ("inttoptr i32 %x to ptr", "opaque", set()),
        ("zext i32 %x to i4096", "opaque", set()),
        ("getelementptr <vscale x 1 x i8>, ptr %p, i32 %x", "opaque", set()),
    ],
)
def test_a_pure_instruction_is_an_operation_of_the_table_or_opaque(line, op, flags):
    instruction, _ = read(f"%r = {line}")
    assert (instruction.op, instruction.flags, instruction.pure) == (op, flags, True)


@pytest.mark.parametrize(
    "line",
    [
        "%r = load i32, ptr %p",
        "%r = alloca i32",
        "call void @llvm.assume(i1 true)",
        '%r = call i32 @llvm.smax.i32(i32 %x, i32 1) [ "anything"() ]',
    ],
)
def test_what_may_have_an_effect_is_not_pure(line):
    assert not read(line)[0].pure


@pytest.mark.parametrize("mode", ["strictfp", '"denormal-fp-math"="preserve-sign,preserve-sign"'])
def test_float_arithmetic_is_opaque_in_another_float_mode(mode):
    assert read("%r = fadd float %f, %f", mode)[0].op == "opaque"


def test_a_gep_counts_bytes():
    gep, _ = read("%r = getelementptr { i8, [3 x i16] }, ptr %p, i32 %x, i32 1, i32 %x")
    assert gep.imm == (8, 1, 2)
    assert gep.args[2].splat == 2


def test_a_call_lists_its_arguments_then_its_bundles_then_an_indirect_callee():
    call, _ = read('call void %p(ptr byval([1 x { i8 }]) @f, i8 1) [ "a"(i32 %x) ]')
    assert [spell(arg) for arg in call.args] == ["@f", "1", "%x", "%p"]


def test_a_call_with_a_metadata_argument_knows_its_callee():
    call, _ = read("%r = call i1 @llvm.public.type.test(ptr %p, metadata !{})")
    assert call.callee == "@llvm.public.type.test"
    assert call.spans[1] is None


@pytest.mark.parametrize(
    ("typed", "cells"),
    [
        ("i24 -1", (0xFFFFFF,)),
        ("<3 x i8> <i8 1, i8 poison, i8 undef>", (1, POISON, UNDEF)),
        ("{ i1, <2 x half> } { i1 true, <2 x half> splat (half 1.0) }", (1, 0x3C00, 0x3C00)),
        ("float 0x7FF4000000000000", (0x7FA00000,)),
        ("double -0.0", (1 << 63,)),
    ],
)
def test_a_constant_is_its_bits(typed, cells):
    assert read(f"store {typed}, ptr %p")[0].args[0].imm == cells


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["half", "float", "double", "i7", "<2 x float>", "<{ i8, half }>"]), st.data()
)
def test_llvm_reads_a_constant_that_we_spell_as_the_same_bits(text, data):
    context = Module("").context
    type_ = context.type(text)
    infinity = int.from_bytes(struct.pack(">f", float("inf")))
    cells = tuple(
        data.draw(st.integers(-2, cell.mask) | st.just(infinity + 1 & cell.mask))
        for cell in type_.cells
    )
    value = constant(type_, cells)
    assert read(f"store {text} {spell(value)}, ptr %p")[0].args[0] is value


def test_promises_come_from_metadata_the_call_and_the_callee():
    found = promises(*read("%r = load i8, ptr %p, !range !{i8 -1, i8 3}, !noundef !{}"))
    assert (found.ranges, found.noundef) == (((-1, 3),), True)
    callee = "declare nonnull ptr @g(ptr noundef)"
    lines = "%r = call align 16 ptr @g(ptr noundef %p)\nstore i8 0, ptr %r"
    found = promises(*read(lines, before=callee))
    assert (found.nonnull, found.alignment, found.noundef) == (True, 16, False)
