"""Where a value is computed.

An integer or pointer operation gives the same result wherever and however often it runs. That is
not so for `freeze`, nor for float arithmetic, whose NaNs and fast-math results may vary.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from eqcombine.extract.measure.moves.move import Move, Use, latest_point, redirect, uses_of
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory.effects import is_plain_load
from eqcombine.frontend.cloning import can_clone, clone_before
from eqcombine.frontend.ir import Block, Instruction, Local
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import Kind

_REACH = 32
"""How many instructions of its block a value may pass."""


def sink(flow: Flow) -> Iterator[Move]:
    """To the last block that dominates its uses. Users go first, so that their operands follow."""
    for each in reversed(flow.function.instructions()):
        if _is_repeatable(each, flow) and not _feeds_only_accesses(each):
            anchor = latest_point(uses_of(each), flow)
            if anchor.block is not each.block:
                yield Move(each.name, anchor.block, partial(_move, flow, each, anchor))


def hoist(flow: Flow) -> Iterator[Move]:
    """To the end of the block that dominates its own. It may then run where it did not, so it must
    not trap, as a division can, and a call can by its attributes."""
    for block in flow.order[1:]:
        anchor = _before_test(flow.idom[block])
        for each in block:
            if _is_repeatable(each, flow) and not _feeds_only_accesses(each):
                operation = OPERATIONS[each.op]
                harmless = not operation.trap and operation.syntax not in ("call", "compare")
                if harmless and all(flow.available(arg, anchor) for arg in each.args):
                    yield Move(each.name, block, partial(_move, flow, each, anchor))


def delay(flow: Flow) -> Iterator[Move]:
    """Within its block, towards its first use. A load passes only what has no effect, or loads."""
    for block in flow.order:
        for each in reversed(list(block)):
            if _may_shift(each, flow) and not _feeds_only_accesses(each):
                start = block.index(each) + 1
                passed = _passed(each, block.instructions[start : start + _REACH])
                if len(passed) > 1:
                    yield Move(each.name, block, partial(_move, flow, each, passed[-1]))


def advance(flow: Flow) -> Iterator[Move]:
    """Within its block, towards its last operand. It must not trap, as for `hoist`."""
    for block in flow.order:
        for each in block:
            if _may_shift(each, flow) and each.pure and not _feeds_only_accesses(each):
                operation = OPERATIONS[each.op]
                if operation.trap or operation.syntax in ("call", "compare"):
                    continue
                anchor, end = each, block.index(each)
                for other in reversed(block.instructions[max(0, end - _REACH) : end]):
                    if other in each.args or _opens_block(other):
                        break
                    anchor = anchor if other.dead else other
                if anchor is not each:
                    yield Move(each.name, block, partial(_move, flow, each, anchor))


def recompute(flow: Flow) -> Iterator[Move]:
    """In each block that reads it, so that it need not be kept. It has one variable operand."""
    for each in reversed(flow.function.instructions()):
        if each.op != ops.GEP and (move := _recomputing(each, flow)):
            yield move


def recompute_address(flow: Flow) -> Iterator[Move]:
    for each in reversed(flow.function.instructions()):
        if each.op == ops.GEP and (move := _recomputing(each, flow)):
            yield move


def _recomputing(value: Instruction, flow: Flow) -> Move | None:
    if all(user.block is value.block for user in value.users) or not _is_repeatable(value, flow):
        return None
    if OPERATIONS[value.op].syntax == "compare":  # The code generator repeats those by itself.
        return None
    by_block: dict[Block, list[Use]] = defaultdict(list)
    for use in uses_of(value):
        by_block[use.point.block].append(use)
    if len(by_block) < 2 or sum(isinstance(arg, Local) for arg in value.args) != 1:
        return None

    def repeat() -> None:
        for block, uses in by_block.items():
            if block is not value.block:
                redirect(uses, clone_before(flow.function, value, latest_point(uses, flow)))
        if value.unused:
            value.erase()

    return Move(value.name, value.block, repeat)


def _move(flow: Flow, value: Instruction, anchor: Instruction) -> None:
    """The copy has a name and no number, so that nothing else needs renumbering."""
    value.replace(clone_before(flow.function, value, anchor))


def _passed(value: Instruction, following: list[Instruction]) -> list[Instruction]:
    """Those that it may pass, and then the one before which it must stop."""
    passed = []
    for each in following:
        if not each.dead:
            passed.append(each)
            if each in value.users or not (value.pure or each.pure or is_plain_load(each)):
                break
    return passed


def _before_test(block: Block) -> Instruction:
    """A compare is best left next to its branch."""
    last = block.before(block.terminator)
    next_to_branch = last and last in block.terminator.args and last.op in OPERATIONS
    return last if last and next_to_branch else block.terminator


def _opens_block(instruction: Instruction) -> bool:
    return instruction.op in (ops.PHI, ops.LANDINGPAD, ops.ALLOCA)


def _may_shift(value: Instruction, flow: Flow) -> bool:
    """Within a block it runs just once, as it did before."""
    movable = value.op in OPERATIONS or is_plain_load(value)
    return movable and bool(value.users) and not value.dead and can_clone(flow.function, value)


def _is_repeatable(value: Instruction, flow: Flow) -> bool:
    if value.op not in OPERATIONS or value.op == ops.FREEZE or not _may_shift(value, flow):
        return False
    return all(each.type.kind in (Kind.INT, Kind.POINTER) for each in (value, *value.args))


def _feeds_only_accesses(value: Instruction) -> bool:
    """The code generator folds such an address into each access, wherever it stands."""
    return value.op == ops.GEP and all(
        user.op in (ops.LOAD, ops.STORE) and user.block is value.block for user in value.users
    )
