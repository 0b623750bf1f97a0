"""A program that calls one of our functions, for lld, Cargo and ccache to run."""

import pickle
import shlex
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from eqcombine.errors import InputError
from eqcombine.running.process import tune_process
from eqcombine.terminal import complain


def program_for(function: Callable[[list[str]], int], scratch: Path) -> str:
    """The function gets the program's arguments, and gives its exit status."""
    program, pickled = scratch / "eqcombine-callback", scratch / "callback.pickle"
    pickled.write_bytes(pickle.dumps(function))
    command = shlex.join([sys.executable, "-P", "-m", __name__, str(pickled)])
    program.write_text(f'#!/bin/sh\nexec {command} "$@"\n', errors="surrogateescape")
    program.chmod(0o700)
    return str(program)


def _main(pickled: str, *arguments: str) -> int:
    tune_process()
    signal.signal(signal.SIGINT, lambda number, _: sys.exit(128 + number))
    try:
        return int(pickle.loads(Path(pickled).read_bytes())(list(arguments)))
    except (InputError, OSError) as error:
        complain(error)
        return 2


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
