"""Whether anything between two accesses may write the bytes that the second reads."""

from bisect import bisect_left
from dataclasses import dataclass
from operator import attrgetter

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory.addresses import Address, Addresses, apart
from eqcombine.frontend.analysis.memory.effects import Reach, Write, returns_twice, write_of
from eqcombine.frontend.analysis.memory.escapes import Time
from eqcombine.frontend.analysis.memory.objects import Objects
from eqcombine.frontend.analysis.memory.tbaa import TypeTags
from eqcombine.frontend.ir import Block, Instruction

_MAX_STEPS = 400
"""The blocks and writes that one question may look at, which keeps the total linear."""

_TIME = attrgetter("time")


@dataclass(slots=True)
class Read:
    """The bytes that `site` reads, and its type tag if it has one."""

    site: Instruction
    address: Address
    size: int
    tag: str


@dataclass(slots=True)
class _Writer:
    instruction: Instruction
    time: Time
    write: Write
    tag: str


class Aliasing:
    """`effects` lists the instructions of reachable blocks that are not pure."""

    def __init__(self, flow: Flow, effects: list[Instruction], addresses: Addresses) -> None:
        self._flow = flow
        self._bits = flow.function.context.layout.pointer_bits[0]
        self._addresses = addresses
        self.times = {each: (flow.rank[each.block], at) for at, each in enumerate(effects)}
        self.tags = TypeTags(flow.function)
        self._writers: dict[Block, list[_Writer]] = {}
        # At once, since a later edit may remove the capture that a remembered address starts from.
        reentered = any(returns_twice(each, flow.function.context) for each in effects)
        self.objects = Objects(flow, self.times, reentered)

    def _writers_in(self, block: Block) -> list[_Writer]:
        if block not in self._writers:
            context, times = self._flow.function.context, self.times
            self._writers[block] = [
                _Writer(
                    each, times[each], write, self.tags.tag(each) if each.op == ops.STORE else ""
                )
                for each in block.instructions
                if each in times and (write := write_of(each, context))
            ]
        return self._writers[block]

    def unchanged(self, since: Instruction, read: Read) -> bool:
        """Whether the bytes are as they were after the last run of `since`.

        `since` dominates the read and has the same anchor. So the values that the address is made
        from are not recomputed between the two, and mean the same in every write between them.
        """
        top, bottom = since.block, read.site.block
        start, end = self._place(since, 1), self._place(read.site, 0)
        if top is bottom:
            return end - start <= _MAX_STEPS and self._spare(self._writers_in(top)[start:end], read)
        steps = end + len(self._writers_in(top)) - start
        if steps > _MAX_STEPS or not self._spare(self._writers_in(bottom)[:end], read):
            return False
        blocks, seen = [bottom], {top}
        for block in blocks:
            steps += len(self._flow.sources[block])
            for source in self._flow.sources[block][:_MAX_STEPS]:
                if source not in seen:
                    writers = self._writers_in(source)
                    steps += len(writers)
                    if steps > _MAX_STEPS or not self._spare(writers, read):
                        return False
                    seen.add(source)
                    blocks.append(source)
        return steps <= _MAX_STEPS and self._spare(self._writers_in(top)[start:], read)

    def _place(self, instruction: Instruction, after: int) -> int:
        rank, at = self.times[instruction]
        return bisect_left(self._writers_in(instruction.block), (rank, at + after), key=_TIME)

    def _spare(self, writers: list[_Writer], read: Read) -> bool:
        return not any(self._may_change(each, read) for each in reversed(writers))

    def _may_change(self, writer: _Writer, read: Read) -> bool:
        write, base = writer.write, read.address.base
        if write.reach is Reach.EVERYTHING:
            return True
        if write.reach is Reach.ESCAPED and self.objects.others_may_write(base, writer.time):
            return True
        for index in write.operands:
            target = self._addresses.of(writer.instruction.args[index])
            if target.key is read.address.key and write.size is not None:
                if apart(target, write.size, read.address, read.size, self._bits):
                    continue
                if target.terms == read.address.terms:  # A sure overlap outweighs the types.
                    return True
            if read.tag and writer.tag and self.tags.disjoint(read.tag, writer.tag):
                continue
            if self.objects.may_meet(base, self.times[read.site], target.base, writer.time):
                return True
        return False
