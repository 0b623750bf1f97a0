"""The way through the optimizer, for many functions at once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Protocol

from egraph.saturation.program import program
from egraph.saturation.saturator import Saturator
from egraph.unit import Saturated, Unit
from eqcombine.optimizer.editor import Editor
from eqcombine.optimizer.efforts import EFFORTS
from eqcombine.optimizer.function_tier import FunctionTier
from eqcombine.optimizer.lane_tier import LaneTier
from eqcombine.optimizer.listener import Listener
from eqcombine.optimizer.moves import improve_moves
from eqcombine.optimizer.tidy import tidy
from eqcombine.optimizer.window_tier import Shapes, WindowTier
from eqcombine.options import Options
from eqcombine.outcome import FunctionReport, Outcome, Task
from frontend.module import function_symbol
from frontend.semantics.render import render
from frontend.writer import write_function


class _Tier(Protocol):
    units: list[Unit]

    def finish(self, graphs: Sequence[Saturated]) -> None: ...


def optimize_functions(
    tasks: Sequence[Task], options: Options, listener: Listener | None = None
) -> list[Outcome]:
    """Each outcome depends on its own task alone, however the tasks are grouped."""
    with TemporaryDirectory() as scratch:
        run = _Run(tasks, options, Path(scratch), listener)
        for number in range(run.effort.rounds):
            run.round = number
            run.tidy()
            if options.engine == "worklist":
                run.combine()
                break
            run.apply("moves", improve_moves)
            run.saturate("function", FunctionTier)
            if not run.effort.light:
                run.saturate("lanes", lambda editor: LaneTier(editor, run.program))
                run.tidy()
                run.saturate("windows", lambda editor: WindowTier(editor, run.program, run.shapes))
            if run.effort.discovers and number:  # The rules are cheaper, and so go first.
                run.tidy()
                run.discover()
        if run.effort.exact and options.engine == "egraph":
            run.tidy()
            run.extract_exactly()
    run.tidy()
    return run.outcomes()


class _Run:
    """A stage sees only the functions that have changed since it last did."""

    def __init__(
        self, tasks: Sequence[Task], options: Options, scratch: Path, listener: Listener | None
    ) -> None:
        self.tasks, self.options, self.effort = tasks, options, EFFORTS[options.effort]
        self.program = program(
            tuple((each.name, each.text) for each in options.rules),
            options.order,
            self.effort.light,
        )
        self.saturator = Saturator(self.program, self.effort.budget, scratch)
        self.shapes = Shapes()
        self.round = 0
        self.started, self.seconds = process_time(), [0.0] * len(tasks)
        self.editors: dict[int, Editor] = {}
        self.unchanged: dict[int, FunctionReport] = {}
        for number, task in enumerate(tasks):
            with self._isolated(number):
                editor = self.editors[number] = Editor(task, options, listener)
                editor.report.instructions_before = len(editor.function.instructions())
                editor.report.cost_before = editor.cost()
                if any(f" {mark} " in editor.function.attributes for mark in ("optnone", "naked")):
                    reason = "it is marked optnone or naked"
                    self._leave(number, FunctionReport(editor.report.name, "skipped", reason))

    @contextmanager
    def _isolated(self, number: int) -> Iterator[None]:
        """A failure of ours costs only the function at fault, which stays as it was."""
        start = process_time()
        try:
            yield
        except Exception as error:
            name = function_symbol(self.tasks[number].text)[0][1:]
            self._leave(number, FunctionReport(name, "failed", f"{type(error).__name__}: {error}"))
        self.seconds[number] += process_time() - start

    def _leave(self, number: int, report: FunctionReport) -> None:
        if editor := self.editors.pop(number, None):
            report.instructions_before = report.instructions_after = (
                editor.report.instructions_before
            )
            report.cost_before = report.cost_after = editor.report.cost_before
        self.unchanged[number] = report

    def _due(self, stage: str) -> list[tuple[int, Editor]]:
        def has_rounds(editor: Editor) -> bool:
            return self.round < self.effort.rounds_for(editor.report.instructions_before)

        return [
            (number, editor)
            for number, editor in self.editors.items()
            if editor.news(stage)
            and not editor.exhausted
            and (stage == "tidy" or has_rounds(editor))
        ]

    def tidy(self) -> None:
        for number, editor in self._due("tidy"):
            with self._isolated(number):
                editor.look("tidy")
                tidy(editor)

    def combine(self) -> None:
        """The worklist combiner, in place of every round of saturation."""
        from eqcombine.worklist.combiner import combine

        for number, editor in self._due("function"):
            with self._isolated(number):
                combine(editor, self.program, self.shapes, self.effort.rounds)

    def discover(self) -> None:
        from eqcombine.optimizer.discovery import Discovery

        self.apply("discovery", lambda editor: Discovery(editor).run())

    def extract_exactly(self) -> None:
        from eqcombine.optimizer.exact_tier import ExactTier

        self.saturate("exact", ExactTier)

    def apply(self, stage: str, improve: Callable[[Editor], None]) -> None:
        for number, editor in self._due(stage):
            with self._isolated(number):
                improve(editor)

    def saturate(self, stage: str, start: Callable[[Editor], _Tier]) -> None:
        """Every function's units share one run of egglog."""
        tiers = {}
        for number, editor in self._due(stage):
            with self._isolated(number):
                tiers[number] = start(editor)
        units = [unit for tier in tiers.values() for unit in tier.units]
        graphs = iter(self.saturator.saturate(units))
        for number, tier in tiers.items():
            own = list(islice(graphs, len(tier.units)))
            with self._isolated(number):
                if isinstance(tier, WindowTier):
                    tier.share(own)
                tier.finish(own)

    def outcomes(self) -> list[Outcome]:
        done = {}
        for number, editor in list(self.editors.items()):
            with self._isolated(number):
                done[number] = self._outcome(self.tasks[number], editor)
        # egglog works on all the functions at once, so its time is shared out by size.
        shared = process_time() - self.started - sum(self.seconds)
        rate = shared / max(1, sum(len(task.text) for task in self.tasks))
        return [
            replace(
                done.get(n) or Outcome(task.text, self.unchanged[n]),
                seconds=self.seconds[n] + rate * len(task.text),
            )
            for n, task in enumerate(self.tasks)
        ]

    def _outcome(self, task: Task, editor: Editor) -> Outcome:
        report = editor.report
        report.instructions_after = len(editor.function.instructions())
        report.cost_after = editor.cost() if report.changes else report.cost_before
        report.unproved = editor.judge.unproved
        report.refuted = [render(claim) for claim in editor.judge.refuted]
        report.rules = dict(sorted(report.rules.items()))
        stages = ["function"] + ["windows"] * (not self.effort.light)
        unseen = self.options.engine == "egraph" and any(map(editor.look, stages))
        if unseen and report.status == "saturated" and not editor.exhausted:
            report.status, report.reason = "budget", "rounds"
        return Outcome(write_function(editor.function) if report.changes else task.text, report)
