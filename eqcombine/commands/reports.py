"""The files that a command writes about its work."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from eqcombine.errors import InputError
from eqcombine.files import STANDARD_STREAM, require_writable, same_file, write_atomically
from eqcombine.options import Options
from eqcombine.report import FileReport, as_json
from eqcombine.terminal import show


def add_report(parser: ArgumentParser) -> None:
    parser.add_argument("--report", type=Path, metavar="FILE", help="write a report as JSON")


def write_report(arguments: Namespace, files: Sequence[FileReport], options: Options) -> None:
    if arguments.report:
        write_atomically(arguments.report, as_json(files, options))


def check_reports(
    reports: Iterable[Path | None], inputs: Iterable[Path], outputs: Iterable[Path] = ()
) -> None:
    """Each report must be writable, and must not take the place of an input or an output."""
    taken = [*(path for path in inputs if path != STANDARD_STREAM), *outputs]
    for report in filter(None, reports):
        require_writable(report)
        if any(same_file(report, other) for other in taken):
            raise InputError(f"{report}: the report would replace an input or an output")
        taken.append(report)


def present(result: object, reports: Mapping[Path | None, Callable[[], str]]) -> None:
    """Write each report that has a path. Print the result, unless a report took its place."""
    for path, content in reports.items():
        if path:
            write_atomically(path, content())
    if STANDARD_STREAM not in reports:
        show(result)
