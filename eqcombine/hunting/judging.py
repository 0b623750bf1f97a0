"""Whether LLVM misses a fold, and what that costs. LLVM may hang or abort, so use a worker."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from eqcombine import rivals
from eqcombine.extract.cost import costs_for
from eqcombine.extract.measure.codegen import Compile
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.module import Module
from eqcombine.frontend.reader import read_function
from eqcombine.hunting.fold import Fold
from eqcombine.hunting.results import Rival, Saving
from eqcombine.machine_code import MachineCode, machine_code, machine_of
from eqcombine.options import Goal
from eqcombine.verifier.pair import Pair

_PIPELINES: dict[Rival, Callable[[str], str]] = {"o2": rivals.o2, "instcombine": rivals.instcombine}


class Gain(NamedTuple):
    """In the IR, by our cost model."""

    cost: float
    """In simple instructions."""
    instructions: int


def after_llvm(module: str, rival: Rival) -> str:
    return _PIPELINES[rival](module)


def is_proved(fold: Fold) -> bool:
    """As `eqcombine verify` would decide."""
    sides = fold.src, fold.tgt.replace("@tgt(", "@src(", 1)
    old, new = (Module(normalize(fold.module(side))) for side in sides)
    return Pair(old, new).decide(old.functions[0], new.functions[0])[0] == "proved"


class Judge:
    """`@tgt` must beat LLVM's version of `@src` both as it is written and after the same passes.
    A `@tgt` that LLVM turns back into `@src` is a choice of its own, and no miss."""

    def __init__(self, rival: Rival, goal: Goal, compile: Compile) -> None:
        self.goal, self._compile = goal, compile
        self.optimized = lru_cache(maxsize=64)(lambda module: after_llvm(module, rival))

    def gain(self, fold: Fold) -> Gain:
        source, *targets = map(self._priced, self._versions(fold))
        cost = source.cost - max(each.cost for each in targets)
        return Gain(round(cost, 2), source.instructions - targets[0].instructions)

    def saving(self, fold: Fold) -> Saving | None:
        """None if the code generator fails on it. Part of a saving may be registers that only the
        call of an extra use had to save, so the smaller saving with a store in its place counts."""
        savings = [self._saving(each) for each in dict.fromkeys([fold, fold.with_stores()])]
        return self._least(savings)

    def _saving(self, fold: Fold) -> Saving | None:
        source, *targets = map(self.compiled, self._versions(fold))
        return self._least(
            [
                Saving(source.instructions - each.instructions, source.size - each.size)
                if source and each
                else None
                for each in targets
            ]
        )

    def _least(self, savings: Sequence[Saving | None]) -> Saving | None:
        known = list(filter(None, savings))
        return None if None in savings else min(known, key=lambda each: each.rank(self.goal))

    def compiled(self, module: str) -> MachineCode | None:
        parsed = Module(module)
        machine = machine_of(parsed)
        assert machine
        return machine_code(parsed.functions[0], parsed.context, machine, self._compile)

    def _versions(self, fold: Fold) -> list[str]:
        source, target = (normalize(fold.module(side)) for side in (fold.src, fold.tgt))
        return [self.optimized(source), target, self.optimized(target)]

    def _priced(self, module: str) -> Gain:
        parsed = Module(module)
        function = read_function(parsed.functions[0], parsed.context)
        costs, body = costs_for(function, self.goal), function.instructions()
        return Gain(sum(map(costs.cost, body)) / costs.simple, len(body))
