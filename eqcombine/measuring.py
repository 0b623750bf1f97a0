"""Letting the machine decide what becomes of each optimized function."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from time import process_time

from eqcombine.extract.measure.codegen import Compile, UncompilableError
from eqcombine.extract.measure.judge import Judge, executed
from eqcombine.extract.measure.machine import Machine
from eqcombine.extract.measure.moves import BLOCK_MOVES
from eqcombine.extract.measure.payoffs import payoffs
from eqcombine.extract.measure.search import Budget, Search
from eqcombine.frontend.module import count_instructions
from eqcombine.options import Effort, Options
from eqcombine.outcome import Outcome, Task
from eqcombine.running.code_generator import CodeGenerator
from eqcombine.use_order import with_use_order

BUDGETS: dict[Effort, Budget] = {
    "fast": Budget(1),
    "normal": Budget(5, least_bytes=0.01, least_share=0.005),
    "max": Budget(80, least_bytes=0.001, least_share=0.0002),
}

_INSTRUCTIONS_PER_COUNT = 6
"""About how many instructions run for each count of a profile's counters."""
_FAIR_SHARE = 0.05
"""A function that takes this much of a profiled run gets the usual number of trials."""
_MAX_WORTH = 4


def measure_all(
    tasks: Sequence[Task], outcomes: Sequence[Outcome], options: Options
) -> list[Outcome]:
    """Each result depends on its own task alone."""
    with CodeGenerator() as generator:
        return [
            _measure(task, outcome, task.machine, options, generator.compile)
            if task.machine and outcome.report.status not in ("skipped", "failed")
            else outcome
            for task, outcome in zip(tasks, outcomes, strict=True)
        ]


def _measure(
    task: Task, optimized: Outcome, machine: Machine, options: Options, compile: Compile
) -> Outcome:
    started, report = process_time(), optimized.report
    given = with_use_order(task.text, task.use_order)
    try:
        judge = Judge(given, task.context, machine, compile, options.goal == "size")
    except UncompilableError as error:
        report.notes.append(f"not measured: {error}")
        return optimized
    allowed = {
        kind: payoff
        for kind, payoff in payoffs(machine.triple, judge.for_size).items()
        if not (options.keep_blocks and kind in BLOCK_MOVES)
    }
    search = Search(judge, task.context, allowed, _budget(judge, machine, options))
    text = optimized.text
    if text != task.text and not search.offer(text):
        text = task.text
        report.turn_down()
    search.improve(text)
    best = search.best
    text = task.text if best is judge.original else best.text
    report.moves = dict(sorted(search.moves.items()))
    report.changes += search.moves.total()
    report.instructions_after = count_instructions(text)
    report.trials = search.trials
    report.bytes_before, report.bytes_after = judge.original.size, best.size
    report.executed_before, report.executed_after = executed(judge.original), executed(best)
    return replace(optimized, text=text, seconds=optimized.seconds + process_time() - started)


def _budget(judge: Judge, machine: Machine, options: Options) -> Budget:
    """With a profile, trials for speed go where the time does."""
    if options.trials is not None:
        return Budget(options.trials)
    budget = BUDGETS[options.effort]
    if judge.for_size or judge.calls is None or not machine.total_count:
        return budget
    share = judge.calls * executed(judge.original) / machine.total_count / _INSTRUCTIONS_PER_COUNT
    return budget._replace(trials=ceil(budget.trials * min(share / _FAIR_SHARE, _MAX_WORTH)))
