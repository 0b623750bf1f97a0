"""One of clang's compiles, run in two halves with the optimizer between them."""

import os
import re
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from eqcombine.builds.clang import Command
from eqcombine.builds.optimizing import LeftAloneError, warm_workers
from eqcombine.builds.printed import Optimized, Printed
from eqcombine.builds.programs import Finished, complaint, run
from eqcombine.frontend.source import LLVM_VERSION, decode
from eqcombine.running.worker import CrashError, Worker
from eqcombine.settings import Settings
from eqcombine.terminal import complain

_ATOMIC = re.compile(r" (?:atomic|atomicrmw|cmpxchg|fence) ")
_WARNING = re.compile(rb"warning: (?:<unknown>:0:0: )?(.*)")


class Halves(NamedTuple):
    command: Command
    version: int
    folder: Path
    """For the files that pass between them."""

    def first(self, stdin: bytes | None) -> Finished:
        return run(self.command.first_half(self._before), stdin)

    def optimize(self, settings: Settings) -> bool:
        """Whether anything changed."""
        given = decode(self._before.read_bytes())
        self._require_second_half(given)
        cache = settings.cache and settings.cache.absolute()  # A worker is in another folder.
        printed = Printed(given, self.command, self.version, settings._replace(cache=cache))
        resources = settings.resources
        with warm_workers():
            if self.version < LLVM_VERSION:  # Its code generator is not ours, so it checks sizes.
                optimized = _optimize(printed, self._trial)
            elif Worker.lobby and resources.jobs != 0 and not resources.scheduler:
                optimized = _optimize_in_worker(printed)
            else:
                optimized = _optimize(printed)
        for warning in optimized.warnings:
            complain(warning)
        if optimized.text:
            self._after.write_text(optimized.text, "utf-8")
        return bool(optimized.text)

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
        import json

        file = {"type": "file", "name": os.path.abspath(source), "external-contents": words[-1]}
        content = {"version": 0, "use-external-names": False, "roots": [file]}
        overlay.write_text(json.dumps(content, ensure_ascii=False), "utf-8")
        return [*words[:-1], source, "-ivfsoverlay", str(overlay)]


def _optimize_in_worker(printed: Printed) -> Optimized:
    """Importing the driver takes longer than clang does for a small file."""
    with closing(Worker("driver")) as worker:
        try:
            return worker.call(_optimize, printed)
        except CrashError as crash:
            raise LeftAloneError(f"the optimizer {crash}") from None


def _optimize(printed: Printed, compile: Callable[[str], bytes] | None = None) -> Optimized:
    from eqcombine.builds.clang_ir import optimize_printed

    return optimize_printed(printed, compile)


def _warnings(finished: Finished) -> dict[bytes, str]:
    """Each warning, by its text without the numbers."""
    found = _WARNING.findall(finished.stderr)
    return {re.sub(rb"\d+", b"", each): each.decode(errors="replace") for each in found}
