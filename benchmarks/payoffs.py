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

from eqcombine.extract.measure.codegen import compile_module
from eqcombine.extract.measure.judge import Judge, Version
from eqcombine.extract.measure.machine import Machine
from eqcombine.extract.measure.planner import promise
from eqcombine.extract.measure.variants import KINDS, RULES, Origin, Site, Variants
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.module import Module, count_instructions
from eqcombine.options import Goal, Options
from eqcombine.outcome import Task
from eqcombine.pipeline import optimize_functions

_FIRST = "freeze-counters"
_MAX_INSTRUCTIONS = 600
_MOVES_PER_SAMPLE = 6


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
    texts = [text for text in module.functions if count_instructions(text) <= _MAX_INSTRUCTIONS]
    tasks = [Task(text, module.context_of(text)) for text in texts]
    for task, new in zip(tasks, optimize_functions(tasks, Options(goal, trials=1)), strict=True):
        judge = Judge(task.text, task.context, machine, compile_module, goal == "size")
        origin = Origin(new.text, new.places, runners_up=new.runners_up)
        variants = Variants(origin, task.context, KINDS)
        start = variants.sites[RULES]
        started = optimized = judge.measure(new.text, timed=False)
        if counters := variants.sites[_FIRST]:
            frozen = judge.measure(variants.make(start + counters)[0], timed=False)
            if judge.gain(optimized, frozen) > 0:
                start, started = start + counters, frozen
        yield Subject(judge, variants, optimized, start, started)


def gain_of(subject: Subject, batch: list[Site]) -> float:
    judge, variants, old, start = subject.judge, subject.variants, subject.started, subject.start
    if batch[0].kind == RULES:
        return judge.gain(judge.original, subject.optimized)
    if batch[0].kind == _FIRST:
        old, start = subject.optimized, variants.sites[RULES]
    return judge.gain(old, judge.measure(variants.make(start + batch)[0], timed=False))


def payoff(kind: str, everyone: list[Subject], samples: int) -> tuple[float, float]:
    """The mean and the standard deviation of one move's gain."""
    size = _MAX_INSTRUCTIONS if kind == RULES else _MOVES_PER_SAMPLE
    batches = [
        (subject, subject.variants.sites[kind][start : start + size])
        for subject in everyone
        for start in range(0, len(subject.variants.sites[kind]), size)
    ]
    seen = []
    for subject, batch in Random(kind).sample(batches, min(samples, len(batches))):
        gain = gain_of(subject, batch)
        weights = [1 if subject.judge.for_size else site.heat for site in batch]
        scale = sum(weight**2 for weight in weights) ** 0.5
        seen.append((gain / scale, sum(weights) / scale))
    if not seen:
        return 0, 0
    moves = sum(count**2 for _, count in seen)
    mean = sum(gain * count for gain, count in seen) / moves
    deviation = 1.25 * sum(abs(gain - mean * count) for gain, count in seen) / len(seen)
    # Less half its standard error, or a lucky mean would make a thousand moves look a sure gain.
    mean -= deviation / moves**0.5 / 2
    # Many kinds lose far more than they ever gain, so the spread is fitted to the gains alone.
    gained = sum(max(gain, 0) for gain, _ in seen)

    def error(spread: float) -> float:
        return abs(gained - sum(promise(mean * count, spread**2) for _, count in seen))

    return mean, min((deviation * tenths / 10 for tenths in range(4, 16)), key=error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--goal", choices=("size", "speed"), default="size")
    parser.add_argument("--samples", type=int, default=60, help="for each kind")
    arguments = parser.parse_args()
    everyone = [each for path in arguments.files for each in subjects(path, arguments.goal)]
    for kind in KINDS:
        print("{:20}{:8.2f}{:8.2f}".format(kind, *payoff(kind, everyone, arguments.samples)))


if __name__ == "__main__":
    main()
