"""`eqcombine explain`: each change to one function, and why it was made."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from eqcombine.commands import shared
from eqcombine.files import STANDARD_STREAM, write_atomically
from eqcombine.terminal import printable


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="IN", help="IR or bitcode; - is standard input")
    add("--function", metavar="NAME", help="the function to explain, unless there is only one")
    add("--dot", type=Path, metavar="FILE", help="draw the e-graph for Graphviz")
    add("--svg", type=Path, metavar="FILE", help="draw the e-graph as an image")
    shared.add_options(parser)
    shared.add_resources(parser)


def run(arguments: Namespace) -> int:
    from eqcombine.explanation.run import explain_function

    shared.check_outputs(
        [arguments.dot, arguments.svg], {arguments.input, *arguments.rules} - {STANDARD_STREAM}
    )
    options, resources = shared.read_options(arguments), shared.read_resources(arguments)
    explanation = explain_function(arguments.input, arguments.function, options, resources)
    for path, content in (arguments.dot, explanation.dot), (arguments.svg, explanation.svg):
        if path:
            write_atomically(path, content())
    if STANDARD_STREAM not in (arguments.dot, arguments.svg):
        write_atomically(STANDARD_STREAM, printable(f"{explanation}\n"))
    return 0
