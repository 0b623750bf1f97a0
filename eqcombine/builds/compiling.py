"""A whole invocation of clang, with our code in place of its own.

We run the driver's commands ourselves, and hold back what they print. That is shown if all of it
comes from the front end and the linker. If a command fails, the code generator has something to
say, or a report is wanted, then clang runs exactly as it was asked to, and only its code is
replaced. So every message and report is clang's own.
"""

import os
import stat
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from eqcombine.builds.clang import Command, Plan, plan
from eqcombine.builds.halves import Halves
from eqcombine.builds.optimizing import LeftAloneError
from eqcombine.builds.programs import Finished, call, complaint, run
from eqcombine.builds.thinlto import Distributor, distributing, require_link_time
from eqcombine.settings import Settings
from eqcombine.terminal import complain


def compile_with_clang(settings: Settings, invocation: Sequence[str]) -> int:
    with TemporaryDirectory(prefix="eqcombine-") as scratch:
        planned = plan(invocation, Path(scratch))
        if planned is None:
            return call(invocation)
        build = _Build(invocation, planned, settings, Path(scratch))
        status = build.run()
    for reason, sources in build.left.items() if not status else ():
        complain(f"{', '.join(sources)}: left to clang: {reason}")
    return status


class _Step:
    def __init__(self, command: Command, halves: Halves | None = None) -> None:
        self.command = command
        self.halves = halves
        """None if the command runs as it is."""
        self.first_half: Finished | None = None


class _Build:
    def __init__(
        self, invocation: Sequence[str], planned: Plan, settings: Settings, scratch: Path
    ) -> None:
        self.invocation, self.planned = invocation, planned
        self.settings, self.scratch = settings, scratch
        self.left: dict[str, list[str]] = {}
        """The files that are left to clang, by the reason."""
        self.stdin: bytes | None = None
        self.code_generator_spoke = False

    def run(self) -> int:
        commands = self.planned.commands
        steps = [self._step(command) for command in commands]
        if [each.command for each in steps if not each.halves] == commands:
            return call(self.invocation)
        if any(command.source == "-" for command in commands):
            self.stdin = sys.stdin.buffer.read()
        if not self.planned.has_reports:
            ours = list(self._run_steps(steps))
            if not (ours[-1].returncode or self.code_generator_spoke):
                for each in ours:
                    _show(each.stdout, each.stderr)
                return 0
        return self._replace_code(steps)

    def _replace_code(self, steps: Sequence[_Step]) -> int:
        """Runs clang as it was asked to, and then the steps, which write over its outputs."""
        theirs = run(self.invocation, self.stdin, stderr=None)
        ours = [] if theirs.returncode else list(self._run_steps(steps))
        if ours and ours[-1].returncode:
            self._leave("this command", f"it fails with the optimized code: {complaint(ours[-1])}")
            theirs, ours = run(self.invocation, self.stdin, stderr=subprocess.DEVNULL), []
        lines = (line for each in ours for line in each.stderr.splitlines(keepends=True))
        from_link = b"".join(line for line in lines if line.startswith(b"eqcombine: "))
        _show(b"".join(each.stdout for each in ours) or theirs.stdout, from_link)
        return theirs.returncode

    def _step(self, command: Command) -> _Step:
        version = self.planned.version
        try:
            if not command.optimizes:
                distributor = Distributor(
                    partial(compile_with_clang, self.settings), self.settings.resources.jobs
                )
                clang = self.invocation[0]
                return _Step(distributing(command, clang, version, distributor, self.scratch))
            if any(word.startswith("-flto=") for word in command.words):
                require_link_time(command, version)
                return _Step(command)
            if command.source != "-" and _is_pipe(command.source):
                raise LeftAloneError("a pipe can be read only once")
            return _Step(command, Halves(command, version, Path(mkdtemp(dir=self.scratch))))
        except LeftAloneError as reason:
            self._leave(command.source if command.optimizes else "the link", str(reason))
            return _Step(command)

    def _run_steps(self, steps: Sequence[_Step]) -> Iterator[Finished]:
        """As far as the first that fails."""
        for step in steps:
            finished = self._run_halves(step) or run(step.command.words, self.stdin)
            yield finished
            if finished.returncode:
                return

    def _run_halves(self, step: _Step) -> Finished | None:
        """None if the command is to run as it is. The first half is run only once."""
        if not step.halves:
            return None
        try:
            if not step.first_half:
                step.first_half = step.halves.first(self.stdin)
                if not step.first_half.returncode and not step.halves.optimize(self.settings):
                    step.halves = None
                    return None
            if step.first_half.returncode:
                return step.first_half
            second = step.halves.second()
        except LeftAloneError as reason:
            self._leave(step.command.source, str(reason))
            step.halves = None
            return None
        self.code_generator_spoke |= bool(second.stderr)
        first = step.first_half
        return subprocess.CompletedProcess(
            second.args, 0, first.stdout + second.stdout, first.stderr
        )

    def _leave(self, source: str, reason: str) -> None:
        self.left.setdefault(reason, []).append(source)


def _is_pipe(path: str) -> bool:
    return os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode)


def _show(stdout: bytes, stderr: bytes) -> None:
    for stream, content in ((sys.stderr, stderr), (sys.stdout, stdout)):
        stream.buffer.write(content)
        stream.flush()
