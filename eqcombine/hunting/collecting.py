"""Optimizing functions, and keeping each change that was searched for as an example."""

from collections.abc import Sequence
from dataclasses import dataclass

from eqcombine.extract.legality.check import Approval, Legality
from eqcombine.extract.legality.query import without_flags
from eqcombine.extract.listener import Listener
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.values import NO_FLAGS
from eqcombine.hunting.example import Example, minimized
from eqcombine.options import Options
from eqcombine.outcome import Task
from eqcombine.pipeline import optimize_functions
from eqcombine.running.pool import Crash


@dataclass(frozen=True, slots=True)
class CollectedChange:
    example: Example | None
    """None if it is not proved apart from its function."""
    reasons: tuple[str, ...]
    value: str
    location: str
    """The `!dbg` node, if there is one."""


def collect_changes(tasks: Sequence[Task], options: Options) -> list[list[CollectedChange] | Crash]:
    """For each function, its changes or else what failed."""
    collector = _Collector()
    outcomes = optimize_functions(tasks, options, collector)
    return [
        Crash(outcome.report.reason)
        if outcome.report.status == "failed"
        else collector.seen.get((task.context, outcome.report.name), [])
        for task, outcome in zip(tasks, outcomes, strict=True)
    ]


class _Collector(Listener):
    _legality: Legality

    def __init__(self) -> None:
        self.seen: dict[tuple[Context, str], list[CollectedChange]] = {}

    def changing(self, legality: Legality, reason: str) -> None:
        self._legality = legality

    def chose(self, approval: Approval) -> None:
        site, reasons = approval.change.site, tuple(approval.change.reasons)
        function, example = site.flow.function, _example(self._legality, approval)
        seen = self.seen.setdefault((function.context, function.name[1:]), [])
        seen.append(CollectedChange(example, reasons, site.source.name, site.source.location))


def _example(legality: Legality, approval: Approval) -> Example | None:
    change = approval.change
    old, slice_ = change.compared()[0], legality.slice_of(change, approval.opened)
    query, dying = slice_.query, change.site.dying
    used = tuple(
        node
        for node, values in slice_.values.items()
        if any(isinstance(v, Instruction) and v is not old and v not in dying for v in values)
    )
    dropped = [
        (node, flag)
        for node, values in slice_.values.items()
        for value, flag in approval.dropped
        if value in values
    ]
    # With inputs that are not poison, the new code can often afford the flags that it lost.
    queries = [query, without_flags(query, dropped)] if dropped else [query]
    examples = (minimized(Example(each, used).with_inputs(NO_FLAGS)) for each in queries)
    return next(filter(None, examples), None)
