"""Edits of blocks and edges give IR that LLVM accepts and that computes the same."""

import random
from ctypes import CFUNCTYPE, c_uint32
from pathlib import Path

import pytest

from eqcombine.frontend import builder, cfg, ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.attributes import branch_weights
from eqcombine.frontend.cloning import FunctionCopy, can_clone, clone_before, clone_block
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.metadata import Weights
from eqcombine.frontend.reader import read_function
from eqcombine.frontend.types import I32, pointer
from eqcombine.frontend.values import splat
from eqcombine.frontend.writer import write_function
from tests.ir import compiled, module_of, only_function, weights

LOOPS = """define i32 @f(i32 %0) {
  %2 = alloca i32
  store i32 1, ptr %2
  br label %3
3:
  %4 = phi i32 [ 0, %1 ], [ %20, %18 ]
  %5 = phi i32 [ %0, %1 ], [ %6, %18 ]
  %6 = phi i32 [ 7, %1 ], [ %19, %18 ]
  %7 = and i32 %5, 3
  switch i32 %7, label %8 [ i32 0, label %18  i32 1, label %11  i32 2, label %18 ]
8:
  %9 = load i32, ptr %2
  %10 = add i32 %9, %5
  store i32 %10, ptr %2
  br label %18
11:
  %12 = phi i32 [ %5, %3 ], [ %13, %11 ]
  %13 = phi i32 [ %6, %3 ], [ %15, %11 ]
  %14 = phi i32 [ 0, %3 ], [ %16, %11 ]
  %15 = mul i32 %12, 5
  %16 = add i32 %14, 1
  %17 = icmp ult i32 %16, 3
  br i1 %17, label %11, label %18
18:
  %19 = phi i32 [ %5, %3 ], [ %5, %3 ], [ %10, %8 ], [ %15, %11 ]
  %20 = add i32 %4, 1
  %21 = icmp eq i32 %20, 6
  br i1 %21, label %22, label %3
22:
  %23 = load i32, ptr %2
  %24 = xor i32 %23, %19
  %25 = add i32 %24, %5
  ret i32 %25
}"""

DIAMOND = f"""define i32 @f(i32 %x) {{
entry:
  %c = icmp slt i32 %x, 0
  br i1 %c, label %then, label %join {weights(1, 9)}
then:
  %y = mul i32 %x, %x
  br label %join
join:
  %r = phi i32 [ %y, %then ], [ %x, %entry ]
  ret i32 %r
}}"""


def results(text):
    with compiled(text, CFUNCTYPE(c_uint32, c_uint32)) as lookup:
        return [lookup("f")(x * 0x9E3779B1 % 2**32) for x in range(40)]


def edit_at_random(function, chance):
    block = chance.choice(function.blocks)
    source = chance.choice(block.predecessors or [None])
    match chance.randrange(7):
        case 0:
            cfg.split_block(function, chance.choice([i for i in block if i.op != ops.PHI]))
        case 1 if source:
            cfg.split_edge(function, source, block)
        case 2 if cfg.can_merge(function, block):
            cfg.merge_into_predecessor(function, block)
        case 3 if block.terminator.op == ops.BR and block.terminator.args:
            cfg.invert_branch(function, block)
        case 4 if source and all(can_clone(function, each) for each in block):
            clone_block(function, block, source)
            cfg.remove_blocks(function, cfg.unreachable_blocks(function))
        case 5:
            entry, *others = function.blocks
            cfg.reorder_blocks(function, [entry, *chance.sample(others, len(others))])
        case 6:
            flow, moved = Flow(function), chance.choice(list(block))
            anchor = flow.idom.get(block, block).terminator
            movable = moved.pure and moved.op != ops.PHI and anchor.block is not block
            if movable and all(flow.available(arg, anchor) for arg in moved.args):
                moved.move_before(anchor)


@pytest.mark.parametrize("seed", range(25))
def test_any_series_of_edits_keeps_the_results(seed):
    chance, function = random.Random(seed), only_function(LOOPS)
    for _ in range(30):
        edit_at_random(function, chance)
    assert results(write_function(function)) == results(LOOPS)


