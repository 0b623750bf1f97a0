"""Loads whose values go nowhere, and allocas that are written but never read."""

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory.effects import action, is_plain_load
from eqcombine.frontend.analysis.memory.objects import origins
from eqcombine.frontend.ir import Function, Instruction
from eqcombine.frontend.values import Value

TARGETS = {
    "store": 1, "memset": 0, "memcpy": 0, "memmove": 0, "lifetime.start": 0, "lifetime.end": 0,
}  # fmt: skip


def unobservable(function: Function, flow: Flow) -> list[list[Instruction]]:
    """Groups to erase, each whole or not at all. No instruction outside a group uses one in it."""
    instructions = function.instructions()
    needed = _needed(instructions, flow)
    idle = {each: place for place, each in enumerate(instructions) if each not in needed}
    groups, seen = [], set()
    for first in idle:
        if first not in seen:
            group = [first]
            seen.add(first)
            for member in group:
                for other in *member.users, *member.args:
                    if isinstance(other, Instruction) and other in idle and other not in seen:
                        seen.add(other)
                        group.append(other)
            groups.append(sorted(group, key=idle.__getitem__, reverse=True))
    return groups


def _needed(instructions: list[Instruction], flow: Flow) -> set[Value]:
    """What the effects use. A write into an alloca is an effect only once the alloca is needed."""
    pending: list[Value] = []
    writes: dict[Value, list[Instruction]] = {}
    for each in instructions:
        if each.pinned or each.block not in flow.rank:
            pending.append(each)
        elif not (each.pure or each.op == ops.ALLOCA or is_plain_load(each)):
            allocas = _written_allocas(each)
            for alloca in allocas:
                writes.setdefault(alloca, []).append(each)
            if not allocas:
                pending.append(each)
    needed: set[Value] = set()
    while level := set(pending) - needed:
        needed |= level
        pending = [arg for value in level for arg in value.args]
        pending += [write for alloca in level & writes.keys() for write in writes[alloca]]
    return needed


def _written_allocas(instruction: Instruction) -> list[Value]:
    """The allocas that an instruction may write into. Empty if it has any other effect."""
    index = TARGETS.get(action(instruction))
    targets = None if index is None else origins(instruction.args[index])
    return targets if targets and all(each.op == ops.ALLOCA for each in targets) else []
