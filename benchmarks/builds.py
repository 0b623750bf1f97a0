"""Build whole programs with clang and with `eqcombine cc`, and compare their machine code."""

import argparse
import re
import sys
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from benchmarks.command_line import parse, print_header, print_row
from benchmarks.corpus import SOURCES
from benchmarks.processes import EQCOMBINE, cpu_with_orphans, executed_instructions, run
from benchmarks.projects import NAMES, Project, is_tuned, project

_TARGETS = {
    "x86-64": [],
    "AArch64": ["--target=aarch64-linux-gnu"],
    "Thumb-2": ["--target=arm-linux-gnueabihf", "-mthumb"],
    "RISC-V": ["--target=riscv64-linux-gnu"],
    "Wasm": ["--target=wasm32-wasi"],
}
_PORTABLE = ["jsmn", "stb_image", "stb_image_resize", "stb_image_write", "stb_sprintf", "xxhash"]
"""The programs that need no more of a C library than every target here has."""

_SECTIONS = re.compile(
    rb"^(?:\.text|\.s?rodata|\.data\.rel\.ro|CODE|DATA)\S*\s+(\d+)", re.MULTILINE
)
_TIMED_RUNS = 200

_Rows = dict[str, list[float]]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.builds", description=__doc__)
    parser.add_argument("--level", action="append", choices=["O2", "Os", "Oz"], help="repeatable")
    parser.add_argument("--cross", action="store_true", help="compare bytes on all five targets")
    parser.add_argument("--folder", type=Path, default=Path("build/corpus"), help="for the sources")
    arguments = parse(parser, NAMES)
    names = [name for name in arguments.names if name in _PORTABLE or not arguments.cross]
    projects = {name: project(name, arguments.folder) for name in names}
    cc = [*EQCOMBINE, "cc", *arguments.options]
    for level in arguments.level or (["Oz"] if arguments.cross else ["O2", "Os", "Oz"]):
        compare = _bytes_by_target if arguments.cross else _native_ratios
        columns = _TARGETS if arguments.cross else ["bytes", "executed", "run time", "build CPU"]
        print_header(f"-{level}, as ratios to clang", *columns)
        rows: _Rows = {}
        for name, each in projects.items():
            rows[name] = compare(each, cc, f"-{level}")
            _print_ratios(name + " (tuned)" * is_tuned(name), rows[name])
        _print_summary(rows)


def _native_ratios(project: Project, cc: list[str], level: str) -> list[float]:
    with TemporaryDirectory() as plain, TemporaryDirectory() as ours:
        folders = Path(plain), Path(ours)
        sizes, cpus = zip(
            *(
                _compile(project, each, [level], out)
                for each, out in zip(([], cc), folders, strict=True)
            ),
            strict=True,
        )
        commands = [[_link(folder), *project.arguments] for folder in folders]
        counts, outputs = zip(
            *(executed_instructions(each, SOURCES) for each in commands), strict=True
        )
        if outputs[0] != outputs[1]:
            sys.exit(f"{project.files[0]}: the program prints something else at {level}")
        # The two take turns, so that a slow spell of the machine falls on both.
        times = [[run(*each, folder=SOURCES).cpu for each in commands] for _ in range(_TIMED_RUNS)]
    fastest = tuple(map(min, zip(*times, strict=True)))
    return [after / before for before, after in (sizes, counts, fastest, cpus)]


def _bytes_by_target(project: Project, cc: list[str], level: str) -> list[float]:
    def size(launcher: list[str], flags: list[str]) -> int:
        with TemporaryDirectory() as folder:
            return _compile(project, launcher, [level, *flags], Path(folder))[0]

    return [size(cc, flags) / size([], flags) for flags in _TARGETS.values()]


def _compile(
    project: Project, launcher: list[str], flags: list[str], out: Path
) -> tuple[int, float]:
    """The bytes of code and constants, and the CPU seconds that compiling took."""
    clang = [*launcher, "clang-22", *flags, *project.flags, "-c"]
    cpu = cpu_with_orphans([*clang, file, "-o", out / f"{file.stem}.o"] for file in project.files)
    sections = run("llvm-size-22", "-A", *out.glob("*.o")).output
    return sum(map(int, _SECTIONS.findall(sections))), cpu


def _link(folder: Path) -> Path:
    run("clang++-22", *sorted(folder.glob("*.o")), "-o", folder / "program")
    return folder / "program"


def _print_summary(rows: _Rows) -> None:
    untuned = [row for name, row in rows.items() if not is_tuned(name)]
    for label, group in ("mean", list(rows.values())), ("mean, not tuned", untuned):
        if group:
            _print_ratios(label, [geometric_mean(each) for each in zip(*group, strict=True)])
    _print_ratios("worst", [max(each) for each in zip(*rows.values(), strict=True)])


def _print_ratios(label: str, ratios: list[float]) -> None:
    print_row(label, *(f"{ratio:.3f}" for ratio in ratios))


if __name__ == "__main__":
    main()
