"""`eqcombine cargo`: Cargo, with each optimized crate going through us."""

from argparse import ArgumentParser, Namespace

from eqcombine.builds.cargo import run_cargo
from eqcombine.commands import shared
from eqcombine.frontend.source import LLVM_VERSION


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Here the goal follows opt-level, and -j is 1: Cargo builds in parallel."
    parser.add_argument(
        "--clang",
        default=f"clang-{LLVM_VERSION}",
        metavar="PROGRAM",
        help="the code generator (default: %(default)s)",
    )
    shared.add_wrapped_command(parser, "COMMAND")


def run(arguments: Namespace) -> int:
    words = shared.read_wrapped_command(arguments)
    return run_cargo(shared.read_settings(arguments), arguments.clang, words)
