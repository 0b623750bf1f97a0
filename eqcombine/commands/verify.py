"""`eqcombine verify`: whether one module refines another."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from eqcombine.commands.reports import check_reports
from eqcombine.commands.shared import add_repeatable, add_resources, read_resources
from eqcombine.errors import InputError
from eqcombine.files import STANDARD_STREAM, same_file, write_atomically
from eqcombine.terminal import Progress, complain, say, show

_EXIT_STATUS = {"proved": 0, "refuted": 1, "undecided": 3}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("src", type=Path, metavar="SRC", help="the module as it was, or one with @src and @tgt")
    add("tgt", type=Path, nargs="?", metavar="TGT", help="the module as it is now")
    add_repeatable(parser, "--function", "NAME", "check only this function")
    add("--json", type=Path, metavar="FILE", help="write the verdicts as JSON")
    add_resources(parser)
    parser.epilog = "Exit status: 0 proved, 1 refuted, 2 bad input, 3 undecided."


def run(arguments: Namespace) -> int:
    from eqcombine.verification import Verification, read_pairs, verdicts

    src, tgt = arguments.src, arguments.tgt
    if src == tgt == STANDARD_STREAM:
        raise InputError("only one of SRC and TGT can be standard input")
    check_reports([arguments.json], filter(None, (src, tgt)))
    pairs = read_pairs(src, tgt, arguments.function)
    if tgt and same_file(src, tgt):
        complain("SRC and TGT are one file, so each function was compared with itself")
        complain("to check each @tgt against its @src, name the file once")
    tell, found = say if arguments.json == STANDARD_STREAM else show, []
    with Progress() as progress:
        for verdict in verdicts(pairs, read_resources(arguments), progress):
            found.append(verdict)
            if verdict.status != "proved":
                progress.clear()
                tell(f"@{verdict.name}: {verdict.status}: {verdict.reason}")
    result, counts = Verification(found), Counter[str](each.status for each in found)
    if arguments.json:
        write_atomically(arguments.json, result.json())
    tell(", ".join(f"{counts[status]} {status}" for status in _EXIT_STATUS))
    return _EXIT_STATUS[result.status]
