"""`--prove`: an optimized function stands only if the verifier proves the whole of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from time import process_time

from eqcombine.frontend.module import count_instructions
from eqcombine.frontend.reader import read_function
from eqcombine.options import Options
from eqcombine.outcome import Outcome, Task
from eqcombine.pipeline import optimize_functions
from eqcombine.verifier.gaps import Gap
from eqcombine.verifier.pair import FunctionPair

_SHARE_OF_WORK = 1 / 2
"""The part of `verify`'s limit on work that a proof gets. Few need more, and failures use all."""
_BUDGET, _MIN_RUNS, _MAX_RUNS = 2000, 3, 10
"""A function of n instructions is optimized again `_BUDGET // n` times, within these bounds."""
_MANY_RUNS = 8
_FINE, _COARSE = (1, 2), (6, 4)
"""How many places are vetoed around a gap at first, and the factor by which that grows while the
gap stays. `_FINE` is for functions that get `_MANY_RUNS`."""
_PREFIXES = (2, 8)
"""If vetoes fail, only the first half of the changes is tried, and then the first eighth."""
_SAME_BLOCK, _NEXT_BLOCK = 4, 20
"""What counts as the distance in instructions, where just the block is known."""


def proved_outcomes(
    tasks: Sequence[Task], outcomes: Sequence[Outcome], options: Options
) -> list[Outcome]:
    """The outcomes without their unproved changes, measured where the task asks for that."""
    kept = [_keep_proved(*each, options) for each in zip(tasks, outcomes, strict=True)]
    tasks, outcomes = [task for task, _ in kept], [outcome for _, outcome in kept]
    return _measured(tasks, outcomes, options) if any(t.machine for t in tasks) else outcomes


def proved_task(task: Task, options: Options) -> Task:
    """The task that leaves out the changes that cannot be proved."""
    return _keep_proved(task, optimize_functions([task], options)[0], options)[0]


def _gap(task: Task, text: str) -> Gap | None:
    pair = FunctionPair(task.text, text, (task.context, task.context))
    return None if text == task.text else pair.gap(_SHARE_OF_WORK)


def _measured(tasks: list[Task], outcomes: list[Outcome], options: Options) -> list[Outcome]:
    """Searches for better machine code. If the verifier cannot prove what the search finds, the
    choice is only between the proved function and the input."""
    from eqcombine.measuring import measure_all

    results = measure_all(tasks, outcomes, options)
    for place, (task, proved) in enumerate(zip(tasks, outcomes, strict=True)):
        if results[place].text != proved.text and _gap(task, results[place].text):
            [result] = measure_all([task], [proved], options._replace(trials=0))
            if result.text != proved.text:
                result.report.turn_down()
                result = Outcome(task.text, result.report, result.seconds)
            results[place] = result
    return results


def _keep_proved(task: Task, outcome: Outcome, options: Options) -> tuple[Task, Outcome]:
    started, first = process_time(), outcome
    if gap := _gap(task, outcome.text):
        task, outcome = _around_gaps(task, outcome, gap, options)
        outcome.report.unproved = max(1, first.report.changes - outcome.report.changes)
    return task, replace(outcome, seconds=first.seconds + process_time() - started)


def _around_gaps(task: Task, outcome: Outcome, gap: Gap, options: Options) -> tuple[Task, Outcome]:
    """Vetoes the changes nearest to where the proof stopped, until it goes through."""
    runs = max(_MIN_RUNS, min(_MAX_RUNS, _BUDGET // count_instructions(task.text)))
    (first, growth), visits = _FINE if runs >= _MANY_RUNS else _COARSE, Counter[str]()
    limits = [outcome.report.changes // each for each in _PREFIXES]
    while gap.stop and (runs or limits):
        if runs:
            places = _nearest_first(outcome, gap, task)
            count = first * growth ** visits[gap.stop.block.name]
            visits[gap.stop.block.name] += 1
            task, runs = replace(task, vetoed=task.vetoed.union(places[:count])), runs - 1
        else:
            task = replace(task, change_limit=min(limits.pop(0), outcome.report.changes))
        [outcome] = optimize_functions([task], options)
        if not (found := _gap(task, outcome.text)):
            return task, outcome
        gap = found
    task = replace(task, change_limit=0)
    return task, optimize_functions([task], options)[0]


def _nearest_first(outcome: Outcome, gap: Gap, task: Task) -> list[str]:
    """The places of the changes, by their distance from the gap.

    Most blocks keep their names, so one search covers the control flow of both versions.
    """
    assert gap.stop
    neighbours: dict[str, list[str]] = {}
    functions = [read_function(text, task.context) for text in (task.text, outcome.text)]
    for block in (block for each in functions for block in each.blocks):
        around = (*block.predecessors, *block.successors)
        neighbours.setdefault(block.name, []).extend(each.name for each in around)
    walk = list(dict.fromkeys(each.block.name for each in (gap.stop, *gap.olds, *gap.news)))
    steps = dict.fromkeys(walk, 0)
    for name in walk:
        for other in (each for each in neighbours.get(name, ()) if each not in steps):
            steps[other] = steps[name] + 1
            walk.append(other)

    def distance(place: str) -> float:
        name, _, position = place.rpartition(":")
        exact = [
            abs(each.position - float(position)) for each in gap.olds if each.block.name == name
        ]
        return min(exact, default=_SAME_BLOCK + _NEXT_BLOCK * steps.get(name, 2))

    return sorted(dict.fromkeys(outcome.places), key=distance)
