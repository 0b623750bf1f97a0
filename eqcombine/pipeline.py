"""Many functions through the optimizer at once, sharing each run of egglog."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from eqcombine.egraph.saturation.program import program
from eqcombine.egraph.saturation.saturator import Saturator
from eqcombine.egraph.unit import Saturated, Unit
from eqcombine.extract.editor import Editor
from eqcombine.extract.listener import Listener
from eqcombine.extract.runners_up import runners_up
from eqcombine.frontend.module import function_name
from eqcombine.frontend.semantics.render import render
from eqcombine.frontend.writer import write_function
from eqcombine.options import Options
from eqcombine.outcome import FunctionReport, Outcome, Status, Task
from eqcombine.passes.manager import Run, all_passes, run_schedule
from eqcombine.policy import EFFORTS, Pass


def optimize_functions(
    tasks: Sequence[Task], options: Options, listener: Listener | None = None
) -> list[Outcome]:
    """Each outcome depends on its own task alone, however the tasks are grouped."""
    started, effort = process_time(), EFFORTS[options.budgets]
    rules = program(options.rules, options.order, effort.light)
    passes = all_passes(rules)
    jobs = [_Job(_optimize(task, options, listener, passes)) for task in tasks]
    with TemporaryDirectory() as scratch:
        saturator = Saturator(rules, effort.budget, Path(scratch))
        while waiting := [job for job in jobs if not job.outcome]:
            graphs = iter(saturator.saturate([unit for job in waiting for unit in job.units]))
            for job in waiting:
                job.resume(list(islice(graphs, len(job.units))))
    # egglog works on all the functions at once, so its time is shared out by size.
    shared = process_time() - started - sum(job.seconds for job in jobs)
    rate = shared / max(1, sum(len(task.text) for task in tasks))
    return [
        replace(job.outcome, seconds=job.seconds + rate * len(task.text))
        for job, task in zip(jobs, tasks, strict=True)
        if job.outcome
    ]


_Work = Generator[list[Unit], list[Saturated], Outcome]


class _Job:
    """One function, which is either waiting for its `units` or has its `outcome`."""

    def __init__(self, work: _Work) -> None:
        self._work = work
        self.units: list[Unit] = []
        self.outcome: Outcome | None = None
        self.seconds = 0.0

    def resume(self, graphs: list[Saturated]) -> None:
        start = process_time()
        try:
            self.units = self._work.send(graphs) if graphs else next(self._work)
        except StopIteration as end:
            self.units, self.outcome = [], end.value
        self.seconds += process_time() - start


def _optimize(
    task: Task, options: Options, listener: Listener | None, passes: dict[Pass, Run]
) -> _Work:
    """A failure of ours costs only the function at fault, which stays as it was."""
    report = FunctionReport(function_name(task.text))
    try:
        editor = Editor(task, options, listener)
        report = editor.report
        report.cost_before = editor.cost()
        if any(f" {mark} " in editor.function.attributes for mark in ("optnone", "naked")):
            return _as_it_was(task, report, "skipped", "it is marked optnone or naked")
        if options.engine == "worklist":
            from eqcombine.worklist.combiner import worklist_passes

            passes = worklist_passes(editor, passes)
        yield from run_schedule(editor, passes)
        if listener:
            listener.finished()
        return _outcome(task, editor)
    except Exception as error:
        return _as_it_was(task, report, "failed", f"{type(error).__name__}: {error}")


def _outcome(task: Task, editor: Editor) -> Outcome:
    report = editor.report
    report.instructions_after = len(editor.function.instructions())
    report.cost_after = editor.cost() if report.changes else report.cost_before
    report.refuted = [render(query) for query in editor.solver.refuted]
    report.rules = dict(sorted(report.rules.items()))
    text = write_function(editor.function) if report.changes else task.text
    return Outcome(text, report, places=editor.changed_places, runners_up=[*runners_up(editor)])


def _as_it_was(task: Task, before: FunctionReport, status: Status, reason: str) -> Outcome:
    report = FunctionReport(before.name, status, reason)
    report.instructions_before = report.instructions_after = before.instructions_before
    report.cost_before = report.cost_after = before.cost_before
    return Outcome(task.text, report)
