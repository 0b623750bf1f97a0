"""Optimizing functions, and keeping each change that was searched for as an example."""

from collections.abc import Sequence
from dataclasses import dataclass

from eqcombine.egraph.unit import Saturated
from eqcombine.extract.change import Change
from eqcombine.extract.legality.query import Shaped, without_flags
from eqcombine.extract.weights import Odds
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.values import NO_FLAGS, Value
from eqcombine.hunting.example import Example, minimized
from eqcombine.options import Options
from eqcombine.outcome import Task
from eqcombine.passes.editor import Editor
from eqcombine.pipeline import optimize_functions
from eqcombine.running.pool import Crash


@dataclass(frozen=True, slots=True)
class Sighting:
    example: Example | None
    """None if it is not proved apart from its function."""
    reasons: tuple[str, ...]
    value: str
    location: str
    """The `!dbg` node, if there is one."""


def sightings(tasks: Sequence[Task], options: Options) -> list[list[Sighting] | Crash]:
    """For each function, its sightings or else what failed."""
    watcher = _Watcher()
    outcomes = optimize_functions(tasks, options, watcher)
    return [
        Crash(outcome.report.reason)
        if outcome.report.status == "failed"
        else watcher.seen.get((task.context, outcome.report.name), [])
        for task, outcome in zip(tasks, outcomes, strict=True)
    ]


class _Watcher:
    """A `Listener`."""

    _editor: Editor

    def __init__(self) -> None:
        self.seen: dict[tuple[Context, str], list[Sighting]] = {}

    def changing(self, editor: Editor, reason: str) -> None:
        self._editor = editor

    def chose(self, change: Change) -> None:
        editor, source = self._editor, change.site.source
        example, reasons = _example(editor, change), tuple(change.reasons)
        seen = self.seen.setdefault((editor.function.context, editor.report.name), [])
        seen.append(Sighting(example, reasons, source.name, source.location))

    def weighed(self, select: Value, odds: Odds) -> None: ...

    def extracting(self, editor: Editor) -> None: ...

    def extracted(self, graph: Saturated) -> None: ...


def _example(editor: Editor, change: Change) -> Example | None:
    settled = editor.judge.settle(change)
    if settled is None:
        return None
    old, new = settled.change.compared()
    shaped = Shaped(change, old, new, settled.opened, editor.judge.definedness, editor.numbering)
    query, dying = shaped.query, change.site.dying
    used = tuple(
        node
        for node, values in shaped.values.items()
        if any(isinstance(v, Instruction) and v is not old and v not in dying for v in values)
    )
    dropped = [
        (node, flag)
        for node, values in shaped.values.items()
        for value, flag in settled.dropped
        if value in values
    ]
    # With inputs that are not poison, the new code can often afford the flags that it lost.
    queries = [query, without_flags(query, dropped)] if dropped else [query]
    examples = (minimized(Example(each, used).with_inputs(NO_FLAGS)) for each in queries)
    return next(filter(None, examples), None)
