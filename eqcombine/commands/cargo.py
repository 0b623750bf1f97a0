"""`eqcombine cargo`: Cargo, with each optimized crate going through us."""

from argparse import REMAINDER, ArgumentParser, Namespace

from eqcombine.builds.cargo import run_cargo
from eqcombine.commands import shared
from eqcombine.frontend.source import LLVM_VERSION


def configure(parser: ArgumentParser) -> None:
    parser.usage = "eqcombine cargo [OPTION...] COMMAND ARGUMENT..."
    parser.epilog = "Here the goal follows opt-level, and -j is 1: Cargo builds in parallel."
    parser.add_argument("words", nargs=REMAINDER, metavar="COMMAND", help="with its arguments")
    parser.add_argument(
        "--clang",
        default=f"clang-{LLVM_VERSION}",
        metavar="PROGRAM",
        help="the code generator (default: %(default)s)",
    )
    shared.add_settings(parser)
    parser.set_defaults(goal=None)


def run(arguments: Namespace) -> int:
    words = arguments.words[1:] if arguments.words[:1] == ["--"] else arguments.words
    return run_cargo(shared.read_settings(arguments), arguments.clang, words)
