"""Optimizing functions, and keeping each change apart from its function."""

from collections.abc import Sequence
from dataclasses import dataclass

from eqcombine.extract.legality.check import Approval, Legality
from eqcombine.extract.legality.query import ChangeSlice, without_flags
from eqcombine.extract.listener import Listener
from eqcombine.frontend import ops
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Function, Instruction
from eqcombine.frontend.values import NO_FLAGS
from eqcombine.hunting.example import Example, minimized
from eqcombine.hunting.excerpt import Excerpt
from eqcombine.hunting.region import region_around
from eqcombine.options import Options
from eqcombine.outcome import Task
from eqcombine.pipeline import optimize_functions
from eqcombine.running.pool import Crash

_CONTROL_FLOW_AND_MEMORY = (ops.BR, ops.SWITCH, ops.LOAD, ops.STORE, ops.CALL)


@dataclass(frozen=True, slots=True)
class CollectedChange:
    change: Example | Excerpt | None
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
    _has_region = False

    def __init__(self) -> None:
        self.seen: dict[tuple[Context, str], list[CollectedChange]] = {}

    def changing(self, legality: Legality, place: Instruction, reason: str) -> None:
        self._legality, function = legality, legality.numbering.flow.function
        region = region_around(function, place) if place.op in _CONTROL_FLOW_AND_MEMORY else None
        self._has_region = bool(region)
        if region:
            name = place.name or place.block.name
            self._note(function, CollectedChange(region, (reason,), name, place.location))

    def chose(self, approval: Approval) -> None:
        site, reasons = approval.change.site, tuple(approval.change.reasons)
        function, source = site.flow.function, site.source
        if self._has_region:  # It only changed an operand of the branch or the access.
            self.seen[function.context, function.name[1:]].pop()
            self._has_region = False
        slice_ = self._legality.slice_of(approval.change, approval.opened)
        if slice_.query.old != slice_.query.new:  # Otherwise it only moved, or was there twice.
            example = _example(slice_, approval)
            self._note(function, CollectedChange(example, reasons, source.name, source.location))

    def _note(self, function: Function, change: CollectedChange) -> None:
        self.seen.setdefault((function.context, function.name[1:]), []).append(change)


def _example(slice_: ChangeSlice, approval: Approval) -> Example | None:
    change = approval.change
    old = change.compared()[0]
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
