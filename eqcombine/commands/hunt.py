"""`eqcombine hunt`: what LLVM misses, as reports that can be filed."""

from argparse import ArgumentParser, Namespace
from typing import get_args

from eqcombine.commands import shared
from eqcombine.files import find_inputs
from eqcombine.hunting.folder import check_folder
from eqcombine.hunting.results import Rival
from eqcombine.terminal import complain, show


def configure(parser: ArgumentParser) -> None:
    shared.add_paths(parser)
    shared.add_folder(parser)
    parser.add_argument(
        "--llvm",
        choices=get_args(Rival),
        default="o2",
        help="what runs first, and must still miss each finding (default: o2)",
    )
    shared.add_options(parser, effort="max", engines=False)
    parser.add_argument(
        "--no-measure",
        dest="measure",
        action="store_false",
        help="judge findings by their IR, and not by their machine code",
    )
    parser.set_defaults(measure=True)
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
        show(hunt)
    return 2 if hunt.errors else 0
