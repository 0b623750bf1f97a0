"""Keeping a variable in a stack slot of its own.

Where more phis meet than there are registers, the allocator often spills those of one variable to
different slots, and then copies between the slots on every edge.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache, partial

from eqcombine.extract.measure.moves.move import Move, can_rewire, redirect, uses_of
from eqcombine.frontend import builder, cfg, ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory.effects import returns_twice
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import Value

_Variable = dict[Block, Instruction]
"""Phis that feed each other, with at most one in a block."""

_LEAST_PHIS = 4
_CROWD, _FEW = 10, 4
"""If a block has more phis than the first, variables are spilled until it has only the second."""


def spill_variables(flow: Flow) -> Iterator[Move]:
    """It is one move, since a few alone gain nothing. The hottest stay.

    After a `longjmp`, a slot would hold a later value than a phi.
    """
    function = flow.function
    crowds = Counter({block: len(list(block.phis())) for block in flow.order})
    if max(crowds.values()) <= _CROWD or not cfg.may_restructure(function):
        return
    if any(returns_twice(each, function.context) for each in function.instructions()):
        return

    def heat(variable: _Variable) -> int:
        return sum(flow.frequency[user.block] for phi in variable.values() for user in phi.users)

    def spill_all() -> None:
        for variable in chosen:
            _spill(flow, variable)

    chosen = []
    for variable in sorted(_variables(flow), key=heat):
        if len(variable) >= _LEAST_PHIS and max(crowds[block] for block in variable) > _FEW:
            crowds.subtract(variable.keys())
            chosen.append(variable)
    if chosen:
        yield Move("", flow.order[0], spill_all, len(chosen))


def _variables(flow: Flow) -> list[_Variable]:
    """A phi that may return a tail call's result stays, so that the call can become a jump."""
    phis = [
        phi
        for block in flow.order
        if all(cfg.can_split_edge(source, block) for source in block.predecessors)
        for phi in block.phis()
        if can_rewire(phi) and (phi.type.text == "ptr" or phi.type.kind is Kind.INT)
        if not phi.type.scalable
        if len(block.edges) > 1 or not any(map(_is_tail_call, phi.args))
    ]
    variables: dict[Value, _Variable] = {phi: {phi.block: phi} for phi in phis}
    for phi in phis:
        for arg in filter(variables.__contains__, phi.args):
            smaller, larger = sorted((variables[phi], variables[arg]), key=len)
            if smaller.keys().isdisjoint(larger.keys()):
                larger.update(smaller)
                variables.update(dict.fromkeys(smaller.values(), larger))
    return list({id(each): each for each in variables.values()}.values())


def _is_tail_call(value: Value) -> bool:
    return isinstance(value, Instruction) and value.call.tail == "tail"


class _Contents:
    """What the slot holds. On entry to a block that has one of the phis, it is that phi."""

    def __init__(self, flow: Flow, phis: _Variable) -> None:
        self._flow, self._phis = flow, phis
        edges = Counter(arg for phi in phis.values() for arg in phi.args)
        self.early = {
            each.block: each
            for each, count in edges.items()
            if count > 1 and isinstance(each, Instruction) and each.op != ops.PHI
            if each is not each.block.terminator
        }
        """The values that several edges carry. They are stored once, as soon as they are made."""
        self.at_end: dict[Block, Value | None] = {}
        before = None
        while before != self.at_end:
            before = dict(self.at_end)
            for block in flow.order:
                self.at_end[block] = self.before(block.terminator)

    def before(self, point: Instruction) -> Value | None:
        """None if that depends on the path."""
        block = point.block
        if block in self.early and self.early[block].position < point.position:
            return self.early[block]
        if block in self._phis:
            return self._phis[block]
        arriving = {self.at_end[each] for each in self._flow.sources[block] if each in self.at_end}
        return arriving.pop() if len(arriving) == 1 else None


def _spill(flow: Flow, phis: _Variable) -> None:
    """A use loads the value if the slot still holds it. Other uses share a load at the phi."""
    function, contents = flow.function, _Contents(flow, phis)
    context, type_ = function.context, next(iter(phis.values())).type
    align = context.layout.alignment(type_)
    slot = builder.alloca(type_, context.type("ptr"), align, flow.order[0].instructions[0])
    load = cache(partial(builder.load, type_, slot, align))
    stores = [
        (value, source, block)
        for block, phi in phis.items()
        for source, value in dict(zip(phi.incoming, phi.args, strict=True)).items()
        if contents.at_end[source] is not value
    ]
    members = set(phis.values())
    for value in (*phis.values(), *contents.early.values()):
        for use in uses_of(value):
            in_register = value.op != ops.PHI and use.point.block is value.block
            if contents.before(use.point) is value and not (in_register or use.user in members):
                redirect([use], load(use.point))
    for block, value in contents.early.items():
        builder.store(value, slot, align, block.instructions[block.index(value) + 1])
    for stored, source, block in stores:
        edge = source if len(source.edges) == 1 else cfg.split_edge(function, source, block)
        builder.store(stored, slot, align, edge.terminator)
    for phi in phis.values():
        phi.set_inputs([])
    for block, phi in phis.items():
        if phi.users and (first := block.after_phis()):
            phi.replace(builder.load(type_, slot, align, first))
        else:
            phi.erase()
    flow.rebuild()
