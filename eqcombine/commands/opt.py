"""`eqcombine opt`: one module."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from eqcombine.commands import shared
from eqcombine.commands.reports import add_report, check_reports, write_report
from eqcombine.driver import Driver
from eqcombine.files import STANDARD_STREAM, require_writable, write_atomically
from eqcombine.modules import load, require_text
from eqcombine.report import FileReport, summary, warnings
from eqcombine.terminal import Progress, complain, say


def configure(parser: ArgumentParser) -> None:
    shared.add_module(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=STANDARD_STREAM,
        metavar="OUT",
        help="bitcode if it ends in .bc, else text (default: standard output)",
    )
    shared.add_for_llvm(parser)
    add_report(parser)
    shared.add_settings(parser)


def run(arguments: Namespace) -> int:
    settings, output = shared.read_settings(arguments), arguments.output
    require_writable(output)
    require_text(output, arguments.for_llvm)
    check_reports([arguments.report], [arguments.input, *arguments.rules], [output])
    data, name = load(arguments.input)
    with Progress() as progress, Driver(settings, progress) as driver:
        result = driver.optimize(driver.read(data, name))
        content = driver.llvm.encode(result.text, output, arguments.for_llvm)
    write_atomically(output, content)
    report = FileReport(name, str(output), result.functions)
    write_report(arguments, [report], settings.options)
    for warning in warnings(report):
        complain(warning)
    if sys.stderr.isatty():
        say(summary([report]))
    return 0
