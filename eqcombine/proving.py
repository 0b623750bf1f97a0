"""`--prove`: an optimized function stands only if the verifier proves the whole of it."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from time import process_time

from eqcombine.options import Options
from eqcombine.outcome import Outcome, Task
from eqcombine.pipeline import optimize_functions
from eqcombine.verifier.pair import FunctionPair

_MAX_VETOES = 4
"""How often to search for a change that cannot be proved. Then the changes after it go too."""


def is_proved(task: Task, text: str) -> bool:
    pair = FunctionPair(task.text, text, (task.context, task.context))
    return text == task.text or pair.decide(refutes=False)[0] == "proved"


def proved_outcomes(
    tasks: Sequence[Task], outcomes: Sequence[Outcome], options: Options
) -> list[Outcome]:
    """Each without the changes that cannot be proved, and measured if its task asks for that."""
    kept = [_keep_proved(*each, options) for each in zip(tasks, outcomes, strict=True)]
    tasks, outcomes = [task for task, _ in kept], [outcome for _, outcome in kept]
    return _measured(tasks, outcomes, options) if any(t.machine for t in tasks) else outcomes


def proved_task(task: Task, options: Options) -> Task:
    """The task that leaves out the changes that cannot be proved."""
    return _keep_proved(task, optimize_functions([task], options)[0], options)[0]


def _measured(tasks: list[Task], outcomes: list[Outcome], options: Options) -> list[Outcome]:
    """Where the result of the search cannot be proved, the machine only chooses between the
    proved function and the input."""
    from eqcombine.measuring import measure_all

    results = measure_all(tasks, outcomes, options)
    for place, (task, proved) in enumerate(zip(tasks, outcomes, strict=True)):
        if results[place].text != proved.text and not is_proved(task, results[place].text):
            [result] = measure_all([task], [proved], replace(options, trials=0))
            if result.text != proved.text:
                result.report.turn_down()
                result = Outcome(task.text, result.report, result.seconds)
            results[place] = result
    return results


def _keep_proved(task: Task, outcome: Outcome, options: Options) -> tuple[Task, Outcome]:
    started, first = process_time(), outcome
    proves = cache(lambda text: is_proved(task, text))
    best, known, vetoes = (task, outcome), 0, 0
    while not proves(outcome.text):
        limited = _with_limits(task, options)
        counts = range(known + 1, len(outcome.places))
        known += bisect_left(counts, True, key=lambda count: not proves(limited(count)[1].text))
        best = limited(known)
        if not proves(best[1].text):  # A veto has changed what came before it.
            known, best = 0, limited(0)
        if (vetoes := vetoes + 1) > _MAX_VETOES:
            break
        task = replace(task, vetoed=task.vetoed | {*outcome.places[known : known + 1]})
        best = task, (outcome := optimize_functions([task], options)[0])
    task, outcome = best
    outcome.report.unproved = vetoes and max(1, first.report.changes - outcome.report.changes)
    return task, replace(outcome, seconds=first.seconds + process_time() - started)


def _with_limits(task: Task, options: Options) -> Callable[[int], tuple[Task, Outcome]]:
    """What the first so many changes give."""

    @cache
    def limited(count: int) -> tuple[Task, Outcome]:
        shorter = replace(task, change_limit=count)
        return shorter, optimize_functions([shorter], options)[0]

    return limited
