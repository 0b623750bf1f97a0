"""All that a report says of one finding's code. This must run in a worker."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from eqcombine.hunting.confirming import Missed
from eqcombine.hunting.generalizing import NOT_ON_VALUES, Generalization, generalize
from eqcombine.hunting.judging import Judge, is_proved
from eqcombine.hunting.results import Rival, Saving
from eqcombine.hunting.targets import TARGETS
from eqcombine.options import Options
from eqcombine.running.code_generator import CodeGenerator

_NOISE = re.compile(r"^(?:;|source_filename).*\n| *; preds = .*", re.MULTILINE)


class Description(NamedTuple):
    is_proved: bool
    generalization: Generalization
    llvm_gives: str
    assembly: dict[str, str]
    machine: dict[str, Saving]


def describe(found: Sequence[Missed], rival: Rival, options: Options) -> list[Description | None]:
    """The description of each finding, or None if it gains on no target."""
    with CodeGenerator() as generator:
        judge = Judge(rival, options.goal, generator.compile)
        return [_describe(each, judge, options.measures) for each in found]


def _describe(missed: Missed, judge: Judge, measures: bool) -> Description | None:
    fold, machine, assembly = missed.fold, {}, {}
    src, tgt = fold.sides()
    optimized = judge.optimized(src)
    if measures:
        others = (each for each in TARGETS if each.name != missed.target.name)
        savings = {each.name: judge.saving(fold.on(each)) for each in others}
        machine = {missed.target.name: missed.saving} | {n: s for n, s in savings.items() if s}
        if not any(each.is_gain(judge.goal) for each in machine.values()):
            return None
        codes = {"src": judge.compiled(optimized), "tgt": judge.compiled(tgt)}
        assembly = {side: code.assembly for side, code in codes.items() if code}
    generalization = generalize(missed.example) if missed.example else NOT_ON_VALUES
    gives = _NOISE.sub("", optimized)
    return Description(is_proved(fold), generalization, gives, assembly, machine)
