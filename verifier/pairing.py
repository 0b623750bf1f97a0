"""Guessing which allocas and loop phis of two functions correspond. Each guess is then proved."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Block, Function, Instruction, Local
from eqcombine.frontend.values import Symbol, Value
from eqcombine.verifier.text import template

Footprint = Counter[Hashable]
_MAX_USERS = 300
_NAME_WEIGHT = 4


class Pairing:
    def __init__(self, src: Function, tgt: Function) -> None:
        self._numbers: dict[Block, int] = {
            block: number for each in (src, tgt) for number, block in enumerate(each.blocks)
        }

    def allocas(self, olds: list[Instruction], news: list[Instruction]) -> dict[Local, Instruction]:
        return _aligned(olds, news, template, self._effects)

    def phis(self, olds: list[Instruction], news: list[Instruction]) -> dict[Local, Instruction]:
        return _aligned(olds, news, lambda phi: phi.type, self._surroundings)

    def _effects(self, value: Instruction) -> Footprint:
        """The effects that a value reaches through pure instructions other than phis."""
        footprint: Footprint = Counter()
        if not value.name[1:].isdigit():
            footprint[value.name] = _NAME_WEIGHT
        reached: list[Instruction] = [value]
        for each in reached:
            for user in each.users if len(reached) < _MAX_USERS else ():
                if not user.pure or user.op == ops.PHI:
                    footprint[self._numbers[user.block], user.op, user.args.index(each)] += 1
                elif user not in reached:
                    reached.append(user)
        return footprint

    def _surroundings(self, phi: Instruction) -> Footprint:
        footprint = self._effects(phi)
        for source, value in zip(phi.incoming, phi.args, strict=True):
            for depth, values in enumerate(([value], () if value.op == ops.PHI else value.args)):
                for each in values:
                    home = self._numbers[each.block] if isinstance(each, Instruction) else None
                    footprint[
                        self._numbers[source], depth, each.op, home, _identity(each, phi)
                    ] += 1
        return footprint


def _identity(value: Value, phi: Instruction) -> Hashable:
    """What both functions can say of a phi's input: which leaf it is, or whether it is the phi."""
    if isinstance(value, Symbol):
        return repr(value.text)
    if value.op == ops.CONST:
        return repr(value.imm)
    return value.name if isinstance(value, Local) and value.op == ops.ARGUMENT else value is phi


def _aligned(
    olds: Sequence[Instruction],
    news: Sequence[Instruction],
    kind: Callable[[Instruction], Hashable],
    footprint: Callable[[Instruction], Footprint],
) -> dict[Local, Instruction]:
    """The partner of each old instruction that has one: the most alike that keep their order."""
    befores, afters = ([(kind(each), footprint(each)) for each in side] for side in (olds, news))
    best: list[tuple[float, tuple[tuple[int, int], ...]]] = [(0, ())] * (len(news) + 1)
    for i, (old_kind, before) in enumerate(befores):
        previous, best = best, best[:1]
        for j, (new_kind, after) in enumerate(afters):
            options = [previous[j + 1], best[j]]
            if old_kind == new_kind:
                likeness = (before & after).total() / max((before | after).total(), 1)
                options.append((previous[j][0] + 0.5 + likeness, (*previous[j][1], (i, j))))
            best.append(max(options, key=lambda option: option[0]))
    return {olds[i]: news[j] for i, j in best[-1][1]}
