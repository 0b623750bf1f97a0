import random

import pytest

from eqcombine.frontend.analysis.flow import ENTRY_FREQUENCY, Flow, taken
from tests.ir import (
    only_function,
    weights,
)

DIAMOND = "a: br i1 %c, label %b, label %d{}; b: br label %e; d: br label %e; e: ret void"
LOOP = "a: br label %b; b: br i1 %c, label %b, label %d{}; d: ret void"


def flow_of(body):
    """The flow, and the blocks by name."""
    header = "define void @f(i1 %c, i8 %x) personality ptr @f"
    function = only_function(f"{header} {{\n{body.replace(';', ' ')}\n}}")
    return Flow(function), {block.name[1:]: block for block in function.blocks}


def frequencies(body):
    flow, blocks = flow_of(body)
    return {name: flow.frequency[block] / ENTRY_FREQUENCY for name, block in blocks.items()}


def random_flow(seed):
    """With duplicate edges, irreducible loops and blocks that nothing reaches."""
    chance, lines = random.Random(seed), []
    for number in range(9):
        first, *others = (f"label %b{chance.randint(1, 8)}" for _ in range(chance.randint(1, 3)))
        cases = " ".join(f"i8 {case}, {label}" for case, label in enumerate(others))
        ends = number and chance.random() < 0.15
        lines.append(f"b{number}: " + ("ret void" if ends else f"switch i8 %x, {first} [{cases}]"))
    return flow_of("\n".join(lines))[0]


def reached(start, without_block=None, without_edge=None):
    blocks = [start] if start is not without_block else []
    for block in blocks:
        successors = list(block.successors)
        if without_edge and without_edge[0] is block:
            successors.remove(without_edge[1])
        blocks += {each for each in successors if each not in blocks and each is not without_block}
    return set(blocks)


@pytest.mark.parametrize("seed", range(60))
def test_dominance_is_that_every_path_passes(seed):
    flow = random_flow(seed)
    entry, everything = flow.order[0], set(flow.order)
    assert everything == reached(entry)
    for upper in flow.order:
        below = everything - reached(entry, without_block=upper)
        assert {each for each in flow.order if flow.dominates(upper, each)} == below
        start = flow.preorder().index(upper)
        assert set(flow.preorder()[start : start + len(below)]) == below
        for target in upper.successors:
            behind = everything - reached(entry, without_edge=(upper, target))
            assert {
                each for each in flow.order if flow.edge_dominates(upper, target, each)
            } == behind


@pytest.mark.parametrize("seed", range(60))
def test_loops_are_cycles_under_their_header_and_every_block_has_a_frequency(seed):
    flow = random_flow(seed)
    for header in flow.headers:
        latches = {each for each in flow.sources[header] if flow.dominates(header, each)}
        body = {each for each in flow.order if reached(each, without_block=header) & latches}
        assert {each for each in flow.order if flow.loops.contains(header, each)} == body | {header}
    for block in flow.order:
        if any(block in reached(each) for each in block.successors):
            assert any(block in reached(header) for header in flow.headers)
        assert flow.frequency[block] >= 1


def test_inner_loops_come_first_and_multiply():
    body = """a: br label %outer; outer: br label %inner
        inner: br i1 %c, label %inner, label %latch; latch: br i1 %c, label %outer, label %z
        z: ret void"""
    flow, named = flow_of(body)
    assert list(flow.loops.members.items()) == [
        (named["inner"], []),
        (named["outer"], [named["inner"], named["latch"]]),
    ]
    assert frequencies(body) == {"a": 1, "outer": 16, "inner": 256, "latch": 16, "z": 1}


def test_code_after_a_deep_nest_runs_once():
    opening = [f"h{n}: br label %h{n + 1}" for n in range(40)]
    closing = [f"l{n}: br i1 %c, label %h{n - 1}, label %l{n - 1}" for n in range(1, 41)]
    body = ["a: br label %h0", *opening, "h40: br label %l40", *closing, "l0: ret void"]
    found = frequencies("\n".join(body))
    assert (found["l0"], found["l1"], found["l2"]) == (1, 16, 256)


def test_weights_decide_frequencies():
    assert frequencies(DIAMOND.format(weights(3, 1))) == {"a": 1, "b": 0.75, "d": 0.25, "e": 1}
    assert frequencies(LOOP.format(weights(99, 1))) == {"a": 1, "b": 100, "d": 1}


def test_weights_are_unsigned_and_zeros_are_no_evidence():
    assert frequencies(DIAMOND.format(weights(4294967295, 1)))["b"] == 1
    assert frequencies(DIAMOND.format(weights(0, 0)))["b"] == 0.5


def test_a_way_to_unreachable_is_cold():
    assert frequencies("a: br i1 %c, label %b, label %d; b: unreachable; d: ret void")["b"] < 0.01


def test_a_join_knows_the_branch_that_decides_it():
    flow, named = flow_of(DIAMOND.format(""))
    condition, on_second = flow.decider(named["e"])
    assert condition.name == "%c"
    assert on_second == (flow.sources[named["e"]][1] is named["b"])


def test_no_branch_decides_a_loop_header_or_arms_that_cross():
    flow, named = flow_of(LOOP.format(""))
    assert flow.decider(named["b"]) is None
    flow, named = flow_of("""a: br i1 %c, label %b, label %d; b: br i1 %c, label %d, label %e
        d: br label %e; e: ret void""")
    assert flow.decider(named["e"]) is None


def test_an_invoke_has_a_result_only_on_its_normal_edge():
    flow, named = flow_of("""a: %r = invoke i8 @f() to label %b unwind label %d
        b: ret void; d: %e = landingpad i8 cleanup; ret void""")
    result = named["a"].terminator
    assert [flow.available(result, named[name].terminator) for name in "abd"] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("terminator", "names"),
    [
        ("br i1 %c, label %b, label %d", ["%b", "%d"]),
        ("br i1 false, label %b, label %d", ["%d"]),
        ("br i1 poison, label %b, label %d", []),
        ("switch i8 -1, label %b [ i8 255, label %d ]", ["%d"]),
        ("switch i8 3, label %b [ i8 255, label %d ]", ["%b"]),
    ],
)
def test_a_branch_on_a_constant_takes_one_way(terminator, names):
    _, named = flow_of(f"a: {terminator}; b: ret void; d: ret void")
    assert [each.name for each in taken(named["a"])] == names
