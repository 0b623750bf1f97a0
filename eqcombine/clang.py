"""Standing between clang's optimizer and its code generator.

Clang's driver says which commands it would run (`-###`), so we need not know its options. Each
command that compiles is run in two halves, and every other runs as it is.
"""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from eqcombine.errors import InputError
from eqcombine.files import reporting
from eqcombine.frontend.source import LLVM_VERSION

_WORD = r'"(?:[^"\\]|\\.)*"'
_COMMAND = re.compile(rf"^(?: {_WORD})+\n", re.MULTILINE | re.DOTALL)
_VERSION = re.compile(r"clang version (\d+)")
_DIAGNOSTIC = re.compile(r"^.*\b(?:warning|note): .*\n", re.MULTILINE)
_ACTIONS = ("-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc")
_FRONT_END_OUTPUTS = ("-dependency-file", "-serialize-diagnostic-file", "-opt-record-file")
_CODE_GENERATOR_LEVELS = {"-O": 1, "-O1": 1, "-Og": 1, "-O2": 2, "-Os": 2, "-Oz": 2}
_DRIVER_ACTS_ITSELF = ("-###", "-MJ")


@dataclass(frozen=True, slots=True)
class Command:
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
            # With its passes off, clang would leave out the summary that the linker needs.
            and not any(word.startswith("-flto") for word in words)
        )

    @property
    def for_size(self) -> bool:
        return self._level in ("-Os", "-Oz")

    @property
    def source(self) -> str:
        return self.words[-1]

    @property
    def _level(self) -> str:
        levels = [word for word in self.words if re.fullmatch(r"-O(\d*|[sgz]|fast)", word)]
        return levels[-1] if levels else "-O0"

    @property
    def code_generator_level(self) -> int:
        return _CODE_GENERATOR_LEVELS.get(self._level, 3)

    def first_half(self, ir: Path) -> list[str]:
        words = ["-emit-llvm" if word in _ACTIONS else word for word in self.words]
        return [*words, "-emit-llvm-uselists", "-o", str(ir)]

    def second_half(self, ir: Path) -> list[str]:
        words = self.words[:-3]
        for option in _FRONT_END_OUTPUTS:
            if option in words:
                place = words.index(option)
                del words[place : place + 2]
        return [*words, "-disable-llvm-passes", "-x", "ir", str(ir)]


@dataclass(frozen=True, slots=True)
class Plan:
    commands: list[Command]
    messages: str
    """What the driver itself would have said."""


def plan(invocation: Sequence[str], scratch: Path) -> Plan | None:
    """None if there is nothing for us to do. Clang's temporary files go in `scratch`."""
    compiler, *words = invocation
    if any(word.startswith(_DRIVER_ACTS_ITSELF) for word in words):
        return None
    colours = ["-fcolor-diagnostics"] if sys.stderr.isatty() else []
    with reporting("run", compiler):
        answer = subprocess.run(
            [compiler, *colours, "-###", *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | {"TMPDIR": str(scratch)},
        )
    text = os.fsdecode(answer.stderr)
    version = _VERSION.search(text)
    if not version and "gcc version" in text:
        raise InputError(f"{compiler} is not clang; eqcombine cc needs clang {LLVM_VERSION}")
    commands = [Command(_split(line)) for line in _COMMAND.findall(text)]
    if answer.returncode or not version or not any(each.optimizes for each in commands):
        return None
    if int(version[1]) < LLVM_VERSION:
        raise InputError(
            f"{compiler} is clang {version[1]}, too old to read the IR that eqcombine writes; "
            f"use clang {LLVM_VERSION}"
        )
    diagnostics = "".join(_DIAGNOSTIC.findall(_COMMAND.sub("", text)))
    return Plan(commands, text if "-v" in words else diagnostics)


def _split(line: str) -> list[str]:
    words = re.findall(_WORD, line, re.DOTALL)
    return [re.sub(r"\\(.)", r"\1", word[1:-1]) for word in words]
