"""`eqcombine compare`: the e-graph, our worklist combiner and LLVM's InstCombine, side by side."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from eqcombine.commands import shared
from eqcombine.files import STANDARD_STREAM, find_inputs, write_atomically
from eqcombine.terminal import complain, printable


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", type=Path, nargs="+", metavar="PATH", help="a file, or a folder of .ll and .bc")
    add("--json", type=Path, metavar="FILE", help="write every figure as JSON")
    add("--html", type=Path, metavar="FILE", help="write a page with charts, tables and the code")
    add(
        "--passes",
        action="append",
        default=[],
        metavar="PIPELINE",
        help="add this pipeline of the opt on PATH as a rival (repeatable)",
    )
    add("--no-sizes", action="store_true", help="do not run the code generator for .text bytes")
    shared.add_options(parser, engines=False)
    shared.add_resources(parser)


def run(arguments: Namespace) -> int:
    from eqcombine.comparison.run import compare_sources

    paths = [file.path for file in find_inputs(arguments.paths)]
    shared.check_outputs(
        [arguments.json, arguments.html], {*paths, *arguments.rules} - {STANDARD_STREAM}
    )
    options, resources = shared.read_options(arguments), shared.read_resources(arguments)
    comparison = compare_sources(
        paths, options, resources, arguments.passes, not arguments.no_sizes, shows_progress=True
    )
    errors = [file.error for file in comparison.files if file.error]
    for error in errors:
        complain(error)
    if len(errors) < len(paths):
        for path, content in (arguments.json, comparison.json), (arguments.html, comparison.html):
            if path:
                write_atomically(path, content())
        if STANDARD_STREAM not in (arguments.json, arguments.html):
            write_atomically(STANDARD_STREAM, printable(f"{comparison}\n").encode(errors="replace"))
    return 2 if errors else 0
