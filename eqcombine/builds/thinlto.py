"""ThinLTO, which generates code at link time.

lld can hand a program, its distributor, one clang command for each module. We are that program.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from eqcombine.builds.callback import program_for
from eqcombine.builds.clang import Command
from eqcombine.builds.optimizing import LeftAloneError
from eqcombine.builds.programs import run
from eqcombine.frontend.source import LLVM_VERSION
from eqcombine.running.process import tune_process
from eqcombine.running.resources import available_cores

_NEEDS = f"ThinLTO is optimized only with clang {LLVM_VERSION} and its -fuse-ld=lld, for ELF"
_NOT_ELF = re.compile("apple|windows|uefi|wasm|aix|zos")
_LTO_OPTION = re.compile(r"--?(?:plugin-opt|lto|thinlto|mllvm|opt-remarks|load-pass-plugin)\b")
_PASSED_ON = re.compile(
    r"--?(?:plugin-opt=(?:thinlto$|O\d|mcpu=|jobs=|-)|mllvm|thinlto-(?:jobs|cache)"
    r"|lto-(?:O\d|partitions|whole-program-visibility))"
)
"""The options that lld settles itself or gives to clang, and those that `_for_clang` does."""
_SPELLINGS = {
    r"mcpu=(.*)": ("-Xclang", "-target-cpu", "-Xclang", r"\1"),
    r"-(?:function|data)-sections(?:=.*)?": (),  # lld turns both on regardless
    r"-debugger-tune=(.*)": ("-Xclang", r"-debugger-tuning=\1"),
    r"-emulated-tls=0": ("-fno-emulated-tls",),
    r"-(emulated-tls|stack-size-section|split-machine-functions)(?:=1)?": (r"-f\1",),
    r"-enable-tlsdesc": ("-Xclang", "-enable-tlsdesc"),
    r"-.*": ("-mllvm", r"\g<0>"),
}
"""Clang's words for each `-plugin-opt=`. The first pattern that matches counts."""


class Distributor(NamedTuple):
    compile: Callable[[list[str]], int]
    jobs: int | None

    def run(self, arguments: list[str]) -> int:
        import json
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        work = json.loads(Path(arguments[-1]).read_bytes())
        invocations = [[*work["common"]["args"], *job["args"]] for job in work["jobs"]]
        width = available_cores() if self.jobs is None else self.jobs
        if min(width, len(invocations)) <= 1:
            return max(map(self.compile, invocations), default=0)
        with ProcessPoolExecutor(width, get_context("spawn"), tune_process) as pool:
            return max(pool.map(self.compile, invocations))


def require_link_time(compile: Command, version: int) -> None:
    """That an LTO compile can be optimized when it is linked."""
    words = compile.words
    if "-flto=thin" not in words:
        raise LeftAloneError("full LTO is not optimized; -flto=thin is")
    linkers = str(Path(words[0]).with_name("ld.lld")), "ld.lld", f"ld.lld-{LLVM_VERSION}"
    is_elf = not _NOT_ELF.search(words[words.index("-triple") + 1])
    if not (version == LLVM_VERSION and is_elf and any(map(shutil.which, linkers))):
        raise LeftAloneError(_NEEDS)
    if "-ffat-lto-objects" in words:
        raise LeftAloneError("a fat LTO object is optimized only if it is linked with LTO")


def distributing(
    link: Command, clang: str, version: int, distributor: Distributor, scratch: Path
) -> Command:
    """The command with us as its distributor, or itself if it cannot be a ThinLTO link."""
    words = link.words
    if obstacle := _obstacle(words, version):
        if "-plugin-opt=thinlto" in words:
            raise LeftAloneError(obstacle)
        return link
    return Command(
        [
            *words,
            f"--thinlto-distributor={program_for(distributor.run, scratch)}",
            f"--thinlto-remote-compiler={shutil.which(clang)}",
            *(f"--thinlto-remote-compiler-arg={word}" for word in _for_clang(words)),
            "--thinlto-cache-dir=",  # its keys do not tell our code from clang's
        ]
    )


def _obstacle(words: list[str], version: int) -> str | None:
    is_lld = version == LLVM_VERSION and os.path.basename(words[0]).startswith("ld.lld")
    if not (is_lld and f"LLD {LLVM_VERSION}.".encode() in run([words[0], "--version"]).stdout):
        return _NEEDS
    lost = [word for word in words if _LTO_OPTION.match(word) and not _PASSED_ON.match(word)]
    return f"a distributor cannot be given {lost[0]}" if lost else None


def _for_clang(words: list[str]) -> Iterator[str]:
    """What lld would tell LLVM but does not tell clang, as clang takes it."""
    if not {"-pie", "--pie", "-shared", "--shared", "-r", "--relocatable"} & set(words):
        yield "-fno-pic"
    for word in re.sub(r"\0--?mllvm[\0=]", "\0-plugin-opt=", "\0".join(words)).split("\0"):
        option = re.sub("^--?plugin-opt=", "", word)
        for pattern, spelling in _SPELLINGS.items() if option != word else ():
            if match := re.fullmatch(pattern, option):
                yield from map(match.expand, spelling)
                break
