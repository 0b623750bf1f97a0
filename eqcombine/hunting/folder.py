"""The folder that a hunt writes."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from eqcombine.errors import InputError
from eqcombine.files import make_folder, reporting, require_writable, same_file, write_atomically
from eqcombine.hunting.results import Finding
from eqcombine.terminal import printable

RULES, JSON, PAGE = "found.rules", "index.json", "index.html"

_MARK = "; Found by eqcombine hunt."
_SHOWN_PLACES = 5


def check_folder(folder: Path, inputs: Iterable[Path]) -> None:
    """Raise `InputError` now if the folder cannot be written, or if it holds an input."""
    make_folder(folder)
    require_writable(folder / JSON)
    ours = [folder / RULES, folder / JSON, folder / PAGE]
    for path in inputs:
        is_finding = same_file(path.parent, folder) and _is_finding(path)
        if is_finding or any(same_file(path, each) for each in ours):
            raise InputError(f"{path}: the hunt would replace this input; give -o another folder")


def write_folder(folder: Path, findings: Iterable[Finding], index: Mapping[str, str]) -> None:
    """`index` has the name and the content of each file besides the findings."""
    make_folder(folder)
    earlier = set(filter(_is_finding, folder.glob("*.ll")))
    files = {folder / finding.file: _content(finding) for finding in findings}
    for path in files:
        if path.exists() and path not in earlier:
            raise InputError(f"{path}: it is in the way of a finding; give -o another folder")
    files |= {folder / name: content for name, content in index.items()}
    for path, content in files.items():
        write_atomically(path, content)
    for path in earlier - files.keys():
        with reporting("remove", path):
            path.unlink()


def _is_finding(path: Path) -> bool:
    if not (path.name[:3].isdecimal() and path.is_file()):
        return False
    with reporting("read", path), path.open("rb") as file:
        return file.read(len(_MARK)) == _MARK.encode()


def _content(finding: Finding) -> str:
    notes = [
        f"Occurrences: {finding.count}. Found by: {', '.join(finding.reasons)}.",
        *(f"At {place}" for place in finding.distinct_places[:_SHOWN_PLACES]),
    ]
    if finding.rule:
        notes.append(f"Rule {finding.rule}")
    comments = (printable(note).replace("\n", " ") for note in notes)
    return "\n; ".join([_MARK, *comments]) + f"\n\n{finding.code}"
