"""Whether LLVM misses a fold, and what that costs. LLVM may hang or abort, so use a worker."""

from functools import lru_cache
from typing import NamedTuple

from eqcombine import rivals
from eqcombine.extract.cost import costs_for
from eqcombine.extract.measure.codegen import Compile
from eqcombine.frontend.module import Module
from eqcombine.frontend.reader import read_function
from eqcombine.hunting.fold import Fold
from eqcombine.hunting.results import Rival, Saving
from eqcombine.machine_code import MachineCode, machine_code, machine_of
from eqcombine.options import Goal
from eqcombine.verifier.pair import Pair


class Gain(NamedTuple):
    """What is saved in the IR, by our cost model."""

    cost: float
    """In simple instructions."""
    instructions: int


def after_llvm(module: str, rival: Rival) -> str:
    return rivals.o2(module) if rival == "o2" else rivals.instcombine(module)


def is_proved(fold: Fold) -> bool:
    """Whether `eqcombine verify` proves it."""
    renamed = fold._replace(tgt=fold.tgt.replace("@tgt(", "@src(", 1))
    old, new = map(Module, renamed.sides())
    return Pair(old, new).functions(old.functions[0], new.functions[0]).gap() is None


class Judge:
    """`@tgt` must beat LLVM's version of `@src` both as it is written and after the same passes.
    If LLVM turns `@tgt` back into `@src`, it has not missed the fold but rejected it."""

    def __init__(self, rival: Rival, goal: Goal, compile: Compile) -> None:
        self.goal, self._compile = goal, compile
        self.optimized = lru_cache(maxsize=64)(lambda module: after_llvm(module, rival))

    def gain(self, fold: Fold) -> Gain:
        source, *targets = map(self._priced, self._versions(fold))
        cost = source.cost - max(each.cost for each in targets)
        return Gain(round(cost, 2), source.instructions - targets[0].instructions)

    def saving(self, fold: Fold) -> Saving | None:
        """The least saving over all the ways to compare, or None if the code generator fails.

        An extra use is written as a call, and part of a saving may be only the registers that this
        call had to save. So the fold is also compiled with a store in the call's place.
        """
        savings = []
        for each in dict.fromkeys([fold, fold.with_stores()]):
            source, *targets = map(self.compiled, self._versions(each))
            for code in targets:
                if not source or not code:
                    return None
                instructions = source.instructions - code.instructions
                savings.append(Saving(instructions, source.size - code.size))
        return min(savings, key=lambda each: each.rank(self.goal))

    def compiled(self, module: str) -> MachineCode | None:
        parsed = Module(module)
        machine = machine_of(parsed)
        assert machine
        return machine_code(parsed.functions[0], parsed.context, machine, self._compile)

    def _versions(self, fold: Fold) -> list[str]:
        """`@src` after LLVM's passes, and then `@tgt` before and after them."""
        source, target = fold.sides()
        return [self.optimized(source), target, self.optimized(target)]

    def _priced(self, module: str) -> Gain:
        parsed = Module(module)
        function = read_function(parsed.functions[0], parsed.context)
        costs, body = costs_for(function, self.goal), function.instructions()
        return Gain(sum(map(costs.cost, body)) / costs.simple, len(body))
