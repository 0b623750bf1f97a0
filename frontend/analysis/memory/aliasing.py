"""Whether an instruction may read or write given bytes, and whether any on a path may."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

from eqcombine import policy
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory.addresses import Address, Addresses, apart
from eqcombine.frontend.analysis.memory.effects import (
    Capture,
    Footprint,
    Reach,
    read_of,
    returns_twice,
    write_of,
)
from eqcombine.frontend.analysis.memory.objects import Objects
from eqcombine.frontend.analysis.memory.scopes import Scopes
from eqcombine.frontend.analysis.memory.tbaa import TypeTags
from eqcombine.frontend.ir import Block, Instruction


@dataclass(slots=True)
class Location:
    """Some bytes, as they are addressed at `site`."""

    site: Instruction
    address: Address
    size: int | None
    """None stands for any part of the object."""
    uses_metadata: bool = True
    """Whether the type tag and the alias scopes of `site` apply to these bytes."""


def effects_of(flow: Flow) -> list[Instruction]:
    """The instructions of reachable blocks that are not pure, down the dominator tree."""
    blocks = flow.preorder()
    return [each for block in blocks for each in block.instructions if not (each.pure or each.dead)]


class Aliasing:
    """It knows the instructions of `effects`, which may be erased later but not added to."""

    def __init__(self, flow: Flow, effects: list[Instruction], addresses: Addresses) -> None:
        self._flow, self._context = flow, flow.function.context
        self._bits = self._context.layout.pointer_bits[0]
        self.addresses = addresses
        self.times = {each: (flow.rank[each.block], at) for at, each in enumerate(effects)}
        self.tags = TypeTags(flow.function)
        self._scopes = Scopes(flow, effects)
        self._writes: dict[Instruction, Footprint | None] = {}
        self._reads: dict[Instruction, Footprint | None] = {}
        self._writers: dict[Block, list[Instruction]] = {}
        # At once, since a later edit may remove the capture that a remembered address starts from.
        reentered = any(returns_twice(each, self._context) for each in effects)
        self.objects = Objects(flow, self.times, reentered)

    def forget(self) -> None:
        """Call this once accesses have been given other pointers, which they must not capture, or
        a copy has become a `memset`."""
        self._reads.clear()
        self.addresses.forget()
        self.objects.forget()

    def may_write(self, instruction: Instruction, location: Location) -> bool:
        """The values that both addresses are made from must not be recomputed between the two."""
        write = self._write(instruction)
        if write is None or not self._meets(instruction, write, location, Capture.WRITE):
            return False
        return not self.objects.is_constant(location.address.base)

    def may_read(self, instruction: Instruction, location: Location) -> bool:
        """The same condition holds as for `may_write`."""
        if instruction not in self._reads:
            self._reads[instruction] = read_of(instruction, self._context)
        read = self._reads[instruction]
        return read is not None and self._meets(instruction, read, location, Capture.READ)

    def unchanged(
        self,
        since: Instruction,
        location: Location,
        is_harmless: Callable[[Instruction], bool] = lambda _: False,
    ) -> bool:
        """Whether the bytes are as they were after the last run of `since`.

        `since` dominates the site and has the same anchor. So the values that the address is made
        from are not recomputed between the two, and mean the same in every write between them.
        """

        def spare(writers: list[Instruction]) -> bool:
            return all(
                each.dead or not self.may_write(each, location) or is_harmless(each)
                for each in reversed(writers)
            )

        top, bottom = since.block, location.site.block
        start, end = self._place(since, 1), self._place(location.site, 0)
        if top is bottom:
            return end - start <= policy.CLOBBER_STEPS and spare(self._writers_in(top)[start:end])
        steps = end + len(self._writers_in(top)) - start
        if steps > policy.CLOBBER_STEPS or not spare(self._writers_in(bottom)[:end]):
            return False
        blocks, seen = [bottom], {top}
        for block in blocks:
            steps += len(self._flow.sources[block])
            for source in self._flow.sources[block][: policy.CLOBBER_STEPS]:
                if source not in seen:
                    writers = self._writers_in(source)
                    steps += len(writers)
                    if steps > policy.CLOBBER_STEPS or not spare(writers):
                        return False
                    seen.add(source)
                    blocks.append(source)
        return steps <= policy.CLOBBER_STEPS and spare(self._writers_in(top)[start:])

    def _write(self, instruction: Instruction) -> Footprint | None:
        if instruction not in self._writes:
            self._writes[instruction] = write_of(instruction, self._context)
        return self._writes[instruction]

    def _writers_in(self, block: Block) -> list[Instruction]:
        if block not in self._writers:
            known = filter(self.times.__contains__, block.instructions)
            self._writers[block] = list(filter(self._write, known))
        return self._writers[block]

    def _place(self, instruction: Instruction, after: int) -> int:
        rank, at = self.times[instruction]
        writers = self._writers_in(instruction.block)
        return bisect_left(writers, (rank, at + after), key=self.times.__getitem__)

    def _meets(
        self, access: Instruction, footprint: Footprint, location: Location, way: Capture
    ) -> bool:
        if footprint.reach is Reach.EVERYTHING:
            return True
        if location.uses_metadata and self._scopes.disjoint(access, location.site):
            return False
        address, time = location.address, self.times[access]
        if footprint.reach is Reach.ESCAPED and self.objects.has_escaped(address.base, time, way):
            return True
        for index in footprint.operands:
            other = self.addresses.of(access.args[index])
            if other.key is address.key and None not in (footprint.size, location.size):
                if apart(other, footprint.size or 0, address, location.size or 0, self._bits):
                    continue
                if other.terms == address.terms:  # A sure overlap outweighs the types.
                    return True
            if location.uses_metadata and self._differ_in_type(access, location.site):
                continue
            here, there = (address.base, self.times[location.site]), (other.base, time)
            read, written = (here, there) if way is Capture.WRITE else (there, here)
            if self.objects.may_meet(*read, *written):
                return True
        return False

    def _differ_in_type(self, *accesses: Instruction) -> bool:
        tags = [self.tags.tag(each) for each in accesses if each.op in (ops.LOAD, ops.STORE)]
        return len(tags) == 2 and all(tags) and self.tags.disjoint(*tags)
