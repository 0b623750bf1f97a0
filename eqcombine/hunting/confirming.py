"""Asking LLVM about minimal examples. This must run in a worker, as LLVM may hang or abort."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from eqcombine import rivals
from eqcombine.extract.cost import costs_for
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.module import Module
from eqcombine.frontend.reader import read_function
from eqcombine.hunting.example import Example, without_noundef
from eqcombine.hunting.results import Rival
from eqcombine.options import Goal

_PIPELINES: dict[Rival, Callable[[str], str]] = {"o2": rivals.o2, "instcombine": rivals.instcombine}


class _Size(NamedTuple):
    cost: float
    instructions: int


@dataclass(frozen=True, slots=True)
class Missed:
    example: Example
    gain: float
    """In the cost of simple instructions."""
    instructions: int


def after_llvm(modules: Sequence[rivals.Request], rival: Rival) -> list[str]:
    return [_PIPELINES[rival](module.text) for module in modules]


def confirm(examples: Sequence[Example], rival: Rival, goal: Goal) -> list[Missed | None]:
    return [_confirmed(example, rival, goal) for example in examples]


def _confirmed(example: Example, rival: Rival, goal: Goal) -> Missed | None:
    """With the fewest extra uses, and no `noundef`, under which LLVM still misses it."""
    missed = _missed(example._replace(used=()), rival, goal)
    if not missed and example.used and (missed := _missed(example, rival, goal)):
        for node in example.used:
            used = tuple(each for each in missed.example.used if each != node)
            missed = _missed(example._replace(used=used), rival, goal) or missed
    return missed and (_missed(without_noundef(missed.example), rival, goal) or missed)


def _missed(example: Example, rival: Rival, goal: Goal) -> Missed | None:
    """A target that LLVM turns back into the source is a choice of its own, and no miss."""
    text = normalize(example.text)
    source, target = _measured(text, goal)
    if source.cost <= target.cost or source.instructions < target.instructions:
        return None
    source, reached = _measured(_PIPELINES[rival](text), goal)
    if source.cost <= max(target.cost, reached.cost) or source.instructions < target.instructions:
        return None
    gain = round(source.cost - target.cost, 2)
    return Missed(example, gain, source.instructions - target.instructions)


def _measured(text: str, goal: Goal) -> list[_Size]:
    module = Module(text)
    functions = [read_function(each, module.context) for each in module.functions]
    costs, bodies = costs_for(functions[0], goal), (each.instructions() for each in functions)
    return [_Size(sum(map(costs.cost, body)) / costs.simple, len(body)) for body in bodies]
