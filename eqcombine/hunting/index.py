"""The index of a hunt, for the terminal and as a page."""

from dataclasses import asdict
from textwrap import shorten

from eqcombine.hunting.results import Finding, HuntResults
from eqcombine.pages.shell import element, failures, page, run_options, search_box

_SHOWN = 20
_WIDTH = 90
_NOTE = (
    "Gain is the cost that one occurrence saves, in simple instructions, and saving is that over"
    " all of them. Click a row for the code."
)


def as_text(hunt: HuntResults) -> str:
    lines = ["count  saving  finding"] if hunt.findings else []
    for finding in hunt.findings[:_SHOWN]:
        lines.append(f"{finding.count:5}  {finding.saving:6.1f}  {finding.file}")
        notes = [f"by {shorten(', '.join(finding.reasons), _WIDTH)}", f"at {_where(finding, 1)}"]
        lines += [f"{'':17}{note}" for note in [*notes, finding.rule] if note]
    if len(hunt.findings) > _SHOWN:
        lines.append(f"and {len(hunt.findings) - _SHOWN} more in the index")
    return "\n".join([*lines, _summary(hunt)])


def as_page(hunt: HuntResults) -> str:
    count = element("span", id="count", role="status")
    overview = [
        element("p", _summary(hunt), id="result"),
        run_options(hunt.options),
        failures([*hunt.errors, *hunt.problems]),
        element("div", search_box("Search findings, rules and places"), count, class_="controls"),
        element("p", _NOTE),
        element("div", id="list"),
    ]
    return page("eqcombine hunt", overview, list(map(_entry, hunt.findings)), ["hunt.js"])


def _entry(finding: Finding) -> dict[str, object]:
    return asdict(finding) | {"count": finding.count, "places": finding.distinct_places}


def _where(finding: Finding, shown: int) -> str:
    places = finding.distinct_places
    more = f" and {len(places) - shown} more" if len(places) > shown else ""
    return ", ".join(places[:shown]) + more


def _summary(hunt: HuntResults) -> str:
    findings, rival = hunt.findings, {"o2": "-O2", "instcombine": "InstCombine"}[hunt.llvm]
    places = sum(each.count for each in findings)
    return (
        f"Findings after {rival}: {len(findings)}, at {places} places,"
        f" {sum(bool(each.rule) for each in findings)} with a rule. Changes left out:"
        f" {hunt.not_missed} that are no miss in minimal form, {hunt.unproved} not proved alone."
    )
