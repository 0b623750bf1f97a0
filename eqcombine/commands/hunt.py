"""`eqcombine hunt`: what LLVM misses, as reports that can be filed."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from eqcombine.commands import shared
from eqcombine.files import STANDARD_STREAM, find_inputs, write_atomically
from eqcombine.hunting.folder import check_folder
from eqcombine.hunting.results import Rival
from eqcombine.terminal import complain, printable


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", type=Path, nargs="+", metavar="PATH", help="a file, or a folder of .ll and .bc")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write to")
    add(
        "--llvm",
        choices=get_args(Rival),
        default="o2",
        help="what runs first, and must still miss each finding (default: o2)",
    )
    shared.add_options(parser, effort="max", engines=False)
    shared.add_resources(parser)


def run(arguments: Namespace) -> int:
    from eqcombine.hunting.run import hunt_sources

    paths = [file.path for file in find_inputs(arguments.paths, exclude=arguments.output)]
    options, resources = shared.read_options(arguments), shared.read_resources(arguments)
    check_folder(arguments.output, [*paths, *arguments.rules])
    hunt = hunt_sources(paths, options, resources, arguments.llvm, shows_progress=True)
    for problem in (*hunt.errors, *hunt.problems):
        complain(problem)
    if len(hunt.errors) < len(paths):
        hunt.write(arguments.output)
        write_atomically(STANDARD_STREAM, printable(f"{hunt}\n").encode(errors="replace"))
    return 2 if hunt.errors else 0
