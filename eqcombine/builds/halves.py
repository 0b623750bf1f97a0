"""One of clang's compiles, run in two halves with the optimizer between them."""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from eqcombine.builds.clang import Command
from eqcombine.builds.optimizing import LeftAloneError, grown_functions, settings_for, warm_driver
from eqcombine.builds.programs import Finished, complaint, run
from eqcombine.driver import Driver, Settings
from eqcombine.errors import InputError
from eqcombine.extract.measure.machine import size_mark
from eqcombine.frontend.downgrade import downgrade
from eqcombine.frontend.module import Module
from eqcombine.frontend.source import LLVM_VERSION, decode
from eqcombine.frontend.use_order import use_orders, with_use_order
from eqcombine.report import FileReport, Result, warnings
from eqcombine.terminal import complain

_INTRINSIC = re.compile(r"@llvm\.[\w.]+(?=\()")
_GLOBAL_USE_ORDER = re.compile(r"^uselistorder.*", re.MULTILINE)
_ATOMIC = re.compile(r" (?:atomic|atomicrmw|cmpxchg|fence) ")
_WARNING = re.compile(rb"warning: (?:<unknown>:0:0: )?(.*)")


@dataclass(frozen=True, slots=True)
class Halves:
    command: Command
    version: int
    folder: Path
    """For the files that pass between them."""

    def first(self, stdin: bytes | None) -> Finished:
        return run(self.command.first_half(self._before), stdin)

    def optimize(self, settings: Settings) -> bool:
        """Whether anything changed."""
        given, source = decode(self._before.read_bytes()), self.command.source
        self._require_second_half(given)
        orders, level = use_orders(given), self.command.code_generator_level
        settings = settings_for(settings, self.command.for_size or _marked_for_size(given), level)
        theirs = cache(lambda: self._trial(given))

        def veto(_: None, result: Result) -> list[str]:
            return grown_functions(
                result, lambda text: self._trial(self._for_clang(result, orders)), theirs()
            )

        checked = self.version < LLVM_VERSION and settings.options.goal == "size"
        with warm_driver(replace(settings, use_orders=orders)) as driver:
            module = self._read(driver, given)
            [(_, result)] = driver.optimize_all([(None, module, 0)], veto if checked else None)
        for warning in warnings(FileReport(source, "", result.functions)):
            complain(warning)
        if result.totals.changes:
            self._after.write_text(self._for_clang(result, orders), "utf-8")
        return result.totals.changes > 0

    def second(self) -> Finished:
        """It has neither the source's lines nor its pragmas, so what it says is not for users."""
        finished = run(self._under_source_name(self.command.second_half(self._after)))
        if finished.returncode:
            raise LeftAloneError(f"it cannot compile the optimized IR: {complaint(finished)}")
        if ours := _warnings(finished):
            theirs = _warnings(run(self.command.trial(self._before, self.folder)))
            if new := [ours[kind] for kind in ours if kind not in theirs]:
                raise LeftAloneError(f"the optimized code draws a new warning: {new[0]}")
            if "-stack-usage-file" in self.command.words:  # the trial has overwritten it
                run(finished.args)
        return finished

    @property
    def _before(self) -> Path:
        return self.folder / "before.ll"

    @property
    def _after(self) -> Path:
        return self.folder / "after.ll"

    def _require_second_half(self, given: str) -> None:
        """Clang ignores the options of a language when its input is IR."""
        options = " ".join(self.command.words)
        if self.version < LLVM_VERSION and re.search("-exception-model=(sjlj|dwarf)", options):
            raise LeftAloneError(f"before clang {LLVM_VERSION}, IR loses the model of exceptions")
        if "-mthread-model single" in options and _ATOMIC.search(given):
            raise LeftAloneError("IR loses -mthread-model single")

    def _read(self, driver: Driver, given: str) -> Module:
        try:
            # LLVM 22 counts the uses of globals differently, and would drop their order anyway.
            module = driver.llvm.read(_GLOBAL_USE_ORDER.sub("", given), "its IR")
        except InputError as error:
            raise LeftAloneError(str(error).splitlines()[0]) from None
        if self.version < LLVM_VERSION:
            # LLVM rewrites or drops the calls of some older intrinsics as it reads them.
            returned = downgrade(module.text(module.functions), self.version)
            if lost := Counter(_INTRINSIC.findall(given)) - Counter(_INTRINSIC.findall(returned)):
                raise LeftAloneError(f"LLVM {LLVM_VERSION} does not keep {next(iter(lost))}")
        return module

    def _for_clang(self, result: Result, orders: dict[str, str]) -> str:
        module = Module(result.text)
        functions = [
            text if report.changes else with_use_order(text, orders.get(report.name, ""))
            for text, report in zip(module.functions, result.functions, strict=True)
        ]
        return downgrade(module.text(functions), self.version)

    def _trial(self, text: str) -> bytes:
        ir = self.folder / "trial.ll"
        ir.write_text(text, "utf-8")
        finished = run(self.command.trial(ir, self.folder))
        if finished.returncode:
            raise LeftAloneError(f"it cannot compile the optimized IR: {complaint(finished)}")
        return finished.stdout

    def _under_source_name(self, words: list[str]) -> list[str]:
        """Clang puts the name of its input in printed IR and in `-fstack-usage` files."""
        source, overlay = self.command.source, self.folder / "overlay.json"
        shows = "-emit-llvm" in words or "-stack-usage-file" in words
        if not (shows and os.path.isfile(source) and os.path.abspath(source).isprintable()):
            return words
        file = {"type": "file", "name": os.path.abspath(source), "external-contents": words[-1]}
        content = {"version": 0, "use-external-names": False, "roots": [file]}
        overlay.write_text(json.dumps(content, ensure_ascii=False), "utf-8")
        return [*words[:-1], source, "-ivfsoverlay", str(overlay)]


def _marked_for_size(printed: str) -> bool:
    """At link time, only the functions' attributes tell of `-Os`."""
    module = Module(printed)
    return all(size_mark(text, module.context, False) for text in module.functions)


def _warnings(finished: Finished) -> dict[bytes, str]:
    """Each warning, by its text without the numbers."""
    found = _WARNING.findall(finished.stderr)
    return {re.sub(rb"\d+", b"", each): each.decode(errors="replace") for each in found}
