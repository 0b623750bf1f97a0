"""Running Cargo with us as its wrapper for rustc."""

import os
import re
import shutil
import signal
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from eqcombine.builds.callback import program_for
from eqcombine.builds.optimizing import LeftAloneError, build_key
from eqcombine.builds.programs import call, run
from eqcombine.builds.rustc import Crate, compile_crate
from eqcombine.errors import InputError
from eqcombine.frontend.source import LLVM_VERSION
from eqcombine.running.fingerprint import digest
from eqcombine.settings import Settings
from eqcombine.terminal import complain

_RUSTC_TEMPORARY = re.compile(r"(?:rustc|rmeta)[0-9A-Za-z]{6}")


def run_cargo(settings: Settings, clang: str, arguments: Sequence[str]) -> int:
    version = re.search(rb"clang version (\d+)", run([clang, "--version"]).stdout)
    if not version or int(version[1]) != LLVM_VERSION:
        raise InputError(f"{clang} is not clang {LLVM_VERSION}, which generates the code")
    if settings.cache:  # rustc runs in each package's own folder
        settings = settings._replace(cache=settings.cache.absolute())
    with TemporaryDirectory(prefix="eqcombine-") as scratch:
        program = os.path.abspath(shutil.which(clang) or clang)
        rustc = () if _asks_wrapper_for_version(arguments) else (os.environ.get("RUSTC", "rustc"),)
        wrapper = _Wrapper(settings, program, rustc, build_key(settings), Path(scratch))
        variables = {
            "RUSTC_WRAPPER": "",
            "RUSTC" if rustc else "RUSTC_WRAPPER": program_for(wrapper, Path(scratch)),
            "CARGO_INCREMENTAL": "0",  # rustc keeps no IR for the objects that it reuses
        }
        # Ctrl-C is for Cargo, or for the program that it runs.
        interrupt = signal.signal(signal.SIGINT, lambda *_: None)
        try:
            return call(["cargo", *arguments], variables)
        finally:
            signal.signal(signal.SIGINT, interrupt)
            for link in Path(scratch).glob("*.litter"):
                shutil.rmtree(link.readlink(), ignore_errors=True)


def _asks_wrapper_for_version(arguments: Sequence[str]) -> bool:
    """An older Cargo asks rustc itself, so there we must stand in for rustc."""
    toolchain = [word for word in arguments[:1] if word.startswith("+")]
    minor = re.match(rb"cargo 1\.(\d+)", run(["cargo", *toolchain, "-V"]).stdout)
    return not minor or int(minor[1]) >= 80


@dataclass(frozen=True, slots=True)
class _Wrapper:
    settings: Settings
    clang: str
    rustc: tuple[str, ...]
    """Its name, unless Cargo gives that as the first argument."""
    key: str
    scratch: Path

    def __call__(self, arguments: list[str]) -> int:
        invocation = [*self.rustc, *arguments]
        if invocation[-1] == "-vV":
            return self._identify(invocation)
        crate = Crate.of(invocation)
        if crate is None:
            return call(invocation)
        try:
            return compile_crate(crate, self.settings, self.clang)
        except LeftAloneError as reason:
            if self._mark(str(reason), ".said", self.scratch):
                complain(f"{crate.name}, and any crate like it: left to rustc: {reason}")
            return 0
        finally:
            # rustc keeps its temporary folders too. Some of these are still in use by others.
            for each in crate.folder.absolute().glob("r*/"):
                if _RUSTC_TEMPORARY.fullmatch(each.name):
                    self._mark(str(each), ".litter", each)

    def _identify(self, invocation: list[str]) -> int:
        """Cargo rebuilds when this answer changes, so it never mixes our code with rustc's."""
        answer = run(invocation, stderr=None)
        text = answer.stdout.decode()
        llvm = re.search(r"^LLVM version: (\d+)", text, re.MULTILINE)
        if llvm and int(llvm[1]) > LLVM_VERSION:
            raise InputError(f"rustc has LLVM {llvm[1]}; eqcombine reads up to LLVM {LLVM_VERSION}")
        print(f"{text}eqcombine: {self.key}")
        return answer.returncode

    def _mark(self, name: str, suffix: str, target: Path) -> bool:
        """Whether this process is the first of the build to make the link."""
        try:
            (self.scratch / f"{digest(name).hex()}{suffix}").symlink_to(target)
        except FileExistsError:
            return False
        return True
