"""Optimizing the IR that clang prints, into IR that the same clang reads."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache

from eqcombine.builds.growth import grown_functions
from eqcombine.builds.optimizing import LeftAloneError, settings_for
from eqcombine.builds.printed import Optimized, Printed
from eqcombine.driver import Driver
from eqcombine.errors import InputError
from eqcombine.extract.measure.machine import size_mark
from eqcombine.frontend.downgrade import downgrade
from eqcombine.frontend.module import Module
from eqcombine.frontend.source import LLVM_VERSION
from eqcombine.frontend.use_order import use_orders, with_use_order
from eqcombine.report import FileReport, Result, warnings

_INTRINSIC = re.compile(r"@llvm\.[\w.]+(?=\()")
_GLOBAL_USE_ORDER = re.compile(r"^uselistorder.*", re.MULTILINE)


def optimize_printed(printed: Printed, compile: Callable[[str], bytes] | None) -> Optimized:
    """Under `size`, no function may grow in the objects that `compile` makes."""
    given, command, version = printed.text, printed.command, printed.version
    orders, for_size = use_orders(given), command.for_size or _marked_for_size(given)
    settings = settings_for(printed.settings, for_size, command.code_generator_level)
    veto = None
    if compile and settings.options.goal == "size":
        theirs = cache(lambda: compile(given))

        def veto(_: None, result: Result) -> list[str]:
            return grown_functions(
                result, lambda _: compile(_for_clang(result, orders, version)), theirs()
            )

    with Driver(settings._replace(use_orders=orders)) as driver:
        [(_, result)] = driver.optimize_all([(None, _read(driver, given, version), 0)], veto)
    return Optimized(
        _for_clang(result, orders, version) if result.totals.changes else None,
        list(warnings(FileReport(command.source, "", result.functions))),
    )


def _marked_for_size(text: str) -> bool:
    """At link time, only the functions' attributes tell of `-Os`."""
    module = Module(text)
    return all(size_mark(each, module.context, False) for each in module.functions)


def _read(driver: Driver, given: str, version: int) -> Module:
    try:
        # LLVM 22 counts the uses of globals differently, and would drop their order anyway.
        module = driver.llvm.read(_GLOBAL_USE_ORDER.sub("", given), "its IR")
    except InputError as error:
        raise LeftAloneError(str(error).splitlines()[0]) from None
    if version < LLVM_VERSION:
        # LLVM rewrites or drops the calls of some older intrinsics as it reads them.
        returned = downgrade(module.text(module.functions), version)
        if lost := Counter(_INTRINSIC.findall(given)) - Counter(_INTRINSIC.findall(returned)):
            raise LeftAloneError(f"LLVM {LLVM_VERSION} does not keep {next(iter(lost))}")
    return module


def _for_clang(result: Result, orders: dict[str, str], version: int) -> str:
    module = Module(result.text)
    functions = [
        text if report.changes else with_use_order(text, orders.get(report.name, ""))
        for text, report in zip(module.functions, result.functions, strict=True)
    ]
    return downgrade(module.text(functions), version)
