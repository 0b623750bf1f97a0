"""The options that several commands take. Each `read_x` collects what `add_x` declared."""

from argparse import REMAINDER, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import get_args

from eqcombine.errors import InputError
from eqcombine.files import read_text
from eqcombine.frontend.source import VERSIONS
from eqcombine.options import Effort, Engine, Goal, Options, RuleFile
from eqcombine.running.resources import Resources
from eqcombine.settings import Settings


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def positive_number(text: str) -> int:
    if not whole_number(text):
        raise ArgumentTypeError("it must be at least 1")
    return int(text)


def add_module(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="IN", help="IR or bitcode; - is standard input")


def add_paths(parser: ArgumentParser) -> None:
    meaning = "a file, or a folder of .ll and .bc"
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help=meaning)


def add_folder(parser: ArgumentParser) -> None:
    meaning = "the folder to write to"
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help=meaning)


def add_for_llvm(parser: ArgumentParser) -> None:
    meaning = "write text that this LLVM reads (default: that of the clang that made the input)"
    parser.add_argument("--for-llvm", type=int, choices=VERSIONS, help=meaning)


def add_repeatable(parser: ArgumentParser, option: str, metavar: str, meaning: str) -> None:
    meaning += " (repeatable)"
    parser.add_argument(option, action="append", default=[], metavar=metavar, help=meaning)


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
    add("--prove", action="store_true", help="keep only the changes that verify proves")
    add(
        "--rules",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="add your own rules, which are proved first (repeatable)",
    )
    parser.set_defaults(engine="egraph", measure=False, trials=None)
    if engines:
        add(
            "--engine",
            choices=get_args(Engine),
            help="saturate (the default), or rewrite in place as InstCombine does",
        )
    add("--order", type=whole_number, metavar="SEED", help="shuffle the rules")
    add("--both-ways", action="store_true", help="let the worklist run <=> rules both ways")
    add("--keep-blocks", action="store_true", help="leave blocks, their order and edges alone")


def add_measuring(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("measuring").add_argument
    add(
        "--measure",
        action=BooleanOptionalAction,
        help="compile candidates and keep the best (default: for cc, --goal size and --effort max)",
    )
    add("--trials", type=whole_number, metavar="N", help="compile up to N candidates a function")
    parser.set_defaults(measure=None)


def read_options(arguments: Namespace) -> Options:
    if arguments.measure is False and arguments.trials is not None:
        raise InputError("--trials cannot go with --no-measure")
    return Options(
        goal=arguments.goal,
        effort=arguments.effort,
        prove=arguments.prove,
        rules=tuple(RuleFile(str(path), read_text(path)) for path in arguments.rules),
        engine=arguments.engine,
        order=arguments.order,
        both_ways=arguments.both_ways,
        keep_blocks=arguments.keep_blocks,
        measure=arguments.measure,
        trials=arguments.trials,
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
    add_repeatable(parser, "--function", "NAME", "optimize only this function")
    add("--bisect-limit", type=whole_number, metavar="N", help="apply only the first N changes")
    add("--cache", type=Path, metavar="DIR", help="keep results here, and reuse them")
    add_options(parser)
    add_measuring(parser)
    add_resources(parser)


def read_settings(arguments: Namespace) -> Settings:
    return Settings(
        read_options(arguments),
        read_resources(arguments),
        tuple(arguments.function),
        arguments.bisect_limit,
        arguments.cache,
    )


def add_wrapped_command(parser: ArgumentParser, metavar: str) -> None:
    """For `cc` and `cargo`: our settings, and then the command line that we wrap."""
    parser.usage = f"{parser.prog} [OPTION...] {metavar} ARGUMENT..."
    parser.add_argument("words", nargs=REMAINDER, metavar=metavar, help="with its arguments")
    add_settings(parser)
    parser.set_defaults(goal=None)


def read_wrapped_command(arguments: Namespace) -> list[str]:
    words: list[str] = arguments.words
    return words[1:] if words[:1] == ["--"] else words
