"""The index of a hunt, for the terminal and as a page. `pages/hunt.js` draws the page."""

from dataclasses import asdict
from textwrap import shorten

from eqcombine.hunting.bug_report import COMMANDS, bug_report
from eqcombine.hunting.fold import Fold
from eqcombine.hunting.results import Finding, HuntResults, Place
from eqcombine.pages.names import common_folder, demangled
from eqcombine.pages.shell import element, failures, page, run_options, search_box
from eqcombine.terminal import counted

_SHOWN = 20
_WIDTH = 90
_LEGEND = (
    "Savings are of machine code, against what LLVM makes of @src. A negative saving is a loss."
    " Click a finding for its code, its places and a report to file."
)


def as_text(hunt: HuntResults) -> str:
    is_measured = hunt.options.measures
    titles = "instructions  bytes" if is_measured else "saving"
    lines = [f"count  {titles}  finding"] if hunt.findings else []
    for finding in hunt.findings[:_SHOWN]:
        saved = finding.machine_saving
        figures = f"{finding.saving:6.1f}"
        if is_measured:
            figures = f"{saved.instructions:12}  {saved.bytes:5}"
        lines.append(f"{finding.count:5}  {figures}  {finding.file}")
        notes = [f"by {shorten(', '.join(finding.reasons), _WIDTH)}", f"at {_where(finding)}"]
        lines += [f"{'':9}{note}" for note in [*notes, finding.rule] if note]
    if len(hunt.findings) > _SHOWN:
        lines.append(f"and {len(hunt.findings) - _SHOWN} more in the index")
    return "\n".join([*lines, _summary(hunt)])


def as_page(hunt: HuntResults) -> str:
    folder = common_folder([place.input for each in hunt.findings for place in each.places])
    count = element("span", id="count", role="status")
    overview = [
        element("p", _summary(hunt), id="result"),
        run_options(hunt.options, folder),
        failures([*hunt.errors, *hunt.problems]),
        element("div", search_box("Search findings, rules and places"), count, class_="controls"),
        element("p", _LEGEND if hunt.options.measures else ""),
        element("div", id="list"),
    ]
    data = {
        "command": COMMANDS[hunt.llvm],
        "targets": list(dict.fromkeys(name for each in hunt.findings for name in each.machine)),
        "findings": [
            _entry(each, folder) | {"report": bug_report(each, hunt.llvm)} for each in hunt.findings
        ],
    }
    return page("eqcombine hunt", overview, data, ["hunt.js"])


def _entry(finding: Finding, folder: str) -> dict[str, object]:
    """Each side is a whole module, so that it is valid IR when it is copied."""
    fold = Fold.read(finding.code)
    places = dict.fromkeys(_place(each, folder) for each in finding.places)
    sides = {"src": fold.module(fold.src), "tgt": fold.module(fold.tgt)}
    return asdict(finding) | sides | {"count": finding.count, "places": list(places)}


def _place(place: Place, folder: str) -> str:
    where = place.line or f"{place.input.removeprefix(folder)}: {place.value}".rstrip(": ")
    return f"{where} in {demangled(place.function)}"


def _where(finding: Finding) -> str:
    first, *others = finding.distinct_places
    return f"{first} and {len(others)} more" if others else first


def _summary(hunt: HuntResults) -> str:
    findings, rival = hunt.findings, {"o2": "-O2", "instcombine": "InstCombine"}[hunt.llvm]
    places = counted(sum(each.count for each in findings), "place")
    rules = sum(bool(each.rule) for each in findings)
    return (
        f"{rival} misses {counted(len(findings), 'optimization')} at {places}; {rules:,} can be"
        f" stated as a rule. Of the other changes, {hunt.not_missed:,} did not beat LLVM once"
        f" reduced, {hunt.no_machine_gain:,} gave no better machine code, and {hunt.unproved:,}"
        " could not be proved apart from their functions."
    )
