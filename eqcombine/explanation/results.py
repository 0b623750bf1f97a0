"""An explanation, and its wording."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from eqcombine.errors import InputError
from eqcombine.explanation.drawing import Drawing, as_dot, as_svg
from eqcombine.outcome import FunctionReport
from eqcombine.report import Totals, machine_figures
from eqcombine.terminal import counted


@dataclass(frozen=True, slots=True)
class Reason:
    name: str
    text: str = ""
    """The rule as it is written. Normal forms and plain clean-ups have only a name."""
    place: str = ""


@dataclass(frozen=True, slots=True)
class PricedExpression:
    expression: str
    cost: float
    """The cost of the instructions that it alone needs, in the units of a function's cost."""
    instructions: int


@dataclass(slots=True)
class ExplainedChange:
    reasons: list[Reason]
    removed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    """An instruction that was edited is in both lists."""
    facts: list[str] = field(default_factory=list)
    old: PricedExpression | None = None
    new: PricedExpression | None = None
    """Both are None for a clean-up that needs no search."""
    rivals: list[PricedExpression] = field(default_factory=list)
    """The runners-up, best first. One that costs less than `new` failed the legality check."""
    weights: list[str] = field(default_factory=list)
    location: str = ""
    """`file:line:column`, from debug info."""
    blocks_before: list[str] = field(default_factory=list)
    blocks_after: list[str] = field(default_factory=list)
    """For a change to control flow, the lines of the blocks that it touched."""


@dataclass(frozen=True, slots=True)
class Explanation:
    report: FunctionReport
    before: str = field(repr=False)
    after: str = field(repr=False)
    changes: list[ExplainedChange] = field(default_factory=list, repr=False)
    drawing: Drawing | None = field(default=None, repr=False)

    def dot(self) -> str:
        return as_dot(self._drawing())

    def svg(self) -> str:
        return as_svg(self._drawing())

    def _drawing(self) -> Drawing:
        if self.drawing is None:
            raise InputError("the worklist combiner has no e-graph to draw")
        return self.drawing

    def __str__(self) -> str:
        report = self.report
        status = f"{report.status} ({report.reason})" if report.reason else report.status
        lines = [
            f"@{report.name}: {report.instructions_before:,} -> {report.instructions_after:,} "
            f"instructions, cost {report.cost_before:,.2f} -> {report.cost_after:,.2f}, "
            f"{counted(len(self.changes), 'change')}, {status}"
        ]
        if report.bytes_before is not None:
            figures = machine_figures(Totals.of([report]))
            lines.append(f"{figures}, {counted(report.trials, 'trial')}")
        for number, change in enumerate(self.changes, 1):
            where = f" at {change.location}" if change.location else ""
            verdict = ", turned down by the machine" if number in report.turned_down else ""
            lines += ["", f"change {number}{where}{verdict}"]
            lines += [f"  {line}" for line in _lines(change)]
        if report.moves:
            lines += ["", "moves", *(f"  {kind} x{count}" for kind, count in report.moves.items())]
        if self.changes or report.moves:
            lines += ["", self.after]
        return "\n".join(lines)


def _lines(change: ExplainedChange) -> Iterator[str]:
    if change.blocks_before or change.blocks_after:
        for word, lines in ("before", change.blocks_before), ("after", change.blocks_after):
            yield word
            yield from (f"  {part}" for line in lines or ["nothing"] for part in line.split("\n"))
    else:
        yield from (f"- {line}" for line in change.removed)
        yield from (f"+ {line}" for line in change.added)
    for each in change.reasons:
        if each.text:
            yield f"rule    {each.name}: {each.text}  ({each.place})"
        else:
            yield f"by      {each.name}"
    yield from (f"given   {fact}" for fact in change.facts)
    lost = (("lost", each) for each in change.rivals)
    for word, priced in ("was", change.old), ("chosen", change.new), *lost:
        if priced:
            yield f"{word:8}cost {priced.cost:,.2f} in {priced.instructions}: {priced.expression}"
    yield from (f"weights {origin}" for origin in change.weights)
