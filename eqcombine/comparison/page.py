"""A comparison as one HTML page. `pages/compare.js` draws its table and its diffs."""

import json
import zlib
from base64 import b64encode
from collections.abc import Sequence
from itertools import combinations

from eqcombine.comparison.chart import scatter
from eqcombine.comparison.diff import differences
from eqcombine.comparison.listing import Line, assembly_listing, ir_listing
from eqcombine.comparison.matching import Version
from eqcombine.comparison.results import (
    EGRAPH,
    INSTCOMBINE,
    ComparisonResults,
    FunctionComparison,
    Measure,
)
from eqcombine.comparison.summary import file_rows, headline, problems, summary_rows
from eqcombine.pages.names import common_folder, demangled, short_names
from eqcombine.pages.shell import choice, element, failures, page, run_options, search_box, table
from eqcombine.terminal import counted

_VERDICTS = {"": "any", "win": "e-graph wins", "tie": "ties", "loss": "e-graph loses"}
_ENGINES = (
    "egraph is eqcombine. worklist applies the same rules in place, instcombine is LLVM's, and full"
    " adds LLVM's scalar, control-flow and memory passes."
)
_LEGEND = (
    "A difference is the e-graph's figure less the rival's. The verdict goes by cost, and then by"
    " instructions. Click a heading to sort, and a function or a dot for the code."
)


def as_page(comparison: ComparisonResults) -> str:
    others = sorted(comparison.rivals, key=lambda rival: rival != INSTCOMBINE)
    folder = common_folder([file.input for file in comparison.files])
    names, entries = [], []
    for number, file in enumerate(comparison.files):
        shortened = short_names([each.name for each in file.functions])
        for function, short in zip(file.functions, shortened, strict=True):
            names.append(short)
            entries.append({"file": number, "short": short, **_entry(function, others)})
    errors = [file.error for file in comparison.files if file.error]
    charts = (scatter(comparison.functions, names, rival) for rival in others)
    overview = [
        element("p", headline(comparison), id="result"),
        run_options(comparison.options, folder),
        *(element("p", note) for note in comparison.notes),
        failures([*(f"Not read: {error}" for error in errors), *problems(comparison)]),
        table(summary_rows(comparison.totals)),
        element("p", _ENGINES),
        element("div", *charts, class_="charts"),
        element("details", element("summary", "Totals by file"), table(file_rows(comparison))),
        element("h2", "Functions"),
        element(
            "div",
            search_box("Search names and files"),
            choice("Rival", "rival", {rival: rival for rival in others}),
            choice("Verdict", "verdict", _VERDICTS),
            element("span", id="count", role="status"),
            class_="controls",
        ),
        element("p", _LEGEND),
        element("div", id="list"),
    ]
    data = {
        "engines": comparison.engines,
        "rivals": others,
        "files": [file.input.removeprefix(folder) for file in comparison.files],
        "functions": entries,
    }
    return page("eqcombine compare", overview, data, ["diff.js", "compare.js"])


def _entry(function: FunctionComparison, others: Sequence[str]) -> dict[str, object]:
    measures = function.measures.values()
    profiled = any("branch_weights" in text for m in measures for text in m.definitions.values())
    code = {"ir": _diffs([ir_listing(m.code, m.definitions, profiled) for m in measures])}
    if function.measures[EGRAPH].assembly:
        code["assembly"] = _diffs([assembly_listing(each.assembly) for each in measures])
    return {
        "symbol": function.name,
        "name": demangled(function.name),
        "verdicts": {rival: function.verdict(rival) for rival in others},
        "figures": list(map(_figures, measures)),
        "code": b64encode(zlib.compress(json.dumps(code).encode())).decode(),
    }


def _figures(measure: Measure) -> dict[str, object]:
    counts = {"lost": measure.weights_lost, "changed": measure.weights_changed}
    faults = [measure.problem] if measure.problem else []
    faults += [f"{what} the weights of {counted(n, 'decision')}" for what, n in counts.items() if n]
    return {
        "instructions": measure.instructions,
        "bytes": measure.text_bytes,
        "cost": round(measure.cost, 6),
        "faults": faults,
    }


def _diffs(listings: Sequence[Sequence[Line]]) -> dict[str, object]:
    """Every pair of the distinct listings. `versions` says which of those each engine has."""
    distinct: list[Sequence[Line]] = []
    for each in listings:
        if each not in distinct:
            distinct.append(each)
    versions = list(map(Version, distinct))
    return {
        "versions": list(map(distinct.index, listings)),
        "listings": [each.texts for each in versions],
        "diffs": {
            f"{i}-{j}": differences(left, right)
            for (i, left), (j, right) in combinations(enumerate(versions), 2)
        },
    }
