"""From where on others may read or write a local object."""

from frontend.flow import Flow
from frontend.ir import Instruction, Local
from frontend.memory.effects import Capture, capture
from frontend.values import Value

POINTER_OPERANDS = {"gep": slice(1), "select": slice(1, 3), "phi": slice(None)}
"""The operations through which we follow a pointer. Any other that returns it captures it."""

_MAX_MERGES = 64

Time = tuple[int, int]
"""A block's rank, and a place in the block."""


class Escapes:
    """A set of captures is an integer, with one bit for each object and way to capture it."""

    def __init__(
        self, flow: Flow, objects: list[Local], times: dict[Instruction, Time], reentered: bool
    ) -> None:
        """With `reentered`, control may take edges that `flow` does not show."""
        self._flow = flow
        self._bits: dict[tuple[Value, Capture], int] = {}
        self._first: dict[tuple[int, int], int] = {}
        """For a bit and a block's rank, the first place in the block that sets it."""
        captured = [0] * len(flow.order)
        for each in objects:
            for level, user in self._captures(each):
                rank, place = times.get(user) or (flow.rank[user.block], -1)
                for way in (Capture.READ, Capture.WRITE)[:level]:
                    bit = self._bits.setdefault((each, way), len(self._bits))
                    captured[rank] |= 1 << bit
                    self._first[bit, rank] = min(place, self._first.get((bit, rank), place))
        self._on_entry = [-1] * len(captured) if reentered else self._spread(captured)

    def by(self, time: Time, origin: Value, way: Capture) -> bool:
        """Whether it may have been captured in that way by the end of the instruction at `time`."""
        bit = self._bits.get((origin, way))
        if bit is None:
            return False
        rank, place = time
        here = self._first.get((bit, rank), place + 1) <= place
        return here or bool(self._on_entry[rank] >> bit & 1)

    def _captures(self, origin: Local) -> list[tuple[Capture, Instruction]]:
        flow, found = self._flow, []
        pointers, seen, merges = [origin], {origin}, 0
        for pointer in pointers:
            for user in pointer.users:
                if user.op in POINTER_OPERANDS:
                    if user not in seen:
                        seen.add(user)
                        pointers.append(user)
                        merges += user.op != "gep"
                elif user.block in flow.rank:
                    found += [
                        (capture(user, index, flow.function.context), user)
                        for index, arg in enumerate(user.args)
                        if arg is pointer
                    ]
            if merges > _MAX_MERGES:
                return [(Capture.WRITE, flow.order[0].instructions[0])]
        return found

    def _spread(self, captured: list[int]) -> list[int]:
        flow, on_entry = self._flow, [0] * len(captured)
        again = any(captured)
        while again:
            again = False
            for rank, block in enumerate(flow.order):
                leaving = on_entry[rank] | captured[rank]
                for successor in block.successors if leaving else ():
                    target = flow.rank[successor]
                    again |= target <= rank and bool(leaving & ~on_entry[target])
                    on_entry[target] |= leaving
        return on_entry
