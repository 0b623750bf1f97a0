"""What clang would do with a command line.

Its driver lists the commands that it would run (`-###`), so we need not know its options.
"""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from eqcombine.builds.programs import run
from eqcombine.errors import InputError
from eqcombine.frontend.source import VERSIONS

_WORD = r'"(?:[^"\\]++|\\.)*+"'
_COMMAND = re.compile(rf"^(?: {_WORD})++\n", re.MULTILINE | re.DOTALL)
_VERSION = re.compile(r"clang version (\d+)")
_DIAGNOSTIC = re.compile(r"\b(?:warning|note|remark): ")
_NEEDED = f"eqcombine needs clang {VERSIONS[0]} to {VERSIONS[-1]}"

_ACTIONS = ("-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc")
_CODE_GENERATOR_LEVELS = {"-O": 1, "-O1": 1, "-Og": 1, "-O2": 2, "-Os": 2, "-Oz": 2}
_RECORDED_COMMAND_LINES = ("-record-command-line", "-dwarf-debug-flags")
_TAKES_NEXT_WORD = re.compile(r"-[\w-]+-(?:file|bitcode)")

_REPORTS = ("-opt-record-file", "-serialize-diagnostic-file", "-ftime-trace", "-stats-file")
"""The files that tell of a whole compile, so that neither half can write them."""
_DRIVER_REPORTS = ("-MJ", "-gen-cdb-fragment-path", "-fproc-stat-report")
_REPORT_VARIABLES = ("CC_PRINT_OPTIONS", "CC_PRINT_PROC_STAT", "CC_LOG_DIAGNOSTICS")
_FIRST_HALF_ONLY = (
    "-dependency-file",
    "-mlink-bitcode-file",
    "-mlink-builtin-bitcode",
    "-fembed-offload-object",
    "-fthinlto-index",
    "-disable-llvm-verifier",  # an older clang may give an intrinsic other types than LLVM 22 does
)


class Command(NamedTuple):
    words: list[str]

    @property
    def optimizes(self) -> bool:
        """Whether it runs LLVM's passes on the way to IR or machine code."""
        words = self.words
        return (
            words[1:2] == ["-cc1"]
            and words[-3] == "-x"
            and any(word in _ACTIONS for word in words)
            and self._level != "-O0"
            and "-disable-llvm-passes" not in words
        )

    @property
    def source(self) -> str:
        return self.words[-1]

    @property
    def for_size(self) -> bool:
        return self._level in ("-Os", "-Oz")

    @property
    def code_generator_level(self) -> int:
        return _CODE_GENERATOR_LEVELS.get(self._level, 3)

    @property
    def _level(self) -> str:
        levels = [word for word in self.words if re.fullmatch(r"-O(\d*|[sgz]|fast)", word)]
        return levels[-1] if levels else "-O0"

    def first_half(self, ir: Path) -> list[str]:
        """The front end and the passes."""
        words = _without(_REPORTS, self._doing("-emit-llvm"))
        if "-opt-record-file" in self.words:  # it makes clang track source lines
            words += ["-opt-record-file", os.devnull]
        return [*words, "-emit-llvm-uselists", "-o", str(ir)]

    def second_half(self, ir: Path) -> list[str]:
        """The code generator."""
        words = _without((*_REPORTS, *_FIRST_HALF_ONLY), self.words[:-3])
        # It does not know which warnings a pragma turns off, so none may be an error.
        words = [re.sub("^-Werror=", "-W", word) for word in words if word != "-Werror"]
        return [*words, "-disable-llvm-passes", "-x", "ir", str(ir)]

    def trial(self, ir: Path, scratch: Path) -> list[str]:
        """The second half, printing an object that has a section for each function."""
        words = Command(self._doing("-emit-obj")).second_half(ir)
        if "-split-dwarf-output" in words:
            words += ["-split-dwarf-output", str(scratch / "trial.dwo")]
        return [*words, "-ffunction-sections", "-o", "-"]

    def _doing(self, action: str) -> list[str]:
        return [action if word in _ACTIONS else word for word in self.words]


class Plan(NamedTuple):
    version: int
    commands: list[Command]
    has_reports: bool
    """Whether the driver has something to say, or a report on the whole compile is wanted."""


def plan(invocation: Sequence[str], scratch: Path) -> Plan | None:
    """None if clang would run no commands. Its temporary files go in `scratch`."""
    compiler, *words = invocation
    given = list(_expanded(words))
    if "-###" in given:
        return None
    added = ["-fcolor-diagnostics", "-###"] if sys.stderr.isatty() else ["-###"]
    answer = run([compiler, *added, *words], b"", {"TMPDIR": str(scratch)})
    text = os.fsdecode(answer.stderr)
    version = _VERSION.search(text)
    if not version and "gcc version" in text:
        raise InputError(f"{compiler} is not clang; {_NEEDED}")
    commands = [Command(_unrecorded(added, _split(line))) for line in _COMMAND.findall(text)]
    if answer.returncode or not version or not commands:
        return None
    if any(command.optimizes for command in commands):
        require_version(compiler, int(version[1]))
    everything = [*given, *(word for command in commands for word in command.words)]
    has_reports = (
        bool(_DIAGNOSTIC.search(_COMMAND.sub("", text)))
        or "-v" in given
        or any(word.startswith((*_REPORTS, *_DRIVER_REPORTS)) for word in everything)
        or any(name in os.environ for name in _REPORT_VARIABLES)
    )
    return Plan(int(version[1]), commands, has_reports)


def require_version(compiler: str, version: int) -> None:
    if version not in VERSIONS:
        age = "old" if version < VERSIONS[0] else "new"
        raise InputError(f"{compiler} is clang {version}, too {age}; {_NEEDED}")


def _without(prefixes: tuple[str, ...], words: Sequence[str]) -> list[str]:
    """The words but for the options that begin so, and their values."""
    kept, rest = [], iter(words)
    for word in rest:
        if not word.startswith(prefixes):
            kept.append(word)
        elif _TAKES_NEXT_WORD.fullmatch(word):
            next(rest)
    return kept


def _split(line: str) -> list[str]:
    words = re.findall(_WORD, line, re.DOTALL)
    return [re.sub(r"\\(.)", r"\1", word[1:-1]) for word in words]


def _unrecorded(added: Sequence[str], words: list[str]) -> list[str]:
    """Without the options that we added, in the command lines that go into the object."""
    return [
        word.replace(f" {' '.join(added)}", "", 1) if before in _RECORDED_COMMAND_LINES else word
        for before, word in zip(["", *words], words, strict=False)
    ]


def _expanded(words: Iterable[str], enclosing: tuple[str, ...] = ()) -> Iterator[str]:
    """With the words of each response file too. Clang reports one that cannot be read."""
    for word in words:
        yield word
        if word.startswith("@") and word not in enclosing and os.path.isfile(word[1:]):
            with suppress(OSError, ValueError):
                content = os.fsdecode(Path(word[1:]).read_bytes()).removeprefix("\ufeff")
                yield from _expanded(shlex.split(content), (*enclosing, word))
