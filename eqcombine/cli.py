"""The `eqcombine` command.

Each command is a module of `eqcombine.commands` with `configure(parser)` and `run(arguments)`,
which returns the exit status. It imports heavy libraries only inside `run`, to keep `--help` quick.
"""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from eqcombine import __version__
from eqcombine.errors import InputError
from eqcombine.running.process import tune_process
from eqcombine.terminal import complain

COMMANDS = {
    "opt": "optimize one module",
    "batch": "optimize many files and folders",
    "compare": "set the e-graph beside a worklist combiner and LLVM's passes",
    "explain": "show each change to one function, and why it was made",
    "hunt": "write what LLVM misses as minimal, proved pairs of functions",
    "verify": "prove that one module refines another",
    "rules": "list the rules, or prove them",
    "cc": "compile with clang, optimizing between its passes and its code generator",
    "cargo": "run Cargo, optimizing between rustc's passes and the code generator",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="eqcombine",
        allow_abbrev=False,
        description="An equality-saturation optimizer for LLVM IR.",
    )
    parser.add_argument("--version", action="version", version=f"eqcombine {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if words[:1] == [name]:
            command = import_module(f"eqcombine.commands.{name}")
            command.configure(subparser)
    arguments = parser.parse_args(words)
    try:
        return int(command.run(arguments))
    except BrokenPipeError:
        raise
    except (InputError, OSError) as error:
        complain(error)
        return 2


def run() -> NoReturn:
    """The entry point of the process: `main`, with the handling of signals and of a closed pipe."""
    tune_process()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        status = main()
        _flush(status)
    except KeyboardInterrupt:
        complain("interrupted")
        _die_of(signal.SIGINT)
    except BrokenPipeError:
        _die_of(signal.SIGPIPE)
    gc.freeze()  # This spares the interpreter a last collection.
    sys.exit(status)


def _flush(status: int) -> None:
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        if status != 2:
            complain(f"<stdout>: cannot write: {error.strerror}")
        os._exit(2)  # Otherwise Python would flush again, and print a traceback.


def _die_of(number: signal.Signals) -> NoReturn:
    """A shell stops a loop only if the signal itself ended the process."""
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)
