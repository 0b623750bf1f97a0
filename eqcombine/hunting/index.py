"""The index of a hunt, for the terminal and as a page."""

from textwrap import shorten
from urllib.parse import quote

from eqcombine.hunting.results import Finding, HuntResults
from eqcombine.pages.shell import Link, Listing, Row, element, live_table, page

_COLUMNS = ["finding", "count", "gain", "saving", "instructions", "found by", "where", "rule"]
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
    return page(
        "eqcombine hunt",
        element("p", _summary(hunt)),
        element("p", _NOTE),
        live_table(_COLUMNS, map(_row, hunt.findings)),
        *(element("p", problem) for problem in (*hunt.errors, *hunt.problems)),
    )


def _row(finding: Finding) -> Row:
    source, mark, target = finding.code.rpartition("define ")
    return Row(
        [
            Link(finding.name, quote(finding.file)),
            finding.count,
            finding.gain,
            finding.saving,
            finding.instructions,
            ", ".join(finding.reasons),
            _where(finding, 3),
            finding.rule.partition(": ")[2],
        ],
        [
            Listing("src", source[source.index(mark) :].strip()),
            Listing("tgt", mark + target.strip()),
        ],
    )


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
