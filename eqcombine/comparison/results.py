"""What a comparison found, for each function, each file and in total."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from eqcombine.options import Options

INPUT, EGRAPH, WORKLIST = "input", "egraph", "worklist"
INSTCOMBINE, FULL = "instcombine", "full"

Verdict = Literal["win", "tie", "loss"]
"""From the e-graph's point of view."""


@dataclass(frozen=True, slots=True)
class Measure:
    """One function, as one engine left it."""

    instructions: int
    cost: float
    text_bytes: int | None = None
    cpu_seconds: float = 0.0
    weights_lost: int = 0
    weights_changed: int = 0
    problem: str = ""
    """A hang, a crash, or a cycle of rules."""
    code: str = field(default="", repr=False)
    assembly: str = field(default="", repr=False)
    definitions: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The text of the metadata, attributes, types and globals that `code` names."""


@dataclass(frozen=True, slots=True)
class FunctionComparison:
    name: str
    measures: dict[str, Measure]

    def verdict(self, rival: str) -> Verdict:
        """The lower cost wins. Between equal costs, fewer instructions win."""
        ours, theirs = self.measures[EGRAPH], self.measures[rival]
        return _verdict((ours.cost, ours.instructions), (theirs.cost, theirs.instructions))

    def verdict_by_instructions(self, rival: str) -> Verdict:
        return _verdict((self.measures[EGRAPH].instructions,), (self.measures[rival].instructions,))


def _verdict(ours: tuple[float, ...], theirs: tuple[float, ...]) -> Verdict:
    return "win" if ours < theirs else "loss" if ours > theirs else "tie"


@dataclass(frozen=True, slots=True)
class Record:
    wins: int
    ties: int
    losses: int

    @classmethod
    def of(cls, verdicts: Sequence[Verdict]) -> "Record":
        return cls(verdicts.count("win"), verdicts.count("tie"), verdicts.count("loss"))


@dataclass(frozen=True, slots=True)
class ComparisonTotals:
    """Each mapping is keyed by the name of an engine."""

    functions: int
    instructions: dict[str, int]
    cost: dict[str, float]
    text_bytes: dict[str, int | None]
    """Over the functions that have a size under every engine."""
    cpu_seconds: dict[str, float]
    weights_lost: dict[str, int]
    weights_changed: dict[str, int]
    problems: dict[str, int]
    versus: dict[str, Record]
    versus_by_instructions: dict[str, Record]

    @classmethod
    def of(
        cls, functions: Sequence[FunctionComparison], engines: Sequence[str]
    ) -> "ComparisonTotals":
        def total(figure: Callable[[Measure], float]) -> dict[str, float]:
            return {e: round(sum(figure(f.measures[e]) for f in functions), 3) for e in engines}

        def count(figure: Callable[[Measure], int]) -> dict[str, int]:
            return {engine: int(number) for engine, number in total(figure).items()}

        def records(judge: Callable[[FunctionComparison, str], Verdict]) -> dict[str, Record]:
            return {e: Record.of([judge(f, e) for f in functions]) for e in _rivals(engines)}

        sized = [f for f in functions if all(m.text_bytes is not None for m in f.measures.values())]
        return cls(
            functions=len(functions),
            instructions=count(lambda each: each.instructions),
            cost=total(lambda each: each.cost),
            text_bytes={
                e: sum(f.measures[e].text_bytes or 0 for f in sized) if sized else None
                for e in engines
            },
            cpu_seconds=total(lambda each: each.cpu_seconds),
            weights_lost=count(lambda each: each.weights_lost),
            weights_changed=count(lambda each: each.weights_changed),
            problems=count(lambda each: bool(each.problem)),
            versus=records(FunctionComparison.verdict),
            versus_by_instructions=records(FunctionComparison.verdict_by_instructions),
        )


@dataclass(frozen=True, slots=True)
class FileComparison:
    input: str
    functions: list[FunctionComparison] = field(default_factory=list)
    error: str | None = None
    """Why it could not be read."""


@dataclass(frozen=True, slots=True)
class ComparisonResults:
    options: Options
    engines: list[str]
    """The input, the e-graph, and then its rivals."""
    files: list[FileComparison] = field(repr=False)
    notes: list[str] = field(default_factory=list)
    """Where an engine was not run quite as the manual says."""

    @property
    def functions(self) -> list[FunctionComparison]:
        return [function for file in self.files for function in file.functions]

    @property
    def rivals(self) -> list[str]:
        return _rivals(self.engines)

    @property
    def totals(self) -> ComparisonTotals:
        return ComparisonTotals.of(self.functions, self.engines)

    def totals_of(self, file: FileComparison) -> ComparisonTotals:
        return ComparisonTotals.of(file.functions, self.engines)


def _rivals(engines: Sequence[str]) -> list[str]:
    return [engine for engine in engines if engine not in (INPUT, EGRAPH)]
