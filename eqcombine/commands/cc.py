"""`eqcombine cc`: a drop-in compiler."""

from argparse import REMAINDER, ArgumentParser, Namespace

from eqcombine.builds.ccache import compile_with_ccache, is_ccache
from eqcombine.builds.compiling import compile_with_clang
from eqcombine.commands import shared
from eqcombine.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.usage = "eqcombine cc [OPTION...] CLANG ARGUMENT..."
    parser.epilog = "Here the goal follows -Os and -Oz, and -j is 1 except in a ThinLTO link."
    parser.add_argument("words", nargs=REMAINDER, metavar="CLANG", help="with its arguments")
    shared.add_settings(parser)
    parser.set_defaults(goal=None)


def run(arguments: Namespace) -> int:
    words = arguments.words[1:] if arguments.words[:1] == ["--"] else arguments.words
    if not words:
        raise InputError("name the compiler: eqcombine cc clang-22 -O2 -c file.c")
    compile = compile_with_ccache if is_ccache(words[0]) else compile_with_clang
    return compile(shared.read_settings(arguments), words)
