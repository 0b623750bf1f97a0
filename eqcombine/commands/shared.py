"""The options that several commands take. Each `add_` has a `read_` that collects its values."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import get_args

from eqcombine.driver import Settings
from eqcombine.errors import InputError
from eqcombine.files import read_text, require_writable, same_file, write_atomically
from eqcombine.options import Effort, Engine, Goal, Options, RuleFile
from eqcombine.report import FileReport, as_json
from eqcombine.running.resources import Resources


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def positive_number(text: str) -> int:
    if not whole_number(text):
        raise ArgumentTypeError("it must be at least 1")
    return int(text)


def add_options(parser: ArgumentParser, effort: Effort = "normal", engines: bool = True) -> None:
    """What the optimizer does. Without `engines`, the command itself chooses the engine."""
    add = parser.add_argument_group("optimization").add_argument
    add("--goal", choices=get_args(Goal), default="speed", help="what to minimize (default: speed)")
    add(
        "--effort",
        choices=get_args(Effort),
        default=effort,
        help=f"how hard to search (default: {effort})",
    )
    add("--prove", action="store_true", help="keep only the changes that the solver proves")
    add(
        "--rules",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="add your own rules, which are proved first (repeatable)",
    )
    parser.set_defaults(engine="egraph")
    if engines:
        add(
            "--engine",
            choices=get_args(Engine),
            default="egraph",
            help="saturate (the default), or rewrite in place as InstCombine does",
        )
    add("--order", type=whole_number, metavar="SEED", help="shuffle the rules")
    add("--both-ways", action="store_true", help="let the worklist run <=> rules both ways")


def read_options(arguments: Namespace) -> Options:
    return Options(
        goal=arguments.goal,
        effort=arguments.effort,
        prove=arguments.prove,
        rules=tuple(RuleFile(str(path), read_text(path)) for path in arguments.rules),
        engine=arguments.engine,
        order=arguments.order,
        both_ways=arguments.both_ways,
    )


def add_resources(parser: ArgumentParser) -> None:
    add, default = parser.add_argument_group("resources").add_argument, Resources()
    add(
        "-j",
        "--jobs",
        type=whole_number,
        metavar="N",
        help="at most N worker processes (default: one a core; 0 works in this process)",
    )
    add(
        "--timeout",
        type=positive_number,
        default=default.timeout,
        metavar="SECONDS",
        help="give up on a function after this long (default: %(default)s, more if it is large)",
    )
    add(
        "--memory",
        type=positive_number,
        default=default.memory,
        metavar="MIB",
        help="give up on a function that needs more (default: %(default)s)",
    )
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")


def read_resources(arguments: Namespace) -> Resources:
    return Resources(arguments.jobs, arguments.timeout, arguments.memory, arguments.scheduler)


def add_settings(parser: ArgumentParser) -> None:
    """The options, the resources, and the rest of what a `Driver` takes."""
    add = parser.add_argument
    add(
        "--function",
        action="append",
        default=[],
        metavar="NAME",
        help="optimize only this function (repeatable)",
    )
    add("--bisect-limit", type=whole_number, metavar="N", help="apply only the first N changes")
    add("--cache", type=Path, metavar="DIR", help="keep results here, and reuse them")
    add_options(parser)
    add_resources(parser)


def read_settings(arguments: Namespace) -> Settings:
    return Settings(
        read_options(arguments),
        read_resources(arguments),
        tuple(arguments.function),
        arguments.bisect_limit,
        arguments.cache,
    )


def add_report(parser: ArgumentParser) -> None:
    parser.add_argument("--report", type=Path, metavar="FILE", help="write a report as JSON")


def check_report(arguments: Namespace, others: Iterable[Path]) -> None:
    check_outputs([arguments.report], [*others, *arguments.rules])


def check_outputs(reports: Iterable[Path | None], others: Iterable[Path]) -> None:
    """Each report must be writable, and must not take the place of an input or an output."""
    taken = list(others)
    for report in filter(None, reports):
        require_writable(report)
        if any(same_file(report, other) for other in taken):
            raise InputError(f"{report}: the report would replace an input or an output")
        taken.append(report)


def write_report(arguments: Namespace, files: Sequence[FileReport], options: Options) -> None:
    if arguments.report:
        write_atomically(arguments.report, as_json(files, options))
