"""`eqcombine verify`: whether one module refines another."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from eqcombine.commands.shared import add_repeatable
from eqcombine.errors import InputError
from eqcombine.files import STANDARD_STREAM
from eqcombine.terminal import show

_EXIT_STATUS = {"proved": 0, "refuted": 1, "undecided": 3}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("src", type=Path, metavar="SRC", help="the module as it was")
    parser.add_argument("tgt", type=Path, metavar="TGT", help="the module as it is now")
    add_repeatable(parser, "--function", "NAME", "check only this function")
    parser.epilog = "Exit status: 0 proved, 1 refuted, 2 bad input, 3 undecided."


def run(arguments: Namespace) -> int:
    from eqcombine.verification import Verification, verdicts

    if arguments.src == arguments.tgt == STANDARD_STREAM:
        raise InputError("only one of SRC and TGT can be standard input")
    found = []
    for verdict in verdicts(arguments.src, arguments.tgt, tuple(arguments.function)):
        found.append(verdict)
        if verdict.status != "proved":
            show(f"@{verdict.name}: {verdict.status}: {verdict.reason}")
    counts = Counter[str](each.status for each in found)
    show(", ".join(f"{counts[status]} {status}" for status in _EXIT_STATUS))
    return _EXIT_STATUS[Verification(found).status]
