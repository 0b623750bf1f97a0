"""`eqcombine cc`: a drop-in compiler."""

from argparse import ArgumentParser, Namespace

from eqcombine.builds.ccache import compile_with_ccache, is_ccache
from eqcombine.builds.compiling import compile_with_clang
from eqcombine.commands import shared
from eqcombine.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Here the goal follows -Os and -Oz, and -j is 1 except in a ThinLTO link."
    shared.add_wrapped_command(parser, "CLANG")


def run(arguments: Namespace) -> int:
    words = shared.read_wrapped_command(arguments)
    if not words:
        raise InputError("name the compiler: eqcombine cc clang-22 -O2 -c file.c")
    compile = compile_with_ccache if is_ccache(words[0]) else compile_with_clang
    return compile(shared.read_settings(arguments), words)
