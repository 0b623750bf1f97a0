"""`--prove`: an optimized function stands only if the verifier proves the whole of it."""

from collections.abc import Sequence
from dataclasses import replace
from time import process_time

from eqcombine.frontend.module import count_instructions
from eqcombine.options import Options
from eqcombine.outcome import Outcome, Task
from eqcombine.pipeline import optimize_functions
from eqcombine.verifier.pair import FunctionPair

_BUDGET = 1000
"""A function of n instructions is optimized again `_BUDGET // n` times, within these bounds."""
_MIN_RUNS, _MAX_RUNS = 4, 16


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
    started, search = process_time(), _Search(task, options)
    if not search.proves(outcome):
        first, (task, outcome) = outcome, search.run(outcome)
        outcome.report.unproved = max(1, first.report.changes - outcome.report.changes)
        outcome = replace(outcome, seconds=first.seconds)
    return task, replace(outcome, seconds=outcome.seconds + process_time() - started)


class _Search:
    """Bisects for the first changes that cannot be proved, vetoes them, and tries again."""

    def __init__(self, task: Task, options: Options) -> None:
        self._task, self._options = task, options
        self._verdicts: dict[str, bool] = {}
        self._runs = max(_MIN_RUNS, min(_MAX_RUNS, _BUDGET // count_instructions(task.text)))
        self._best: tuple[Task, Outcome] | None = None

    def proves(self, outcome: Outcome) -> bool:
        if outcome.text not in self._verdicts:
            self._verdicts[outcome.text] = is_proved(self._task, outcome.text)
        return self._verdicts[outcome.text]

    def run(self, unproved: Outcome) -> tuple[Task, Outcome]:
        task, low = self._task, 0
        while self._runs > 1 and low < len(unproved.places):
            high = len(unproved.places)
            while high - low > 1 and self._runs > 1:
                middle = (low + high) // 2
                holds = self.proves(self._optimize(replace(task, change_limit=middle)))
                low, high = (middle, high) if holds else (low, middle)
            task = replace(task, vetoed=task.vetoed.union(unproved.places[low:high]))
            if self.proves(unproved := self._optimize(task)):
                break
        nothing = replace(self._task, change_limit=0)
        return self._best or (nothing, optimize_functions([nothing], self._options)[0])

    def _optimize(self, task: Task) -> Outcome:
        self._runs -= 1
        [outcome] = optimize_functions([task], self._options)
        if self.proves(outcome) and (
            not self._best or outcome.report.changes > self._best[1].report.changes
        ):
            self._best = task, outcome
        return outcome
