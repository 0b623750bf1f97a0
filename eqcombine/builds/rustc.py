"""One crate, with our code in place of rustc's.

rustc runs as Cargo asks, but keeps each object and the IR that it came from. We optimize that IR
and compile it with clang, then put the objects into the library, or repeat rustc's link.
"""

import codecs
import os
import re
import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from eqcombine.builds.growth import grown_functions
from eqcombine.builds.optimizing import LeftAloneError, settings_for, warm_workers
from eqcombine.builds.programs import call, complaint, run
from eqcombine.driver import Driver
from eqcombine.errors import InputError
from eqcombine.frontend.module import Module
from eqcombine.report import FileReport, Result, warnings
from eqcombine.settings import Settings
from eqcombine.terminal import complain

_CODE_GENERATOR_LEVELS = {"1": 1, "2": 2, "3": 3, "s": 2, "z": 2}
_TARGETS = re.compile(r"(?:x86_64|aarch64)-unknown-linux-(?:gnu|musl)")
"""Those for which `_AS_RUSTC` is all that the IR does not say."""
_AS_RUSTC = (
    *("-ffunction-sections", "-fdata-sections", "-mrelax-relocations=no"),
    *("-mllvm", "-trap-unreachable", "-mllvm", "-no-trap-after-noreturn"),
    *("-mllvm", "-generate-arange-section"),
)
_USUAL = {
    "llvm-args": ("",),
    "code-model": ("", "small"),
    "relocation-model": ("", "pic", "pie", "static"),
    "split-debuginfo": ("", "off"),
    "soft-float": ("",),
}
"""The values of `-C` options under which clang generates code as rustc does."""
_ARCHIVES = {"lib": ".rlib", "rlib": ".rlib", "staticlib": ".a"}
_LINK_WORD = re.compile(rb'(?:[^\s"]|"(?:[^"\\]|\\.)*")+')
_QUOTED = re.compile(rb'"((?:[^"\\]|\\.)*)"')


@dataclass(frozen=True, slots=True)
class Crate:
    invocation: Sequence[str]
    name: str
    types: list[str]
    folder: Path
    target: str | None
    options: dict[str, str]
    """Those of `-C`."""
    unstable: list[str]
    """Those of `-Z`."""

    @classmethod
    def of(cls, invocation: Sequence[str]) -> "Crate | None":
        """None unless rustc generates optimized code that is not just for the build's own use."""
        parser = ArgumentParser(add_help=False, allow_abbrev=False, fromfile_prefix_chars="@")
        for option in ("--crate-name", "--out-dir", "--target"):
            parser.add_argument(option)
        for names in (["--crate-type"], ["--emit"], ["--codegen", "-C"], ["-Z"]):
            parser.add_argument(*names, action="append", default=[])
        parser.add_argument("-O", dest="codegen", action="append_const", const="opt-level=3")
        given = parser.parse_known_args(invocation[1:])[0]
        pairs = (each.partition("=") for each in given.codegen)
        options = {name.replace("_", "-"): value or "yes" for name, _, value in pairs}
        name, types = given.crate_name, ",".join(given.crate_type).split(",")
        if (
            not (name and given.out_dir and "link" in ",".join(given.emit).split(","))
            or options.get("opt-level") not in _CODE_GENERATOR_LEVELS
            or name.startswith("build_script_")
            or "proc-macro" in types
            # Under LTO a library is only bitcode, which is optimized with the program.
            or ("linker-plugin-lto" in options and set(types) <= {"lib", "rlib"})
        ):
            return None
        return cls(invocation, name, types, Path(given.out_dir), given.target, options, given.Z)

    @property
    def stem(self) -> str:
        return self.name + self.options.get("extra-filename", "")

    def temporaries(self, ending: str = "*") -> list[Path]:
        return sorted(self.folder.glob(f"{self.stem}.*.rcgu.{ending}"))


def compile_crate(crate: Crate, settings: Settings, clang: str) -> int:
    """`LeftAloneError` is raised only once rustc's own output is there."""
    if reason := _obstacle(crate):
        if status := call(crate.invocation):
            return status
        raise LeftAloneError(reason)
    _remove_temporaries(crate)
    try:
        compiled = run([*crate.invocation, "-Csave-temps", "--print=link-args"], stderr=None)
        lines = compiled.stdout.splitlines(keepends=True)
        links = [line for line in lines if b'.rcgu.o"' in line]
        sys.stdout.buffer.writelines(line for line in lines if line not in links)
        if not compiled.returncode and (objects := _replace_objects(crate, settings, clang)):
            _repack(crate, objects, links)
        return compiled.returncode
    finally:
        _remove_temporaries(crate)


