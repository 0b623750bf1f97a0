"""`eqcombine batch`: many files and folders."""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from eqcombine.batch import optimize_files, refuse_clashes
from eqcombine.commands import shared
from eqcombine.commands.reports import add_report, check_reports, write_report
from eqcombine.driver import require_functions
from eqcombine.files import find_inputs, make_folder
from eqcombine.modules import require_text
from eqcombine.report import summary, warnings
from eqcombine.terminal import Progress, complain, say


def configure(parser: ArgumentParser) -> None:
    shared.add_paths(parser)
    shared.add_folder(parser)
    parser.add_argument(
        "--overwrite", action="store_true", help="let each output replace its own input"
    )
    shared.add_for_llvm(parser)
    add_report(parser)
    shared.add_settings(parser)


def run(arguments: Namespace) -> int:
    settings, folder = shared.read_settings(arguments), arguments.output
    files = find_inputs(arguments.paths, exclude=folder)
    refuse_clashes(files, folder, arguments.overwrite)
    for file in files:
        require_text(folder / file.name, arguments.for_llvm)
    make_folder(folder)
    inputs = [*(file.path for file in files), *arguments.rules]
    check_reports([arguments.report], inputs, (folder / file.name for file in files))
    reports = []
    with (
        Progress(sum(file.size for file in files)) as progress,
        closing(optimize_files(files, folder, settings, arguments.for_llvm, progress)) as finished,
    ):
        for report in finished:
            reports.append(report)
            for problem in [report.error] if report.error else warnings(report):
                complain(problem)
    reports.sort(key=lambda report: report.output)
    write_report(arguments, reports, settings.options)
    say(summary(reports))
    names = (function.name for report in reports for function in report.functions)
    require_functions(settings.functions, names, "the inputs")
    return 2 if any(report.error for report in reports) else 0
