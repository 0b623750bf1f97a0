"""Plain branches, in place of what the code generator would compute or look up.

A branch with weights stays, since they do not say how often each part of it decides.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial, reduce
from operator import or_

from eqcombine.extract.measure.moves.move import Move, Use, branch_condition, can_rewire, freeze_for
from eqcombine.frontend import cfg, ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Function, Instruction
from eqcombine.frontend.metadata import only
from eqcombine.frontend.values import FALSE, TRUE, Value, splat

_ODDS = ("prof", "unpredictable")
_TESTED_RUNS = 3
"""The code generator makes a jump table only for more."""
_MAX_RUNS = 16
_TABLE_INSTRUCTIONS = 6
_MOST_ADDED = 0.02


def split_condition(flow: Flow) -> Iterator[Move]:
    """Branch on `a` and then on `b`, in place of `a & b` or `a | b`. A loop gets no second exit,
    which would halve the trips that the code generator guesses."""
    for block in _unweighted(flow):
        leaves_loop = len(set(map(flow.loops.innermost, [block, *block.edges]))) > 1
        if not leaves_loop and (test := branch_condition(block)) and _parts(test):
            yield Move(block.name, block, partial(_split_condition, flow.function, block))


def _unweighted(flow: Flow) -> list[Block]:
    if not cfg.may_restructure(flow.function):
        return []
    return [each for each in flow.order if not only(each.terminator.metadata, *_ODDS)]


def _parts(test: Value) -> tuple[Value, Value, bool] | None:
    """The two operands of a conjunction or a disjunction, and whether it is a conjunction."""
    if not (isinstance(test, Instruction) and len(test.users) == 1 and can_rewire(test)):
        return None
    if test.op in (ops.AND, ops.OR):
        return test.args[0], test.args[1], test.op == ops.AND
    if test.op == ops.SELECT and test.args[2] is FALSE:
        return test.args[0], test.args[1], True
    if test.op == ops.SELECT and test.args[1] is TRUE:
        return test.args[0], test.args[2], False
    return None


def _split_condition(function: Function, block: Block, is_last: bool = True) -> None:
    """Each test but the last is frozen: it may be undef where a later one settles the outcome."""
    branch = block.terminator
    if parts := _parts(branch.args[0]):
        first, second, both = parts
        yes, no = block.successors
        rest = cfg.split_block(function, branch)
        inputs = {phi: phi.input_from(rest) for phi in (no if both else yes).phis()}
        cfg.set_branch(block, first, *((rest, no) if both else (yes, rest)), inputs=inputs)
        cfg.set_branch(rest, second, yes, no)
        _split_condition(function, block, is_last=False)
        _split_condition(function, rest, is_last)
    elif not is_last:
        freeze_for(branch.args[0], [Use(branch, 0)], branch)


def split_switch(flow: Flow) -> Iterator[Move]:
    """Into a chain of switches that are too small for jump tables.

    The code generator takes the end of a chain for rare, so its estimate misses what a long one
    costs. So that cost must be a small share of the whole call's.
    """
    frequency = flow.frequency
    total = sum(runs * len(block.instructions) for block, runs in frequency.items())
    for block in _unweighted(flow):
        if _TESTED_RUNS < (tests := len(_runs(block))) <= _MAX_RUNS:
            added = (tests - _TABLE_INSTRUCTIONS) * frequency[block]
            if added <= total * _MOST_ADDED:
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
