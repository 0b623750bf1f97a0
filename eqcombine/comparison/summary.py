"""A comparison in a few lines."""

from collections.abc import Iterator, Mapping

from eqcombine.comparison.results import (
    EGRAPH,
    INPUT,
    ComparisonResults,
    ComparisonTotals,
    Record,
    rivals,
)
from eqcombine.terminal import counted

_MAX_FILES, _MAX_PROBLEMS, _MAX_EXTREMES = 20, 20, 3


def summary_rows(totals: ComparisonTotals) -> list[list[str]]:
    """A column an engine, under a row of their names."""
    engines = list(totals.instructions)

    def row(title: str, cells: Mapping[str, str]) -> list[str]:
        return [title, *(cells.get(engine, "") for engine in engines)]

    def sizes(title: str, figures: Mapping[str, float | None], digits: int = 0) -> list[str]:
        base = figures[INPUT]
        return row(
            title, {e: _figure(n, None if e == INPUT else base, digits) for e, n in figures.items()}
        )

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


def _problems(comparison: ComparisonResults) -> list[str]:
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
    files = [file for file in comparison.files if not file.error]
    if 1 < len(files) <= _MAX_FILES:
        counts = (comparison.totals_of(file).instructions.values() for file in files)
        rows = [[f.input, *(f"{n:,}" for n in row)] for f, row in zip(files, counts, strict=True)]
        parts.insert(0, _aligned([["instructions", *comparison.engines], *rows]))
    parts += ["\n".join(_extremes(comparison, rival)) for rival in rivals(comparison.engines)]
    parts.append("\n".join(_problems(comparison)))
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