def _obstacle(crate: Crate) -> str | None:
    options = crate.options
    target = crate.target or _host(crate.invocation[0])
    if not _TARGETS.fullmatch(target):
        return f"the target is {target}, and not Linux on x86-64 or AArch64"
    unusual = [f"-C {name}" for name in _USUAL if options.get(name, "") not in _USUAL[name]]
    unusual += [f"-Z {option}" for option in crate.unstable if option != "unstable-options"]
    if unusual:
        return f"clang cannot follow {unusual[0]}"
    if "linker-plugin-lto" in options:
        return "the linker generates its code (-C linker-plugin-lto)"
    if {"lib", "rlib"} & set(crate.types) and options.get("embed-bitcode") != "no":
        return "its objects carry bitcode for LTO"
    return None


def _host(rustc: str) -> str:
    host = re.search(r"^host: (.*)$", run([rustc, "-vV"]).stdout.decode(), re.MULTILINE)
    return host[1] if host else "unknown"


def _remove_temporaries(crate: Crate) -> None:
    for path in crate.temporaries():
        path.unlink()


def _replace_objects(crate: Crate, settings: Settings, clang: str) -> list[Path]:
    """The objects that now hold other code."""
    level = crate.options["opt-level"]
    settings = settings_for(settings, level in "sz", _CODE_GENERATOR_LEVELS[level])

    @cache
    def compile(text: str) -> bytes:
        model = "pic" if '!"PIC Level"' in text else "static"
        words = [clang, "-cc1", "-triple", Module(text).context.triple, *_AS_RUSTC]
        words += [f"-O{settings.level}", "-mrelocation-model", model, "-disable-llvm-passes"]
        finished = run([*words, "-emit-obj", "-x", "ir", "-", "-o", "-"], text.encode())
        if finished.returncode:
            raise LeftAloneError(f"clang cannot compile its IR: {complaint(finished)}")
        return finished.stdout

    def veto(path: Path, result: Result) -> list[str]:
        return grown_functions(result, compile, path.read_bytes())

    replaced = []
    with warm_workers(), Driver(settings) as driver:
        units = _units(crate, driver)
        for path, result in driver.optimize_all(units, veto if level in "sz" else None):
            for warning in warnings(FileReport(crate.name, "", result.functions)):
                complain(warning)
            if result.totals.changes:
                path.write_bytes(compile(result.text))
                replaced.append(path)
            compile.cache_clear()
    return replaced


def _units(crate: Crate, driver: Driver) -> Iterator[tuple[Path, Module, int]]:
    """The object, the module and its size, for each codegen unit."""
    for path in crate.temporaries("o"):
        if path.with_suffix(".bc").exists():
            bitcode = path.with_suffix(".bc").read_bytes()
            try:
                yield path, driver.llvm.read(bitcode, "its IR"), len(bitcode)
            except InputError as error:
                raise LeftAloneError(str(error).splitlines()[0]) from None


def _repack(crate: Crate, objects: Sequence[Path], links: Sequence[bytes]) -> None:
    suffixes = {_ARCHIVES[each] for each in crate.types if each in _ARCHIVES}
    archives = [crate.folder / f"lib{crate.stem}{suffix}" for suffix in sorted(suffixes)]
    commands = [["ar", "rD", str(archive), *map(str, objects)] for archive in archives]
    for words in [*commands, *map(_link_command, links)]:
        finished = run(words)
        if finished.returncode:
            run(crate.invocation).check_returncode()
            raise LeftAloneError(f"the optimized code fails: {complaint(finished)}")


def _link_command(printed: bytes) -> list[str]:
    """rustc prints its variables and then its words, with strings quoted as in Rust."""

    def unquoted(string: re.Match[bytes]) -> bytes:
        plain = re.sub(rb"\\u\{(\w+)\}", lambda code: chr(int(code[1], 16)).encode(), string[1])
        return codecs.escape_decode(plain)[0]

    words = [os.fsdecode(_QUOTED.sub(unquoted, word)) for word in _LINK_WORD.findall(printed)]
    return words if words[0] == "env" else ["env", *words]
