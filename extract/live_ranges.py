"""What it costs to hold values in registers until the code at a site reads them."""

from collections.abc import Collection, Iterable, Iterator
from enum import IntEnum
from itertools import islice
from math import inf

from eqcombine import policy
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Instruction, Local


class Extension(IntEnum):
    """What a live range must newly cross in order to reach a reader."""

    NOTHING = 0
    INSTRUCTIONS = 1
    """It holds one more register there."""
    SPILL = 2
    """A call, a loop, or the value's own successor in a loop, which takes a spill or a copy."""


def extension(
    value: Local, readers: Iterable[Instruction], ignored: Collection[object], flow: Flow
) -> Extension:
    """How much further `value` must live to be read just before each of `readers`, than it would
    if the `ignored` instructions were gone."""
    if len(value.users) > policy.LIVE_RANGE_USERS or value.op == ops.ALLOCA:
        return Extension.NOTHING
    uses = [use for user in value.users if user not in ignored for use in read_points(user, value)]
    live = _LiveRange(value if isinstance(value, Instruction) else None, flow)
    for use in uses:
        live.reach(use)
    return _crossing(live, value, readers, ignored, flow)


def lifetime(
    birth: Instruction, readers: Iterable[Instruction], ignored: Collection[object], flow: Flow
) -> Extension:
    """What a new value would cross, from beside `birth` to its readers."""
    return _crossing(_LiveRange(birth, flow), birth, readers, ignored, flow)


def _crossing(
    live: "_LiveRange",
    value: Local,
    readers: Iterable[Instruction],
    ignored: Collection[object],
    flow: Flow,
) -> Extension:
    crossed = [stretch for reader in readers for stretch in live.reach(reader)]
    if not live.is_complete:
        return Extension.NOTHING
    result = Extension.NOTHING
    for block, start, end in crossed:
        if start == -inf and block in flow.headers:
            return Extension.SPILL
        for instruction in islice(block.between(start, end), policy.LIVE_RANGE_SCAN):
            if instruction is value or instruction in ignored or instruction.op == ops.PHI:
                continue
            if _is_real_call(instruction) or _is_next_value(instruction, value):
                return Extension.SPILL
            result = Extension.INSTRUCTIONS
    return result


def read_points(user: Instruction, value: Local) -> Iterator[Instruction]:
    """Where a user reads a value. A phi reads it at the end of the incoming block."""
    if user.op != ops.PHI:
        yield user
        return
    for index in user.indices_of(value):
        yield user.incoming[index].terminator


class _LiveRange:
    """The live range of one value, grown backwards from one read at a time."""

    def __init__(self, definition: Instruction | None, flow: Flow) -> None:
        """An argument has no definition."""
        self._flow = flow
        self._home = definition.block if definition else flow.order[0]
        self._born = definition.position if definition else -inf
        self._ends: dict[Block, float] = {}
        """The position up to which it is live in each block."""
        self.is_complete = True

    def reach(self, reader: Instruction) -> list[tuple[Block, float, float]]:
        """Extend the range to a reader. Returns each new stretch, as a block and two positions."""
        added = []
        pending = [(reader.block, reader.position)]
        while pending and self.is_complete:
            block, end = pending.pop()
            start = self._ends.get(block)
            if start is None:
                start = self._born if block is self._home else -inf
                if block is not self._home:
                    pending += [(each, inf) for each in self._flow.sources.get(block, ())]
            if start < end:
                self._ends[block] = end
                added.append((block, start, end))
            self.is_complete = len(self._ends) <= policy.LIVE_RANGE_BLOCKS
        return added


def _is_real_call(instruction: Instruction) -> bool:
    return instruction.op in (ops.CALL, ops.INVOKE) and not instruction.callee.startswith("@llvm.")


def _is_next_value(instruction: Instruction, value: Local) -> bool:
    """Whether it is what a phi becomes on the next trip, so that the two share a register."""
    return value.op == ops.PHI and instruction in value.args
