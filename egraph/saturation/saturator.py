"""Saturating many units together, one iteration at a time, within budgets of work.

Each type number includes its unit, so the units of one run never share a class.
"""

import math
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

from eqcombine import policy
from eqcombine.egraph.canonical import SIGNATURES
from eqcombine.egraph.saturation.engine import Engine
from eqcombine.egraph.saturation.loading import Batch
from eqcombine.egraph.saturation.program import Program
from eqcombine.egraph.unit import Saturated, Unit
from eqcombine.policy import Budget

_SIMPLIFY = "(run commute) (run final) (run commute) (saturate (run fold))"
_JOIN = "(run view) (run join)"


_IDLE = threading.local()
"""The engine of the last run, for the next. egglog's objects may not pass between threads."""


class Saturator:
    """Saturates with one program and one budget. `folder` is scratch space."""

    def __init__(self, program: Program, budget: Budget, folder: Path) -> None:
        self.program, self.budget, self.folder = program, budget, folder

    def saturate(self, units: Sequence[Unit]) -> list[Saturated]:
        """Each result is the one that its unit would get alone."""
        results: dict[Unit, Saturated] = {}
        distinct, start, nodes = list(dict.fromkeys(units)), 0, 0
        for end, unit in enumerate(distinct, 1):
            nodes += len(unit.loaded)
            if nodes >= policy.BATCH_NODES or end == len(distinct):
                batch, start, nodes = distinct[start:end], end, 0
                results.update(zip(batch, self._together(batch), strict=True))
        return [results[unit] for unit in units]

    def _together(self, units: Sequence[Unit]) -> list[Saturated]:
        """Saturate a batch in one run. The size of each e-graph shows only when it is read back, so
        one that has outgrown its budget runs again alone, where it can be stopped in time."""
        results, complete = self._run(units)
        over = [
            r.size > self.budget.enodes_for(len(unit.loaded))
            for unit, r in zip(units, results, strict=True)
        ]
        if not complete and len(units) == 1:
            over = [True]
        elif not complete:
            rest = [unit for unit, too_big in zip(units, over, strict=True) if not too_big]
            parts = [rest] if any(over) else [rest[: len(rest) // 2], rest[len(rest) // 2 :]]
            again = iter([each for part in parts if part for each in self._together(part)])
            results = [r if big else next(again) for r, big in zip(results, over, strict=True)]
        return [
            self._stopped(unit) if too_big else result
            for unit, result, too_big in zip(units, results, over, strict=True)
        ]

    def _stopped(self, unit: Unit) -> Saturated:
        (result,), _ = self._run([unit], self.budget.enodes_for(len(unit.loaded)))
        result.stopped_by = "nodes"
        return result

    def _run(self, units: Sequence[Unit], nodes: float = math.inf) -> tuple[list[Saturated], bool]:
        """The results, and whether the run stayed below the ceiling and any limit on nodes."""
        # Take the idle engine, so that a run that fails cannot leave it for the next.
        engine: Engine | None = vars(_IDLE).pop("engine", None)
        if engine is None or engine.program is not self.program or not engine.clear(self.folder):
            engine = Engine(self.program, self.folder)
        batch = Batch(engine.groups)
        ceiling = policy.RUN_ROWS + policy.RUN_ROWS_PER_NODE * sum(
            len(unit.loaded) for unit in units
        )
        grows, fits = False, True
        size = step = 0
        for left in range(self.budget.iterations, 0, -1):
            # A unit with fewer iterations joins later, so that all end together.
            if joining := [
                unit for unit in units if self.budget.iterations_for(len(unit.loaded)) == left
            ]:
                engine.load(batch.add(joining))
                step += sum(len(unit.loaded) for unit in joining)
            if not (grows or joining):
                continue
            engine.declare_ready()
            added = _nodes(engine) - size
            size += added
            # One e-graph among many can blow up and stay under the ceiling, but its growth shows
            # it.
            explodes = (
                len(units) > 1 and added > policy.ITERATION_ENODES + policy.ITERATION_GROWTH * step
            )
            fits = size <= nodes and not explodes
            step = max(step // 2, added)
            if left == 1:
                engine.run("(run age)")
            if fits:
                grows, fits = _iterate(engine, ceiling)
            if not fits:
                break
        engine.declare_ready()
        engine.run(f"(run unjoin) {_SIMPLIFY}")
        tables = engine.egraph.freeze().functions
        results = batch.read(engine.egraph, tables, self.program.rule_names, grows and fits)
        engine.groups = batch.next_group
        if sum(engine.leftovers.values()) < policy.ENGINE_LEFTOVER_ROWS:
            _IDLE.engine = engine
        return [results.get(unit) or Saturated() for unit in units], fits


def _iterate(engine: Engine, tuples: int) -> tuple[bool, bool]:
    """Whether one iteration changed anything, and whether it stayed within the limit."""
    if _own(engine, engine.sizes) > tuples:
        return False, False
    grows = engine.run(f"{_SIMPLIFY} {_JOIN}")
    if engine.declare_ready():  # Simplifying has made the first node of some operation.
        engine.run(_JOIN)
        engine.declare_ready()
    if _own(engine, engine.sizes) > tuples:
        return False, False
    engine.prove_matches()
    return engine.run("(run rewrite)") or grows, True


def _nodes(engine: Engine) -> int:
    return _own(engine, (name for name in engine.sizes if name[:-3] in SIGNATURES))


def _own(engine: Engine, tables: Iterable[str]) -> int:
    """The rows of this batch in some tables."""
    return sum(engine.sizes[name] - engine.leftovers.get(name, 0) for name in tables)
