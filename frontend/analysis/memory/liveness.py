"""Whether anything may yet see the bytes that a location holds."""

from collections.abc import Callable

from eqcombine import policy
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory.addresses import Addresses
from eqcombine.frontend.analysis.memory.aliasing import Aliasing, Location, effects_of
from eqcombine.frontend.analysis.memory.cycles import cycles_over
from eqcombine.frontend.analysis.memory.effects import LIFETIME, action, always_continues, filled
from eqcombine.frontend.analysis.memory.objects import Exit
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.values import Value

Step = Callable[[Instruction, int], int | None]
"""Takes the state of a path past one effect. 0 ends the path well, and None fails the walk."""


class Liveness:
    """Walks forwards from an instruction, along every path."""

    def __init__(self, flow: Flow) -> None:
        self._flow, self._context = flow, flow.function.context
        self._cycles = cycles_over(flow)
        self.effects = effects_of(flow)
        addresses = Addresses(self._context.layout.pointer_bits[0])
        self.aliasing = Aliasing(flow, self.effects, addresses)
        self._steps_left = 10 * policy.LIVENESS_STEPS + policy.LIVENESS_STEPS_PER_EFFECT * len(
            self.effects
        )

    def location(self, site: Instruction, pointer: Value, size: int | None) -> Location:
        return Location(site, self.aliasing.addresses.of(pointer), size)

    def is_dead_after(
        self, start: Instruction, location: Location, spared: Instruction | None = None
    ) -> bool:
        """Whether every path overwrites all the bytes, or ends their object, before it may read
        one or let the caller see it. The address must be available at `start`. What `spared`
        reads does not count."""
        aliasing, address = self.aliasing, location.address
        is_tracked = location.size is not None and 0 < location.size <= policy.LIVENESS_BYTES
        size = (location.size or 0) if is_tracked else 0

        def step(effect: Instruction, live: int) -> int | None:
            if effect is not spared and self.may_see(effect, location):
                return None
            if action(effect) in LIFETIME:
                return 0 if effect.args[0] is address.base else live
            if size and (written := filled(effect, self._context)):
                other = aliasing.addresses.of(written[0])
                if other.anchor == address.anchor:
                    low = other.offset - address.offset
                    low, high = (min(max(each, 0), size) for each in (low, low + written[1]))
                    return live & ~((1 << high) - (1 << low))
            return live

        # An address that is computed in a loop means other bytes on the next trip. What the
        # caller can see must also be there if a loop never ends.
        is_fixed = not address.terms and aliasing.objects.is_static_alloca(address.base)
        return self.walk(start, max((1 << size) - 1, 1), step, around_loops=is_fixed)

    def may_see(self, effect: Instruction, location: Location) -> bool:
        """Whether it may read the bytes, or leave the function while they matter to the caller."""
        if effect.op == ops.RET:
            way = Exit.RETURN
        elif effect.op == ops.RESUME or not always_continues(effect, self._context):
            way = Exit.UNWIND
        else:
            return self.aliasing.may_read(effect, location)
        is_visible = not self.aliasing.objects.dies_at(way, location.address.base)
        return is_visible or self.aliasing.may_read(effect, location)

    def is_past(self, effect: Instruction, last: Instruction) -> bool:
        """Whether no path leads from an effect to `last`, or to any that is earlier in time."""
        times = self.aliasing.times
        return times[effect] > times[last] and not self._cycles[self._flow.rank[effect.block]]

    def walk(self, start: Instruction, state: int, step: Step, around_loops: bool) -> bool:
        """Whether no path from just after `start` fails. A walk that takes too long fails."""
        rank, reserve = self._flow.rank, max(self._steps_left - policy.LIVENESS_STEPS, 0)
        pending = [(start.block, start.block.index(start) + 1, state)]
        seen: set[tuple[Block, int]] = set()
        while pending:
            block, first, state = pending.pop()
            for instruction in block.instructions[first : first + policy.LIVENESS_STEPS + 1]:
                self._steps_left -= 1
                if self._steps_left < reserve:
                    return False
                if not (instruction.pure or instruction.dead):
                    following = step(instruction, state)
                    if following is None:
                        return False
                    if not (state := following):
                        break
            for target in block.edges if state else ():
                self._steps_left -= 1
                is_retreating = rank[target] <= rank[block]
                if self._steps_left < reserve or (is_retreating and not around_loops):
                    return False
                if (target, state) not in seen:
                    seen.add((target, state))
                    pending.append((target, 0, state))
        return True