def test_a_copy_is_written_as_the_original_and_edited_on_its_own():
    chance, function = random.Random(0), only_function(LOOPS)
    for _ in range(20):
        edit_at_random(function, chance)
    copy, edited = FunctionCopy(function).function, FunctionCopy(function).function
    for _ in range(20):
        edit_at_random(edited, chance)
    assert write_function(function) == write_function(copy) != write_function(edited)
    assert results(write_function(edited)) == results(LOOPS)


def test_an_inverted_branch_takes_its_weights_along():
    module = module_of(DIAMOND)
    function = read_function(module.functions[0], module.context)
    entry, then, join = function.blocks
    cfg.invert_branch(function, entry)
    assert entry.successors == [join, then]
    assert entry.terminator.args[0].op == ops.SGE
    assert branch_weights(entry.terminator, function.context) == Weights((9, 1))


def test_weights_are_scaled_to_32_bits_and_only_zero_becomes_zero():
    assert Weights((2**40, 1, 0)).node().endswith("i32 4294967295, i32 1, i32 0}")


def test_a_folded_branch_loses_its_condition_and_its_dead_arm():
    function = only_function(DIAMOND)
    flow, (entry, then, join) = Flow(function), function.blocks
    assert flow.frequency[then] < flow.frequency[join]
    cfg.set_jump(entry, join)
    assert cfg.unreachable_blocks(function) == [then]
    cfg.remove_blocks(function, [then])
    cfg.merge_into_predecessor(function, join)
    flow.rebuild()
    assert list(flow.frequency) == [entry]
    assert write_function(function).splitlines()[1:-1] == ["entry:", "  ret i32 %x"]


def test_a_new_switch_gives_a_phi_one_input_for_each_edge():
    function = only_function(DIAMOND)
    (entry, then, join), (x,) = function.blocks, function.arguments
    other = cfg.new_block(function, then)
    cfg.set_jump(other, join, {function.locals["%r"]: splat(I32, 7)})
    cases = {splat(I32, 0): join, splat(I32, 1): other, splat(I32, 2): join}
    cfg.set_switch(entry, x, then, cases, Weights((1, 2, 3, 4)))
    with compiled(write_function(function), CFUNCTYPE(c_uint32, c_uint32)) as lookup:
        assert [lookup("f")(x) for x in range(4)] == [0, 7, 2, 9]


def test_new_accesses_and_calls_are_written_from_their_fields():
    function = only_function("define i32 @f(i32 %x) {\n ret i32 %x\n}")
    (block,), (x,) = function.blocks, function.arguments
    last = block.terminator
    slot = builder.alloca(I32, pointer(64), 8, last)
    builder.store(x, slot, 4, last)
    loaded = clone_before(function, builder.load(I32, slot, 2, last), last)
    cfg.set_return(block, builder.call("@llvm.bswap.i32", I32, [loaded], last))
    assert write_function(function).splitlines()[1:-1] == [
        "  %eq = alloca i32, align 8",
        "  store i32 %x, ptr %eq, align 4",
        "  %eq1 = load i32, ptr %eq, align 2",
        "  %eq2 = load i32, ptr %eq, align 2",
        "  %eq3 = call i32 @llvm.bswap.i32(i32 %eq2)",
        "  ret i32 %eq3",
    ]


def test_a_block_whose_address_is_taken_stays():
    function = only_function("""@table = global ptr blockaddress(@f, %1)
    define void @f() {
      ret void
    1:
      ret void
    }""")
    assert cfg.unreachable_blocks(function) == []
    assert not cfg.may_restructure(function)


def test_debug_records_stay_behind_and_follow_a_copy():
    module = module_of((Path(__file__).parent / "odd/debug.ll").read_text())
    function = read_function(module.functions[0], module.context)
    records = [line for line in write_function(function).splitlines() if "#dbg_value" in line]
    entry = function.blocks[0]
    body = cfg.split_block(function, next(each for each in entry if each.op != ops.ALLOCA))
    clone = clone_block(function, body, entry)
    copied = "\n".join(record for each in clone for record in each.records)
    assert copied.count("#dbg_value") == len(records)
    assert "i32 %x" in "".join(records) and "i32 %x" not in copied
    moved = next(each for each in clone if each.records and each.pure)
    moved.move_before(entry.terminator)
    assert "\n".join(record for each in clone for record in each.records) == copied
    normalize(module.text([write_function(function)]))
