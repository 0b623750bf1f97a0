"""A comparison as one HTML page."""

import math

from eqcombine.comparison.results import (
    EGRAPH,
    ComparisonResults,
    FileComparison,
    FunctionComparison,
    Verdict,
    rivals,
)
from eqcombine.comparison.summary import summary_rows
from eqcombine.pages.shell import (
    Cell,
    Html,
    Listing,
    Row,
    element,
    live_table,
    page,
    plain_table,
)

_SIDE, _MARGIN = 240, 36
_RATIOS = (0.5, 0.7, 1, 1.4, 2)
"""A dot beyond these is drawn on the edge."""
_NOTE = (
    "A win is a function that the e-graph leaves with a lower cost than its rival does, or with the"
    " same cost and fewer instructions. Wins are green, and losses red."
)


def as_page(comparison: ComparisonResults) -> str:
    engines, others = comparison.engines, rivals(comparison.engines)
    figures = (_scatter(comparison.functions, rival) for rival in others)
    functions = (
        _function_row(file, each, others) for file in comparison.files for each in file.functions
    )
    outcomes = [f"{what} {rival}" for rival in others for what in ("against", "cost saved on")]
    records = [f"{what} {rival}" for rival in others for what in ("wins over", "losses to")]
    return page(
        "eqcombine compare",
        element("div", plain_table(summary_rows(comparison.totals)), *figures, class_="figures"),
        element("p", _NOTE),
        element("h2", "Functions"),
        element("p", "The columns named for engines count instructions. Click a row for the code."),
        live_table(["file", "function", *engines, *outcomes, "problems"], functions),
        element("h2", "Files"),
        live_table(
            ["file", "functions", *engines, *records, "error"],
            (_file_row(comparison, file) for file in comparison.files),
        ),
    )


def _function_row(file: FileComparison, function: FunctionComparison, others: list[str]) -> Row:
    measures = function.measures
    cells: list[Cell] = [file.input, function.name, *(m.instructions for m in measures.values())]
    for rival in others:
        cells += [function.verdict(rival), round(measures[rival].cost - measures[EGRAPH].cost, 3)]
    problems, listings = [], []
    for engine, each in measures.items():
        counts = {"lost": each.weights_lost, "changed": each.weights_changed}
        faults = [each.problem, *(f"{what} {n} weights" for what, n in counts.items() if n)]
        problems += [f"{engine} {fault}" for fault in faults if fault]
        title = f"{engine}: cost {each.cost:,.1f}"
        if each.text_bytes is not None:
            title += f", {each.text_bytes:,} bytes"
        if each.cpu_seconds:
            title += f", {each.cpu_seconds * 1000:,.1f} ms"
        listings.append(Listing(title, each.code))
    return Row([*cells, "; ".join(problems)], listings)


def _file_row(comparison: ComparisonResults, file: FileComparison) -> Row:
    totals = comparison.totals_of(file)
    records = (count for each in totals.versus.values() for count in (each.wins, each.losses))
    return Row([file.input, totals.functions, *totals.instructions.values(), *records, file.error])


def _scatter(functions: list[FunctionComparison], rival: str) -> Html:
    """Both axes are logarithmic. Functions that would be drawn on one spot share a dot."""
    costs = [(each.measures[rival].cost, each.measures[EGRAPH].cost) for each in functions]
    decades = max(1, math.ceil(math.log10(max([1.0, *(theirs for theirs, _ in costs)]))))

    def across(cost: float) -> int:
        return round(math.log10(max(cost, 1)) / decades * _SIDE)

    def down(ratio: float) -> int:
        return round(_SIDE / 2 * (1 - math.log2(min(max(ratio, _RATIOS[0]), _RATIOS[-1]))))

    dots: dict[tuple[bool, Verdict, int, int], list[str]] = {}
    for function, (theirs, ours) in zip(functions, costs, strict=True):
        verdict = function.verdict(rival)
        on_top = verdict != "tie"
        spot = on_top, verdict, across(theirs), down(max(ours, 1) / max(theirs, 1))
        dots.setdefault(spot, []).append(f"@{function.name}: {ours:,.1f} against {theirs:,.1f}")
    parts = []
    for decade in range(0, decades + 1, math.ceil(decades / 6)):
        x, label = across(10**decade), f"1e{decade}" if decade > 3 else str(10**decade)
        parts.append(element("line", x1=x, y1=0, x2=x, y2=_SIDE))
        parts.append(element("text", label, x=x, y=_SIDE + 16, text_anchor="middle"))
    for ratio in _RATIOS:
        parts.append(element("line", x1=0, y1=down(ratio), x2=_SIDE, y2=down(ratio)))
        parts.append(element("text", f"{ratio:g}", x=-6, y=down(ratio) + 4, text_anchor="end"))
    for (_, verdict, x, y), (first, *others) in sorted(dots.items()):
        hint = element("title", f"{first}, and {len(others):,} more" if others else first)
        parts.append(element("circle", hint, cx=x, cy=y, r=3, class_=verdict))
    size = _SIDE + 3 * _MARGIN // 2
    box = f"{-_MARGIN} {-_MARGIN // 4} {size} {size - _MARGIN // 2}"
    caption = f"Across: cost under {rival}. Up: the e-graph's, as a multiple of that."
    return element(
        "figure",
        element("svg", *parts, width=size, viewBox=box, role="img", aria_label=caption),
        element("figcaption", caption, style=f"width: {size}px"),
    )
