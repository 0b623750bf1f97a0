"""Random programs whose pointers really do overlap compute the same without their spare loads."""

import pytest

from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory import Memory, unobservable
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.module import Module
from eqcombine.frontend.reader import read_function
from eqcombine.frontend.values import Term
from eqcombine.frontend.writer import write_function
from tests.memory_programs import PRELUDE, Program, results


def without_spare_loads(text, context, edit_as_we_go):
    function = read_function(text, context)
    flow = Flow(function)
    memory = Memory(function, flow)
    loads = [each for block in flow.preorder() for each in block if each.op == "load"]
    if not edit_as_we_go:
        for load in reversed(loads):
            memory.equal_value(load)
    for load in loads:
        value = memory.equal_value(load)
        if isinstance(value, Term):
            cast = Instruction("", "", load.block)
            cast.op, cast.type, cast.pure, cast.edited = value.op, value.type, True, True
            cast.attach(list(value.args))
            load.block.insert(cast, load)
            value = cast
        if value:
            load.replace(value)
    for group in unobservable(function, flow):
        for instruction in group:
            instruction.erase()
    return write_function(function)


@pytest.mark.parametrize("edit_as_we_go", [True, False])
def test_random_programs_compute_the_same(edit_as_we_go):
    seeds = range(100)
    before = normalize(PRELUDE + "".join(Program(seed).text for seed in seeds))
    module = Module(before)
    after = module.text(
        [without_spare_loads(text, module.context, edit_as_we_go) for text in module.functions]
    )
    assert after.count(" = load ") < 0.6 * before.count(" = load ")
    assert results(after, seeds) == results(before, seeds)
