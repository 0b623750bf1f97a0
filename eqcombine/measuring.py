"""Letting the machine decide what becomes of each optimized function."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from math import ceil
from time import process_time

from eqcombine.extract.measure.codegen import Compile, UncompilableError
from eqcombine.extract.measure.judge import Judge
from eqcombine.extract.measure.machine import Machine
from eqcombine.extract.measure.moves import BLOCK_MOVES, SIZE_MOVES
from eqcombine.extract.measure.payoffs import payoffs
from eqcombine.extract.measure.search import Found, Search
from eqcombine.extract.measure.variants import Origin
from eqcombine.frontend.module import count_instructions
from eqcombine.options import Options
from eqcombine.outcome import Outcome, Task
from eqcombine.pipeline import optimize_functions
from eqcombine.policy import (
    COMPILE_OVERHEAD,
    FAIR_SHARE,
    FEW_TRIALS,
    MOST_WORTH,
    SEARCH_BUDGETS,
    SearchBudget,
)
from eqcombine.running.code_generator import CodeGenerator

_INSTRUCTIONS_PER_COUNT = 6
"""About how many instructions run for each count of a profile's counters."""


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
    started, for_size = process_time(), options.goal == "size"
    judge = Judge(task.text, task.context, machine, compile, for_size, task.use_order)
    barred = {
        *(BLOCK_MOVES if options.keep_blocks else ()),
        *(() if judge.for_size else SIZE_MOVES),
    }
    table = payoffs(machine.triple, judge.for_size)
    allowed = {kind: payoff for kind, payoff in table.items() if kind not in barred}

    @cache
    def without(vetoed: frozenset[str]) -> Outcome:
        if not vetoed:
            return optimized
        if not vetoed.issuperset(optimized.places):
            return optimize_functions([replace(task, vetoed=task.vetoed | vetoed)], options)[0]
        unchanged = replace(optimized.report)
        unchanged.turn_down()
        return Outcome(task.text, unchanged)

    origin = Origin(
        optimized.text, optimized.places, lambda vetoed: without(vetoed).text, optimized.runners_up
    )
    try:
        search = Search(judge, task.context, allowed, _budget(judge, machine, options))
        found = search.run(origin)
        if not found and options.in_build:
            return optimized
        found = found or Found(judge.original, frozenset(), Counter())
        report, old, new = replace(without(found.vetoed).report), judge.original, found.version
        if judge.for_size or not options.in_build:
            report.bytes_before, report.bytes_after = old.code.size, new.code.size
        if not options.in_build:
            report.executed_before, report.executed_after = old.executed.likely, new.executed.likely
    except UncompilableError as error:
        optimized.report.notes.append(f"not measured: {error}")
        return optimized
    report.instructions_after = count_instructions(found.version.text)
    report.trials, report.moves = search.trials, dict(sorted(found.moves.items()))
    report.turned_down = [n for n, at in enumerate(optimized.places, 1) if at in found.vetoed]
    report.changes += found.moves.total()
    return Outcome(found.version.text, report, optimized.seconds + process_time() - started)


def _budget(judge: Judge, machine: Machine, options: Options) -> SearchBudget:
    """With a profile, trials for speed go where the time does."""
    if options.trials is not None:
        return SearchBudget(options.trials, veto_cost=0)
    budget = SEARCH_BUDGETS[options.budgets]
    affordable = max(FEW_TRIALS, budget.work / (count_instructions(judge.text) + COMPILE_OVERHEAD))
    trials = min(budget.trials, affordable)
    if not judge.for_size and judge.calls is not None and machine.total_count:
        counts = judge.calls * judge.original.executed.likely / _INSTRUCTIONS_PER_COUNT
        trials *= min(counts / machine.total_count / FAIR_SHARE, MOST_WORTH)
    return replace(budget, trials=ceil(trials))
