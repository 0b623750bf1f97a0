"""Measure eqcombine's time and memory on awkward shapes and at large sizes."""

import argparse
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import shapes
from benchmarks.command_line import parse, print_header, print_row
from benchmarks.processes import EQCOMBINE, Run, run

_FUNCTION_SIZE = 100
_STARTS = 5
_IMPORTS = "import egglog.bindings, llvmlite.binding"


@dataclass(frozen=True, slots=True)
class Bench:
    scratch: Path
    fraction: float
    options: list[str]

    def scaled(self, size: int) -> int:
        return max(round(size * self.fraction), 2)

    def write(self, name: str, parts: Iterable[str]) -> Path:
        """In parts, because a child's peak memory starts from that of this process."""
        path = self.scratch / name
        path.parent.mkdir(exist_ok=True)
        with path.open("w") as file:
            file.writelines(parts)
        return path

    def optimize(self, path: Path, *options: object) -> Run:
        """Into a new folder each time, as a batch skips what is finished."""
        with TemporaryDirectory() as output:
            return run(*EQCOMBINE, "batch", path, "-o", output, "-j", 1, *self.options, *options)


def _show(label: str, measured: Run, baseline: Run | None = None) -> None:
    ratios = [measured.wall / baseline.wall, measured.cpu / baseline.cpu] if baseline else ["", ""]
    # A run that gave up is quick, so its own summary stands beside its time.
    summary = measured.messages.strip().rpartition("\n")[2]
    print_row(label, measured.wall, measured.cpu, round(measured.peak_mib), *ratios, summary)


def _module(bench: Bench, size: int) -> Path:
    seeds = range(max(size // _FUNCTION_SIZE, 1))
    return bench.write(f"{size}.ll", (shapes.ordinary(_FUNCTION_SIZE, seed) for seed in seeds))


def _function(bench: Bench, size: int) -> Path:
    return bench.write(f"{size}.ll", [shapes.ordinary(size, 0)])


def _files(bench: Bench, count: int) -> Path:
    for seed in range(count):
        bench.write(f"{count}/{seed}.ll", [shapes.ordinary(_FUNCTION_SIZE, seed)])
    return bench.scratch / str(count)


def _shape(label: str, make: Callable[[int], str], size: int, bench: Bench) -> None:
    size = bench.scaled(size)
    _show(label.format(size), bench.optimize(bench.write("shape.ll", [make(size)])))


def _growth(label: str, make: Callable[[Bench, int], Path], size: int, bench: Bench) -> None:
    tenth = bench.scaled(size // 10)
    small = bench.optimize(make(bench, tenth))
    _show(label.format(tenth), small)
    _show(label.format(10 * tenth), bench.optimize(make(bench, 10 * tenth)), small)


def _shape_growth(label: str, make: Callable[[int], str], size: int, bench: Bench) -> None:
    _growth(label, lambda bench, size: bench.write("shape.ll", [make(size)]), size, bench)


def _start_up(bench: Bench) -> None:
    def fastest(*command: object) -> Run:
        return min((run(*command) for _ in range(_STARTS)), key=lambda each: each.wall)

    imports, tiny = fastest(sys.executable, "-c", _IMPORTS), [shapes.chained_selects(2)]
    _show("import egglog, llvmlite", imports)
    _show("`--help`", fastest(*EQCOMBINE, "--help"), imports)
    optimized = fastest(*EQCOMBINE, "opt", bench.write("tiny.ll", tiny), *bench.options)
    _show("`opt` on ten lines", optimized, imports)


def _jobs(bench: Bench) -> None:
    files = _files(bench, bench.scaled(2000))
    alone = bench.optimize(files)
    _show("`-j 1`", alone)
    _show("`-j 2`", bench.optimize(files, "-j", 2), alone)


def _cache(bench: Bench) -> None:
    files, cache = _files(bench, bench.scaled(1000)), ("--cache", bench.scratch / "cache")
    cold = bench.optimize(files, *cache)
    _show("cold cache", cold)
    _show("warm cache", bench.optimize(files, *cache), cold)


BENCHMARKS: dict[str, Callable[[Bench], None]] = {
    "selects": partial(_shape, "{} chained selects", shapes.chained_selects, 200),
    "phi": partial(_shape, "a phi with {} edges", shapes.wide_phi, 500),
    "diamonds": partial(_shape, "{} nested diamonds", shapes.nested_diamonds, 50),
    "sum": partial(_shape, "a sum of {} terms", shapes.long_sum, 100),
    "switch": partial(_shape_growth, "a switch of {:,} cases", shapes.wide_switch, 10_000),
    "irreducible": partial(_shape_growth, "{:,} irreducible blocks", shapes.irreducible, 5_000),
    "nest": partial(_shape_growth, "{:,} nested loops", shapes.nested_loops, 5_000),
    "chain": partial(_shape_growth, "{:,} chained diamonds", shapes.chained_diamonds, 5_000),
    "exits": partial(_shape_growth, "{:,} early exits", shapes.early_exits, 5_000),
    "phis": partial(_shape_growth, "{:,} phis in a loop", shapes.many_phis, 5_000),
    "accesses": partial(_shape_growth, "{:,} stores and loads", shapes.many_accesses, 5_000),
    "allocas": partial(_shape_growth, "{:,} allocas", shapes.many_allocas, 5_000),
    "module": partial(_growth, "module of {:,}", _module, 1_000_000),
    "function": partial(_growth, "function of {:,}", _function, 30_000),
    "batch": partial(_growth, "batch of {:,} files", _files, 5000),
    "start-up": _start_up,
    "jobs": _jobs,
    "cache": _cache,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--fraction", type=float, default=1, help="multiply every size by this")
    arguments = parse(parser, BENCHMARKS)
    print_header("benchmark", "wall s", "CPU s", "peak MiB", "wall ratio", "CPU ratio", "summary")
    for name in arguments.names:
        with TemporaryDirectory() as scratch:
            BENCHMARKS[name](Bench(Path(scratch), arguments.fraction, arguments.options))


if __name__ == "__main__":
    main()
