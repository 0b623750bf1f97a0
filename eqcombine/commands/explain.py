"""`eqcombine explain`: each change to one function, and why it was made."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from eqcombine.commands import shared
from eqcombine.commands.reports import check_reports, present


def configure(parser: ArgumentParser) -> None:
    shared.add_module(parser)
    add = parser.add_argument
    add("--function", metavar="NAME", help="the function to explain, unless there is only one")
    add("--dot", type=Path, metavar="FILE", help="draw the e-graph for Graphviz")
    add("--svg", type=Path, metavar="FILE", help="draw the e-graph as an image")
    shared.add_options(parser)
    shared.add_measuring(parser)
    shared.add_resources(parser)


def run(arguments: Namespace) -> int:
    from eqcombine.explanation.run import explain_function

    check_reports([arguments.dot, arguments.svg], [arguments.input, *arguments.rules])
    options, resources = shared.read_options(arguments), shared.read_resources(arguments)
    explanation = explain_function(arguments.input, arguments.function, options, resources)
    present(explanation, {arguments.dot: explanation.dot, arguments.svg: explanation.svg})
    return 0
