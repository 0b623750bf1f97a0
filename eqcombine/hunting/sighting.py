"""Optimizing functions, and keeping each change that was searched for as an example."""

from collections.abc import Sequence
from dataclasses import dataclass

from egraph.unit import Saturated
from eqcombine.hunting.example import Example, minimized
from eqcombine.optimizer.editor import Editor
from eqcombine.options import Options
from eqcombine.outcome import Task
from eqcombine.pipeline import optimize_functions
from extract.change import Change
from extract.claims import Shaped
from extract.weights import Odds
from frontend.attributes import attachments
from frontend.context import Context
from frontend.ir import Instruction
from frontend.semantics.dag import Row
from frontend.values import NO_FLAGS, Value


@dataclass(frozen=True, slots=True)
class Sighting:
    example: Example | None
    """None if it is not proved apart from its function."""
    reasons: tuple[str, ...]
    value: str
    location: str
    """The `!dbg` node, if there is one."""


def sightings(tasks: Sequence[Task], options: Options) -> list[list[Sighting] | str]:
    """For each function, its sightings or else what failed."""
    watcher = _Watcher()
    outcomes = optimize_functions(tasks, options, watcher)
    return [
        outcome.report.reason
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
        editor, site = self._editor, change.site
        source = site.old if isinstance(site.old, Instruction) else site.user
        example = _example(editor, change)
        self.seen.setdefault((editor.function.context, editor.report.name), []).append(
            Sighting(
                example and minimized(example),
                tuple(change.reasons),
                source.name,
                attachments(source).get("dbg", ""),
            )
        )

    def weighed(self, select: Value, odds: Odds) -> None: ...

    def extracting(self, editor: Editor) -> None: ...

    def extracted(self, graph: Saturated) -> None: ...


def _example(editor: Editor, change: Change) -> Example | None:
    settled = editor.judge.settle(change)
    if settled is None:
        return None
    old, new = settled.change.compared()
    shaped = Shaped(change, old, new, settled.opened, editor.judge.definedness, editor.knowledge)
    rows, dying = shaped.claim.rows, change.site.dying
    edits: dict[int, Row] = {}
    used = []
    for index, values in shaped.values.items():
        row = rows[index]
        dropped = {flag for value, flag in settled.dropped if value in values}
        edits[index] = row._replace(flags=NO_FLAGS if row.op == "var" else row.flags - dropped)
        if any(isinstance(v, Instruction) and v is not old and v not in dying for v in values):
            used.append(index)
    return Example(shaped.claim, tuple(used)).edited(edits)
