"""The form of loop counters and exit tests."""

from collections.abc import Iterator, Sequence
from functools import partial

from eqcombine.extract.measure.moves.move import (
    Move,
    can_rewire,
    compare_with_constant,
    freeze_for,
    is_integer,
    is_word,
    uses_of,
)
from eqcombine.frontend import builder, ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.values import Value, splat

_STEPS = (ops.ADD, ops.SUB, ops.GEP)


def freeze_counters(flow: Flow) -> Iterator[Move]:
    """Hide a loop's counters from strength reduction, which often adds more than it saves."""
    for header in flow.loops.members:
        if counters := [phi for phi in header.phis() if _is_counter(phi, flow)]:
            yield Move(header.name, header, partial(_freeze_phis, counters))


def freeze_phi(flow: Flow) -> Iterator[Move]:
    """One phi alone, unless it leads to a `ret`: a call that feeds it may become a tail call."""
    for block in flow.order:
        for phi in block.phis() if not _only_returns(block) else ():
            if _may_freeze(phi):
                yield Move(phi.name, block, partial(_freeze_phis, [phi]))


def _only_returns(block: Block) -> bool:
    """Whether it returns or jumps, with no effect before that but those of intrinsics."""
    return len(block.successors) < 2 and all(
        each.pure or each.callee.startswith("@llvm.") or each is block.terminator for each in block
    )


def _may_freeze(phi: Instruction) -> bool:
    frozen = all(user.op == ops.FREEZE for user in phi.users)
    return is_word(phi) and not phi.pinned and not frozen


def _is_counter(phi: Instruction, flow: Flow) -> bool:
    return _may_freeze(phi) and any(
        step.op in _STEPS and flow.loops.contains(phi.block, source)
        for step, source in zip(phi.args, phi.incoming, strict=True)
    )


def _freeze_phis(phis: Sequence[Instruction]) -> None:
    for phi in phis:
        anchor = phi.block.after_phis()
        assert anchor
        freeze_for(phi, uses_of(phi), anchor)


def shift_exit_test(flow: Flow) -> Iterator[Move]:
    """`x + k == c` and `x == c - k` are one test. A sum that gains a reader loses its flags."""
    for block in filter(flow.loops.innermost, flow.order):
        test = compare_with_constant(block)
        if not test or test.op not in (ops.EQ, ops.NE):
            continue
        counter = test.args[0]
        if isinstance(counter, Instruction) and _is_step(counter):
            yield Move(test.name, block, partial(_test, test, counter.args[0], counter, -1))
        elif isinstance(counter, Instruction):
            steps = (each for each in counter.users if _is_step(each))
            if step := next((each for each in steps if flow.available(each, test)), None):
                yield Move(test.name, block, partial(_test, test, step, step, 1))


def _is_step(value: Instruction) -> bool:
    return value.op == ops.ADD and is_integer(value.args[1]) and can_rewire(value)


def _test(test: Instruction, counter: Value, step: Instruction, sign: int) -> None:
    if counter is step:
        step.drop_flags(step.flags)
    bound = splat(counter.type, test.args[1].imm[0] + sign * step.args[1].imm[0])
    test.replace(builder.insert(Value(test.op, test.type, [counter, bound]), test))
