"""Learn what each kind of move gains, as rows for `extract/measure/payoffs.py`.

    python -m benchmarks.payoffs --goal size FILE...

The files must share one target. Each sample makes a few moves of one kind in one function, after
the loop counters were frozen if that paid, as the search would have them.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eqcombine.extract.measure.codegen import compile_module
from eqcombine.extract.measure.judge import Judge, Version
from eqcombine.extract.measure.machine import Machine
from eqcombine.extract.measure.payoffs import Payoff
from eqcombine.extract.measure.planner import promise
from eqcombine.extract.measure.variants import KINDS, RULES, Origin, Site, Variants
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.module import Module, count_instructions
from eqcombine.options import Goal, Options
from eqcombine.outcome import Task
from eqcombine.pipeline import optimize_functions

_FIRST = "freeze-counters"
_MAX_INSTRUCTIONS, _ENOUGH_FUNCTIONS = 600, 5
"""Larger functions are slow to sample, so they serve only the kinds that few small ones have."""
_MOVES_PER_SAMPLE = 6
_TAME_SHARE = 0.9


class Subject(NamedTuple):
    judge: Judge
    variants: Variants
    optimized: Version
    start: list[Site]
    """The optimizer's changes, and the frozen counters if they gain."""
    started: Version


def subjects(path: Path, goal: Goal) -> Iterator[Subject]:
    module = Module(normalize(path.read_bytes()))
    machine = Machine.of(module)
    assert machine
    tasks = [Task(text, module.context_of(text)) for text in module.functions]
    for task, new in zip(tasks, optimize_functions(tasks, Options(goal, trials=1)), strict=True):
        judge = Judge(task.text, task.context, machine, compile_module, goal == "size")
        origin = Origin(new.text, new.places, runners_up=new.runners_up)
        variants = Variants(origin, task.context, KINDS)
        start = variants.sites[RULES]
        started = optimized = judge.measure(new.text)
        if counters := variants.sites[_FIRST]:
            frozen = judge.measure(variants.make(start + counters)[0])
            if judge.gain(optimized, frozen) > 0:
                start, started = start + counters, frozen
        yield Subject(judge, variants, optimized, start, started)


def gain_of(subject: Subject, batch: list[Site]) -> float:
    judge, variants, old, start = subject.judge, subject.variants, subject.started, subject.start
    if batch[0].kind == RULES:
        return judge.gain(judge.original, subject.optimized)
    if batch[0].kind == _FIRST:
        old, start = subject.optimized, variants.sites[RULES]
    return judge.gain(old, judge.measure(variants.make(start + batch)[0]))


def payoff(kind: str, everyone: list[Subject], samples: int) -> Payoff:
    everyone = [each for each in everyone if each.variants.sites[kind]]
    small = [each for each in everyone if count_instructions(each.judge.text) <= _MAX_INSTRUCTIONS]
    everyone = small if len(small) >= _ENOUGH_FUNCTIONS else everyone
    sloped = any(site.extent for each in everyone for site in each.variants.sites[kind])
    size = _MAX_INSTRUCTIONS if kind == RULES else 1 if sloped else _MOVES_PER_SAMPLE
    batches = [
        (subject, subject.variants.sites[kind][start : start + size])
        for subject in everyone
        for start in range(0, len(subject.variants.sites[kind]), size)
    ]
    chosen = Random(kind).sample(batches, min(samples * (1 + sloped), len(batches)))
    return _fitted(np.array([_sample(*each) for each in chosen])) if chosen else Payoff(0, 0)


def _sample(subject: Subject, batch: list[Site]) -> list[float]:
    """The gain, the number of moves and their extent, scaled to the variance of one move."""
    weights = np.array([1 if subject.judge.for_size else site.heat for site in batch])
    extents = np.array([site.extent for site in batch])
    scale = (weights**2 @ (1 + extents)) ** 0.5
    return [each / scale for each in (gain_of(subject, batch), weights.sum(), weights @ extents)]


def _fitted(samples: NDArray[np.float64]) -> Payoff:
    gains, sizes = samples[:, 0], samples[:, 1:]
    if sizes[:, 1].any():  # One wild sample would decide the slope.
        limit = 2 * np.quantile(abs(gains), _TAME_SHARE) or np.inf
        gains = gains.clip(-limit, limit)
    mean, slope = np.linalg.lstsq(sizes, gains)[0]
    deviation = 1.25 * abs(gains - sizes @ (mean, slope)).mean()
    # Less half its standard error, or a lucky mean would make a thousand moves look a sure gain.
    mean -= deviation / np.linalg.norm(sizes[:, 0]) / 2

    # Many kinds lose far more than they ever gain, so the spread is fitted to the gains alone.
    def error(spread: float) -> float:
        promised = sum(promise(each, spread**2) for each in sizes @ (mean, slope))
        return float(abs(gains.clip(0).sum() - promised))

    spread = min((deviation * tenths / 10 for tenths in range(4, 16)), key=error)
    return Payoff(mean, max(spread, abs(slope)), slope)  # A few samples fit too well.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--goal", choices=("size", "speed"), default="size")
    parser.add_argument("--samples", type=int, default=60, help="for each kind")
    arguments = parser.parse_args()
    everyone = [each for path in arguments.files for each in subjects(path, arguments.goal)]
    for kind in KINDS:
        print("{:20}{:8.2f}{:8.2f}{:8.2f}".format(kind, *payoff(kind, everyone, arguments.samples)))


if __name__ == "__main__":
    main()
