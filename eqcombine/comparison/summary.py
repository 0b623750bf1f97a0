"""A comparison in a few lines."""

from collections.abc import Iterator, Mapping

from eqcombine.comparison.results import (
    EGRAPH,
    INPUT,
    INSTCOMBINE,
    ComparisonResults,
    ComparisonTotals,
    Record,
)
from eqcombine.pages.names import common_folder
from eqcombine.terminal import counted

_MAX_FILES, _MAX_PROBLEMS, _MAX_EXTREMES = 20, 20, 3


def headline(comparison: ComparisonResults) -> str:
    """The result against InstCombine, in one sentence."""
    totals, files = comparison.totals, sum(not file.error for file in comparison.files)

    def against(figures: Mapping[str, int | None], unit: str) -> list[str]:
        ours, theirs = figures[EGRAPH], figures[INSTCOMBINE]
        if ours is None or theirs is None:
            return []
        if ours == theirs:
            return [f"the same number of {unit}s"]
        word = "fewer" if ours < theirs else "more"
        count = counted(abs(ours - theirs), f"{word} {unit}")
        return [f"{count} ({ours / max(theirs, 1) - 1:+.1%})"]

    sizes = against(totals.instructions, "instruction") + against(totals.text_bytes, "byte")
    record = totals.versus[INSTCOMBINE]
    return (
        f"Against InstCombine, on {counted(totals.functions, 'function')} in"
        f" {counted(files, 'file')}, the e-graph leaves {' and '.join(sizes)}; it wins on"
        f" {record.wins:,}, ties on {record.ties:,} and loses on {record.losses:,}."
    )


def file_rows(comparison: ComparisonResults) -> list[list[str]]:
    """The instructions of each file that was read, under a row of the engines' names."""
    folder = common_folder([file.input for file in comparison.files])
    rows = [["instructions", *comparison.engines]]
    for file in comparison.files:
        if not file.error:
            counts = comparison.totals_of(file).instructions.values()
            rows.append([file.input.removeprefix(folder), *(f"{n:,}" for n in counts)])
    return rows


def summary_rows(totals: ComparisonTotals) -> list[list[str]]:
    """A column for each engine, under a row of their names."""
    engines = list(totals.instructions)

    def row(title: str, cells: Mapping[str, str]) -> list[str]:
        return [title, *(cells.get(engine, "") for engine in engines)]

    def sizes(title: str, figures: Mapping[str, float | None], digits: int = 0) -> list[str]:
        bases = {engine: figures[INPUT] for engine in figures if engine != INPUT}
        return row(title, {e: _figure(n, bases.get(e), digits) for e, n in figures.items()})

    def effects(title: str, figures: Mapping[str, float], digits: int = 0) -> list[str]:
        return row(title, {e: f"{n:,.{digits}f}" for e, n in figures.items() if e != INPUT})

    def records(title: str, versus: Mapping[str, Record]) -> list[str]:
        return row(title, {e: f"{r.wins:,} / {r.ties:,} / {r.losses:,}" for e, r in versus.items()})

    return [
        [counted(totals.functions, "function"), *engines],
        sizes("instructions", totals.instructions),
        sizes("cost", totals.cost, 1),
        sizes(".text bytes", totals.text_bytes),
        effects("CPU seconds", totals.cpu_seconds, 2),
        effects("weights lost", totals.weights_lost),
        effects("weights changed", totals.weights_changed),
        effects("hangs, crashes, cycles", totals.problems),
        records("e-graph wins / ties / losses", totals.versus),
        records("the same by instructions", totals.versus_by_instructions),
    ]


def _figure(number: float | None, base: float | None, digits: int) -> str:
    if number is None:
        return "-"
    return f"{number:,.{digits}f}" + (f" ({number / base - 1:+.1%})" if base else "")


def problems(comparison: ComparisonResults) -> list[str]:
    found = [
        f"{file.input}: @{function.name}: {engine} {measure.problem}"
        for file in comparison.files
        for function in file.functions
        for engine, measure in function.measures.items()
        if measure.problem
    ]
    if len(found) > _MAX_PROBLEMS:
        found[_MAX_PROBLEMS:] = [f"and {len(found) - _MAX_PROBLEMS:,} more"]
    return found


def as_text(comparison: ComparisonResults) -> str:
    parts = [_aligned(summary_rows(comparison.totals))]
    if 1 < sum(not file.error for file in comparison.files) <= _MAX_FILES:
        parts.insert(0, _aligned(file_rows(comparison)))
    parts += ["\n".join(_extremes(comparison, rival)) for rival in comparison.rivals]
    parts.append("\n".join([*problems(comparison), *comparison.notes]))
    return "\n\n".join(filter(None, parts))


def _extremes(comparison: ComparisonResults, rival: str) -> Iterator[str]:
    for verdict, title in ("win", "wins over"), ("loss", "losses to"):
        found = [
            (file.input, each.name, each.measures[EGRAPH], each.measures[rival])
            for file in comparison.files
            for each in file.functions
            if each.verdict(rival) == verdict
        ]
        found.sort(key=lambda entry: -abs(entry[2].cost - entry[3].cost))
        if found:
            yield f"Largest {title} {rival}:"
        for path, name, ours, theirs in found[:_MAX_EXTREMES]:
            yield (
                f"  {path}: @{name}: cost {ours.cost:,.1f} against {theirs.cost:,.1f}, "
                f"instructions {ours.instructions:,} against {theirs.instructions:,}"
            )


def _aligned(rows: list[list[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([title.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for title, *cells in rows
    )
