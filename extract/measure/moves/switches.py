"""Compares in place of a jump table."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial, reduce
from operator import or_

from eqcombine.extract.measure.moves.move import Move
from eqcombine.frontend import cfg
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Function
from eqcombine.frontend.metadata import only
from eqcombine.frontend.values import Value, splat

_TESTED_RUNS = 3
"""The code generator makes a jump table only for more."""
_MAX_RUNS = 16
_TABLE_INSTRUCTIONS = 6
_MOST_ADDED = 0.02


def split_switch(flow: Flow) -> Iterator[Move]:
    """Into a chain of switches that are too small for tables. One with weights stays.

    The code generator takes the end of a chain for rare, so its estimate misses what a long one
    costs. The switch must therefore be in no loop, and add little to the whole call.
    """
    frequency = flow.frequency
    total = sum(runs * len(block.instructions) for block, runs in frequency.items())
    for block in [each for each in flow.order if not flow.loops.innermost(each)]:
        switch = block.terminator
        if len(switch.cases) <= _TESTED_RUNS or only(switch.metadata, "prof", "unpredictable"):
            continue
        tests = len(_runs(block))
        cheap = (tests - _TABLE_INSTRUCTIONS) * frequency[block] <= total * _MOST_ADDED
        if cheap and _TESTED_RUNS < tests <= _MAX_RUNS and cfg.may_restructure(flow.function):
            split = partial(_split_switch, flow.function, block)
            yield Move(block.name, block, split, len(block.edges))


def _runs(block: Block) -> list[dict[Value, Block]]:
    """The cases of a switch, in runs of consecutive values that have one target."""
    targets = dict(zip(block.terminator.cases, block.successors[1:], strict=False))
    runs: dict[tuple[int, Block], dict[Value, Block]] = defaultdict(dict)
    start = 0
    for case in sorted(targets, key=lambda case: case.imm):
        if targets.get(splat(case.type, case.imm[0] - 1)) is not targets[case]:
            start = case.imm[0]
        runs[start, targets[case]][case] = targets[case]
    return list(runs.values())


def _split_switch(function: Function, block: Block) -> None:
    (value,), default = block.terminator.args, block.successors[0]
    while len(runs := _runs(block)) > _TESTED_RUNS:
        rest = cfg.split_block(function, block.terminator)
        inputs = {phi: phi.input_from(rest) for target in rest.edges for phi in target.phis()}
        cfg.set_switch(block, value, rest, reduce(or_, runs[:_TESTED_RUNS]), inputs=inputs)
        cfg.set_switch(rest, value, default, reduce(or_, runs[_TESTED_RUNS:]))
        block = rest
