"""From where on others may read or write a local object."""

from eqcombine import policy
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory.effects import Capture, capture
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.values import Value

POINTER_OPERANDS = {ops.GEP: slice(1), ops.SELECT: slice(1, 3), ops.PHI: slice(None)}
"""The operations through which we follow a pointer. Any other that returns it captures it."""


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
        pointers, seen, merged_uses = [(origin, False)], {origin}, 0
        for pointer, merged in pointers:
            merged_uses += merged * len(pointer.users)
            if merged_uses > policy.ESCAPE_MERGED_USES:
                return [(Capture.WRITE, flow.order[0].instructions[0])]
            for user in pointer.users:
                if user.op in POINTER_OPERANDS:
                    if user not in seen:
                        seen.add(user)
                        pointers.append((user, merged or user.op != ops.GEP))
                elif user.block in flow.rank:
                    found += [
                        (capture(user, index, flow.function.context), user)
                        for index, arg in enumerate(user.args)
                        if arg is pointer
                    ]
        return found

    def _spread(self, captured: list[int]) -> list[int]:
        """What may be captured on entry to each block.

        Going backwards from each block in turn finds the strongly connected components in
        topological order (Kosaraju), so one pass is enough.
        """
        flow, on_entry, seen = self._flow, [0] * len(captured), set()
        for first in flow.order if any(captured) else ():
            if first not in seen:
                seen.add(first)
                component, entering = [first], 0
                for block in component:
                    for source in flow.sources[block]:
                        entering |= on_entry[flow.rank[source]] | captured[flow.rank[source]]
                        if source not in seen:
                            seen.add(source)
                            component.append(source)
                for block in component:
                    on_entry[flow.rank[block]] = entering
        return on_entry
