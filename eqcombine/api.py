"""The optimizer, from Python."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from eqcombine.driver import Driver, Settings
from eqcombine.errors import InputError
from eqcombine.files import read_text
from eqcombine.modules import Source, load
from eqcombine.options import Effort, Engine, Goal, Options, RuleFile
from eqcombine.report import Result
from eqcombine.running.resources import Resources

PathName = str | os.PathLike[str]


def optimize(
    ir: Source,
    *,
    goal: Goal = "speed",
    effort: Effort = "normal",
    prove: bool = False,
    rules: PathName | Iterable[PathName] = (),
    engine: Engine = "egraph",
    order: int | None = None,
    both_ways: bool = False,
    functions: str | Iterable[str] = (),
    bisect_limit: int | None = None,
    jobs: int | None = None,
    cache: PathName | None = None,
    scheduler: str | None = None,
) -> Result:
    """Optimize a module: IR as `str`, IR or bitcode as `bytes`, or the path of a .ll or .bc file.

    The keywords mean what the options of `eqcombine opt` do. Bad input raises `InputError`.
    """
    for value, choices in ((goal, Goal), (effort, Effort), (engine, Engine)):
        if value not in get_args(choices):
            raise InputError(f"{value!r} is not one of {', '.join(get_args(choices))}")
    if min(bisect_limit or 0, jobs or 0) < 0:
        raise InputError("bisect_limit and jobs cannot be negative")
    paths = [rules] if isinstance(rules, str | os.PathLike) else rules
    rule_files = tuple(RuleFile(os.fspath(path), read_text(Path(path))) for path in paths)
    settings = Settings(
        Options(goal, effort, prove, rule_files, engine, order, both_ways),
        Resources(jobs, scheduler=scheduler),
        (functions,) if isinstance(functions, str) else tuple(functions),
        bisect_limit,
        None if cache is None else Path(cache),
    )
    data, name = load(ir)
    with Driver(settings) as driver:
        return driver.optimize(driver.read(data, name))
