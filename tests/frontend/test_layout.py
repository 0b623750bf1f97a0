import random

import pytest
from llvmlite import binding

import eqcombine
from eqcombine.frontend.layout import Layout, UnsizedError
from eqcombine.frontend.llvm import parse
from eqcombine.frontend.module import Module
from tests.ir import (
    module_of,
)

LAYOUTS = {
    "default": "",
    "x86-64": "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
    "i386": "e-m:e-p:32:32-i128:128-f64:32:64-f80:32-n8:16:32-S128",
    "arm": "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64",
    "avr": "e-P1-p:16:8-i8:8-i16:8-i32:8-i64:8-f32:8-f64:8-n8-a:8",
    "systemz": "E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64",
    "amdgpu": "e-p:64:64-p1:32:32-p7:160:256:256:32-i64:64-v16:16-v24:32-v96:128-A5-G1-ni:7",
    "aligned structs": "e-a:64-i24:64-pu1:32:16",
    "named address spaces": "e-p(flat):32:32-pue1(global):16:8-p9(a b):128:64:64:32",
    "leading zeros and old entries": "p00:032:32:32:32-s0:64:64-a0:0:64-Fn8-m:o-i064:64",
}
SCALARS = [
    "i1", "i8", "i16", "i24", "i32", "i64", "i65", "i128", "i1000", "half", "bfloat", "float",
    "double", "x86_fp80", "fp128", "ptr", "ptr addrspace(1)", "ptr addrspace(9)",
]  # fmt: skip


def random_type(chance, named, depth=0):
    form = chance.randrange(6 if depth < 3 else 3)
    if form < 2:
        return chance.choice(SCALARS + named)
    if form == 2:
        return f"<{chance.randint(1, 5)} x {chance.choice(SCALARS)}>"
    if form == 3:
        return f"[{chance.randrange(4)} x {random_type(chance, named, depth + 1)}]"
    return random_struct(chance, named, depth)


def random_struct(chance, named, depth=0):
    fields = [random_type(chance, named, depth + 1) for _ in range(chance.randrange(4))]
    body = f"{{ {', '.join(fields)} }}" if fields else "{}"
    return chance.choice([body, body, f"<{body}>"])


@pytest.mark.parametrize("name", LAYOUTS)
def test_sizes_alignments_and_offsets_are_llvms(name):
    chance, named, lines = random.Random(name), [], [f'target datalayout = "{LAYOUTS[name]}"']
    for number in range(8):
        lines.append(f"%t{number} = type {random_struct(chance, named)}")
        named.append(f"%t{number}")
    texts = [random_type(chance, named) for _ in range(200)] + named
    lines += [f"@g{number} = external global {text}" for number, text in enumerate(texts)]
    context = module_of("\n".join(lines)).context
    ours, theirs = context.layout, binding.create_target_data(LAYOUTS[name])
    with parse("\n".join(lines)) as module:
        for text, variable in zip(texts, module.global_variables, strict=True):
            type_, their_type = context.type(text), variable.global_value_type
            assert type_.text == text
            assert ours.size(type_) == theirs.get_abi_size(their_type), text
            assert ours.alignment(type_) == theirs.get_abi_alignment(their_type), text
            for field in range(len(type_.fields) if text[0] != "[" else 0):
                assert ours.offset(type_, field) == theirs.get_element_offset(their_type, field)


@pytest.mark.parametrize(
    "text", ["<vscale x 4 x i32>", "{ i8, <vscale x 1 x i8> }", 'target("a")', "token"]
)
def test_some_types_have_no_fixed_size(text):
    context = Module("").context
    with pytest.raises(UnsizedError):
        context.layout.size(context.type(text))


def test_a_name_or_a_spelled_index_width_leaves_pointers_plain():
    assert Layout("p0(flat):32:32:32:032").plain_pointers
    assert not Layout("p(flat):64:64:64:32").plain_pointers


def test_the_last_byte_order_holds_and_native_widths_add_up():
    layout = Layout("E-n8-ni:1-e-n16:32")
    assert (layout.byte_order, layout.legal_widths) == ("little", {8, 16, 32})


def test_a_module_with_only_a_triple_has_the_layout_of_that_target():
    context = module_of('target triple = "x86_64-unknown-linux-gnu"').context
    assert context.layout.offset(context.type("{ i8, i64 }"), 1) == 8


def test_a_triple_that_llvm_does_not_know_leaves_the_default_layout():
    assert module_of('target triple = "imaginary"').context.datalayout == ""


def test_a_module_with_named_address_spaces_is_optimized():
    result = eqcombine.optimize("""target datalayout = "e-p2(global):32:8-p8(stack):8:8"
        define i32 @f(ptr addrspace("global") %p) {
          %v = load i32, ptr addrspace("global") %p
          %r = add i32 %v, 0
          ret i32 %r
        }""")
    assert "ret i32 %v" in result.text
