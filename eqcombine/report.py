"""What a run did: results, totals, and the report as JSON and as a line of text."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from eqcombine import __version__
from eqcombine.frontend.module import unquoted
from eqcombine.options import Options
from eqcombine.outcome import CYCLE, FunctionReport, fields_of
from eqcombine.terminal import counted


@dataclass(frozen=True, slots=True)
class Totals:
    functions: int
    changed: int
    saturated: int
    budget: int
    skipped: int
    failed: int
    """Functions left as they were by an internal failure."""
    instructions_before: int
    instructions_after: int
    cost_before: float
    cost_after: float
    changes: int
    unproved: int
    refuted: int
    rules: dict[str, int]
    """Firings, most frequent first."""
    measured: int
    """How many functions were compiled. The sums below are over those."""
    bytes_before: int
    bytes_after: int
    executed_before: float
    executed_after: float
    trials: int
    turned_down: int

    @classmethod
    def of(cls, reports: Sequence[FunctionReport]) -> "Totals":
        statuses = Counter(each.status for each in reports)
        rules = Counter[str]()
        for each in reports:
            rules.update(each.rules)
        return cls(
            functions=len(reports),
            changed=sum(each.changes > 0 for each in reports),
            saturated=statuses["saturated"],
            budget=statuses["budget"],
            skipped=statuses["skipped"],
            failed=statuses["failed"],
            instructions_before=sum(each.instructions_before for each in reports),
            instructions_after=sum(each.instructions_after for each in reports),
            cost_before=sum(each.cost_before for each in reports),
            cost_after=sum(each.cost_after for each in reports),
            changes=sum(each.changes for each in reports),
            unproved=sum(each.unproved for each in reports),
            refuted=sum(len(each.refuted) for each in reports),
            rules=dict(sorted(rules.items(), key=lambda pair: (-pair[1], pair[0]))),
            measured=sum(each.bytes_before is not None for each in reports),
            bytes_before=sum(each.bytes_before or 0 for each in reports),
            bytes_after=sum(each.bytes_after or 0 for each in reports),
            executed_before=sum(each.executed_before or 0 for each in reports),
            executed_after=sum(each.executed_after or 0 for each in reports),
            trials=sum(each.trials for each in reports),
            turned_down=sum(len(each.turned_down) for each in reports),
        )


@dataclass(frozen=True, slots=True)
class Result:
    """An optimized module, which LLVM has verified."""

    text: str = field(repr=False)
    functions: list[FunctionReport]
    """One for each definition, in the module's order."""
    seconds: list[float] = field(default_factory=list, repr=False, compare=False)
    """The CPU time that each took."""

    def __str__(self) -> str:
        return self.text

    @property
    def totals(self) -> Totals:
        return Totals.of(self.functions)

    def function(self, name: str) -> FunctionReport:
        for report in self.functions:
            if is_named(report.name, [name]):
                return report
        raise KeyError(name)

    def bitcode(self) -> bytes:
        from eqcombine.frontend.llvm import bitcode

        return bitcode(self.text)


@dataclass(frozen=True, slots=True)
class FileReport:
    input: str
    output: str
    functions: list[FunctionReport] = field(default_factory=list)
    error: str | None = None
    """Why there is no output."""
    resumed: bool = False
    """Whether an earlier run had finished it."""


def is_named(printed: str, names: Iterable[str]) -> bool:
    """A user may give a function's name with or without its `@` and quotes."""
    return any(name.removeprefix("@") in (printed, unquoted(printed)) for name in names)


def heading(options: Options) -> dict[str, Any]:
    """How every JSON report begins."""
    stated = options._asdict() | {"rules": [each.name for each in options.rules]}
    stated["measure"] = options.measures
    del stated["in_build"]
    return {"version": __version__, "options": stated}


def as_json(files: Sequence[FileReport], options: Options) -> str:
    totals = {"files": len(files), "errors": _errors(files)} | asdict(_totals(files))
    report = heading(options) | {"totals": totals, "files": files}
    return json.dumps(report, indent=1, default=fields_of) + "\n"


def _totals(files: Sequence[FileReport]) -> Totals:
    return Totals.of([function for file in files for function in file.functions])


def _errors(files: Sequence[FileReport]) -> int:
    return sum(file.error is not None for file in files)


def warnings(file: FileReport) -> Iterator[str]:
    """The faults of ours that a user should hear of even without a report."""
    for each in file.functions:
        where = f"{file.input}: @{each.name}"
        if each.status == "failed":
            yield f"{where} stays as it was: {each.reason}"
        if each.refuted:
            yield f"{where}: a check refuted a change, which was left out (see --report)"
        if each.reason.startswith(CYCLE):
            yield f"{where}: stopped in {each.reason}"


def summary(files: Sequence[FileReport]) -> str:
    totals = _totals(files)
    counts = {"already done": sum(file.resumed for file in files), "with errors": _errors(files)}
    outcomes = {
        "changed": totals.changed,
        "stopped by a budget": totals.budget,
        "skipped": totals.skipped,
        "failed": totals.failed,
    }
    return (
        f"{_broken_down(len(files), 'file', counts)}, "
        f"{_broken_down(totals.functions, 'function', outcomes)}: "
        f"{_change(totals.instructions_before, totals.instructions_after, 'instructions')}"
        f"{f'; {machine_figures(totals)}' if totals.measured else ''}"
    )


def machine_figures(totals: Totals) -> str:
    figures = [
        _change(totals.bytes_before, totals.bytes_after, "machine bytes"),
        _change(totals.executed_before, totals.executed_after, "executed by estimate"),
    ]
    if totals.turned_down:
        figures.append(f"{counted(totals.turned_down, 'change')} turned down")
    return ", ".join(figures)


def _change(before: float, after: float, unit: str) -> str:
    return f"{before:,.0f} -> {after:,.0f} {unit} ({(after - before) / max(1, before):+.1%})"


def _broken_down(count: int, noun: str, among: dict[str, int]) -> str:
    details = ", ".join(f"{number:,} {what}" for what, number in among.items() if number)
    return f"{counted(count, noun)} ({details})" if details else counted(count, noun)
