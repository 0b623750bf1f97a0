"""Running egglog on a batch of units, one iteration at a time, within budgets of work."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from egglog import bindings

from egraph.loading import Batch
from egraph.program import Program
from egraph.schema import BASE, SIGNATURES
from egraph.unit import Saturated, Unit

_SIMPLIFY = "(run commute) (saturate (run fold))"
_BATCH_ROWS = 40_000
_SPARE_TUPLES, _TUPLES_A_ROW = 60_000, 40
"""The ceiling on all of egglog's tables together. A stage cannot be interrupted, so a run must end
well before one could take all the memory."""


@dataclass(frozen=True, slots=True)
class Budget:
    iterations: int
    growth: int
    """A unit may reach this many nodes for each row that it was loaded with."""
    spare: int = 400
    """And this many more."""

    def nodes(self, unit: Unit) -> int:
        return self.spare + self.growth * len(unit.loaded)


def saturate(units: Sequence[Unit], program: Program, budget: Budget) -> list[Saturated]:
    """Each result is the one that its unit would get alone."""
    results: list[Saturated] = []
    start = rows = 0
    for end, unit in enumerate(units, 1):
        rows += len(unit.loaded)
        if rows >= _BATCH_ROWS or end == len(units):
            results += _together(units[start:end], program, budget)
            start, rows = end, 0
    return results


def _together(units: Sequence[Unit], program: Program, budget: Budget) -> list[Saturated]:
    """A unit's own size shows only when the e-graph is read. One that has outgrown its budget by
    then runs again alone, where it can be stopped in time."""
    results, complete = _run(units, program, budget)
    over = [result.size > budget.nodes(unit) for unit, result in zip(units, results, strict=True)]
    if not complete:
        if len(units) == 1:
            return [_stopped(units[0], program, budget)]
        others = [unit for unit, too_big in zip(units, over, strict=True) if not too_big]
        parts = [others] if any(over) else [others[: len(others) // 2], others[len(others) // 2 :]]
        again = iter([each for part in parts if part for each in _together(part, program, budget)])
        results = [r if too_big else next(again) for r, too_big in zip(results, over, strict=True)]
    return [
        _stopped(unit, program, budget) if too_big else result
        for unit, result, too_big in zip(units, results, over, strict=True)
    ]


def _stopped(unit: Unit, program: Program, budget: Budget) -> Saturated:
    with TemporaryDirectory() as folder:
        run = _Run([unit], program, Path(folder))
        for _ in range(budget.iterations):
            if not run.step() or run.nodes() > budget.nodes(unit):
                break
        (result,) = run.finish()
    result.stopped_by = "nodes"
    return result


def _run(units: Sequence[Unit], program: Program, budget: Budget) -> tuple[list[Saturated], bool]:
    """The results, and whether the run stayed below the ceiling."""
    with TemporaryDirectory() as folder:
        run = _Run(units, program, Path(folder))
        before = None
        for iteration in range(budget.iterations):
            if iteration == budget.iterations - 1:
                before = run.batch.firings(run.egraph)
            if not run.step():
                break
        complete = not run.overflows
        results = run.finish()
    for result, count in zip(results, before or (), strict=False):
        if count < sum(map(len, result.fired.values())):
            result.stopped_by = "iterations"
    return results, complete


class _Run:
    def __init__(self, units: Sequence[Unit], program: Program, folder: Path) -> None:
        self.program, self.folder = program, folder
        self.egraph = bindings.EGraph(fact_directory=folder)
        self.batch = Batch(units)
        self.sizes: dict[str, int] = {}
        self.overflows = False
        self._ceiling = _SPARE_TUPLES + _TUPLES_A_ROW * sum(len(unit.loaded) for unit in units)
        self._declared: set[str] = set()
        self._filled: set[str] = set()
        self._met: Counter[str] = Counter()
        self._parsed: dict[str, list[bindings._Command]] = {}
        loaders = [f"in.{name}" for name in self.batch.tables if f"in.{name}" in program.pieces]
        self._include(BASE + self._declaration(loaders))
        for number, (name, lines) in enumerate(self.batch.tables.items()):
            (folder / str(number)).write_text("\n".join(lines))
            self._do(f'(input in.{name} "{number}")')
        self._do("(run load 1)")

    def _do(self, text: str) -> list[bindings._CommandOutput]:
        if text not in self._parsed:
            self._parsed[text] = self.egraph.parse_program(text)
        return self.egraph.run_program(*self._parsed[text])

    def _include(self, text: str) -> None:
        """Parsing from Python copies the whole text for each term in it; a file avoids that."""
        path = self.folder / "pieces.egg"
        path.write_text(text)
        self.egraph.run_program(bindings.Include(bindings.RustSpan("", 0, 0), str(path)))

    def _declaration(self, names: Iterable[str]) -> str:
        text = []
        for name in names:
            if name not in self._declared:
                self._declared.add(name)
                piece = self.program.pieces[name]
                text += [self._declaration(piece.uses), piece.text]
        return "".join(text)

    def _wake(self) -> None:
        """Declare the pieces that have just come to have rows to read."""
        (output,) = self._do("(print-size)")
        assert isinstance(output, bindings.PrintAllFunctionsSize)
        self.sizes = dict(output.sizes)
        self.overflows |= sum(self.sizes.values()) > self._ceiling
        ready = []
        for name, size in self.sizes.items():
            if size and name not in self._filled:
                self._filled.add(name)
                for piece in self.program.waiting.get(name, ()):
                    self._met[piece.name] += 1
                    if self._met[piece.name] == len(set(piece.needs)):
                        ready.append(piece.name)
        if ready:
            self._include(self._declaration(ready))

    def _stage(self, schedule: str) -> bool:
        self._wake()
        if self.overflows:
            return False
        (output,) = self._do(f"(run-schedule {schedule})")
        assert isinstance(output, bindings.RunScheduleOutput)
        return output.report.updated

    def step(self) -> bool:
        """One iteration. False if it added nothing, or if the tables have passed the ceiling."""
        self._stage(f"{_SIMPLIFY} (run view)")
        self._stage("(run edge)")
        return self._stage("(run rewrite)")

    def nodes(self) -> int:
        self._wake()
        return sum(size for name, size in self.sizes.items() if name[:-3] in SIGNATURES)

    def finish(self) -> list[Saturated]:
        self._stage(_SIMPLIFY)
        results = self.batch.read(self.egraph, self.program.rule_names)
        for unit, result in zip(self.batch.units, results, strict=True):
            for name, row, _ in unit.equalities:
                result.hinted.setdefault(result.classes[row], []).append(name)
        return results
