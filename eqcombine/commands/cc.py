"""`eqcombine cc`: a drop-in compiler."""

import os
import signal
import subprocess
import sys
from argparse import REMAINDER, ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

from eqcombine.clang import Command, Plan, plan
from eqcombine.commands import shared
from eqcombine.driver import Driver, Settings
from eqcombine.errors import InputError
from eqcombine.files import read_bytes, reporting, write_atomically
from eqcombine.frontend.module import Module
from eqcombine.frontend.source import decode
from eqcombine.report import FileReport, warnings
from eqcombine.terminal import complain
from eqcombine.use_order import use_orders, with_use_order


def configure(parser: ArgumentParser) -> None:
    parser.usage = "eqcombine cc [OPTION...] CLANG ARGUMENT..."
    parser.epilog = "Here the goal follows -Os and -Oz, and -j is 1: the build runs in parallel."
    parser.add_argument("invocation", nargs=REMAINDER, metavar="CLANG", help="with its arguments")
    shared.add_settings(parser)
    parser.set_defaults(goal=None, jobs=1)


def run(arguments: Namespace) -> int:
    invocation = arguments.invocation
    if invocation[:1] == ["--"]:
        del invocation[0]
    if not invocation:
        raise InputError("name the compiler: eqcombine cc clang-22 -O2 -c file.c")
    with TemporaryDirectory(prefix="eqcombine-") as scratch:
        if planned := plan(invocation, Path(scratch)):
            return _build(planned, shared.read_settings(arguments), Path(scratch))
    return _become(invocation)


def _become(invocation: list[str]) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and clang would inherit that
    with reporting("run", invocation[0]):
        os.execvp(invocation[0], invocation)


def _build(planned: Plan, settings: Settings, scratch: Path) -> int:
    sys.stderr.write(planned.messages)
    status = 0
    for command in planned.commands:
        if command.optimizes:  # like clang, show the errors of every file
            status = _compile(command, settings, scratch) or status
        elif not status:
            status = _call(command.words)
    return status


def _compile(command: Command, settings: Settings, scratch: Path) -> int:
    before, after = scratch / "before.ll", scratch / "after.ll"
    if status := _call(command.first_half(before)):
        return status
    given = decode(read_bytes(before))
    orders = use_orders(given)
    with Driver(_settings_for(command, settings, orders)) as driver:
        result = driver.optimize(driver.llvm.read(given, command.source))
    for warning in warnings(FileReport(command.source, str(after), result.functions)):
        complain(warning)
    if not result.totals.changes:
        return _call(command.second_half(before))
    module = Module(result.text)
    functions = [
        text if report.changes else with_use_order(text, orders.get(report.name, ""))
        for text, report in zip(module.functions, result.functions, strict=True)
    ]
    write_atomically(after, module.text(functions))
    return _call(command.second_half(after))


def _settings_for(command: Command, settings: Settings, orders: dict[str, str]) -> Settings:
    options = settings.options
    options = replace(
        options,
        goal=options.goal or ("size" if command.for_size else "speed"),
        measure=options.measures or (options.measure is None and options.effort != "fast"),
    )
    return replace(settings, options=options, level=command.code_generator_level, use_orders=orders)


def _call(words: list[str]) -> int:
    with reporting("run", words[0]):
        # A build may pass files as descriptors, and make passes its job server that way.
        status = subprocess.call(words, close_fds=False)
    return status if status >= 0 else 128 - status
