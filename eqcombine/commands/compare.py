"""`eqcombine compare`: the e-graph, our worklist combiner and LLVM's passes, side by side."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from eqcombine.commands import shared
from eqcombine.commands.reports import check_reports, present
from eqcombine.files import find_inputs
from eqcombine.terminal import complain


def configure(parser: ArgumentParser) -> None:
    shared.add_paths(parser)
    add = parser.add_argument
    add("--json", type=Path, metavar="FILE", help="write every figure as JSON")
    add("--html", type=Path, metavar="FILE", help="write a page with charts, tables and the code")
    shared.add_repeatable(
        parser, "--passes", "PIPELINE", "add this pipeline of the opt on PATH as a rival"
    )
    add("--no-sizes", action="store_true", help="do not run the code generator for .text bytes")
    shared.add_options(parser, engines=False)
    shared.add_resources(parser)


def run(arguments: Namespace) -> int:
    from eqcombine.comparison.run import compare_sources

    paths = [file.path for file in find_inputs(arguments.paths)]
    check_reports([arguments.json, arguments.html], [*paths, *arguments.rules])
    options, resources = shared.read_options(arguments), shared.read_resources(arguments)
    comparison = compare_sources(
        paths,
        options,
        resources,
        arguments.passes,
        sizes=not arguments.no_sizes,
        assembly=bool(arguments.html),
        shows_progress=True,
    )
    errors = [file.error for file in comparison.files if file.error]
    for error in errors:
        complain(error)
    if len(errors) < len(paths):
        present(comparison, {arguments.json: comparison.json, arguments.html: comparison.html})
    return 2 if errors else 0
