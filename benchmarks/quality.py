"""Measure eqcombine beside LLVM's own passes, on real programs."""

import argparse
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from benchmarks.command_line import parse, print_header, print_row
from benchmarks.corpus import PROGRAMS, SOURCES, STAGES, Corpus
from benchmarks.processes import EQCOMBINE, executed_instructions, run
from eqcombine.frontend.module import count_instructions

_INSTCOMBINE = "instcombine<no-verify-fixpoint>"
_ROUND = (
    f"{_INSTCOMBINE},early-cse<memssa>,reassociate,correlated-propagation,sccp,"
    "constraint-elimination,aggressive-instcombine,bdce,"
    f"gvn<no-pre;no-load-pre;no-split-backedge-load-pre>,{_INSTCOMBINE},dce"
)
_PIPELINES = {
    "input": "verify",
    "InstCombine": _INSTCOMBINE,
    "+ early-cse": f"{_INSTCOMBINE},early-cse<memssa>",
    "strong": f"{_ROUND},{_ROUND}",
}
_TITLES = {
    "instructions": "IR instructions",
    "text": "`.text` bytes",
    "executed": "executed instructions",
    "cpu": "CPU seconds to optimize",
}


@dataclass(frozen=True, slots=True)
class Result:
    instructions: int
    text: int
    executed: int
    cpu: float
    printed: bytes


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.quality", description=__doc__)
    parser.add_argument("--stage", choices=STAGES, help="only before InstCombine, or after -O2")
    parser.add_argument("--folder", type=Path, default=Path("build/corpus"), help="for the IR")
    parser.add_argument("--build-only", action="store_true", help="stop once the IR is built")
    arguments = parse(parser, PROGRAMS)
    corpus = Corpus(arguments.folder)
    for stage in [arguments.stage] if arguments.stage else STAGES:
        results = {}
        for name in arguments.names:
            ir = corpus.build(name, stage)
            print(ir, file=sys.stderr)
            if not arguments.build_only:
                results[name] = _compare(ir, corpus.arguments(name), arguments.options)
        for field in _TITLES if results else ():
            _print_table(stage, field, results)


def _compare(ir: Path, arguments: list[Path | str], options: list[str]) -> list[Result]:
    commands = {label: ["opt-22", "-S", f"-passes={each}"] for label, each in _PIPELINES.items()}
    commands["eqcombine"] = [*EQCOMBINE, "opt", "-j", "1", *options]
    results: list[Result] = []
    for label, command in commands.items():
        with TemporaryDirectory() as scratch:
            results.append(_measure([*command, str(ir)], arguments, Path(scratch)))
        if results[-1].printed != results[0].printed:
            sys.exit(f"{ir}: the program prints something else after {label}")
    return results


def _measure(optimizer: list[str], arguments: list[Path | str], scratch: Path) -> Result:
    """Only the code generator runs afterwards, so that no later pass hides a difference."""
    ir, code, binary = (scratch / name for name in ("out.ll", "out.o", "out"))
    cpu = run(*optimizer, "-o", ir).cpu
    run("llc-22", "-O2", "-relocation-model=pic", "-filetype=obj", ir, "-o", code)
    run("clang++-22", code, "-o", binary)
    sections = run("llvm-size-22", "-A", code).output
    executed, printed = executed_instructions([binary, *arguments], SOURCES)
    return Result(
        instructions=count_instructions(ir.read_text()),
        text=sum(map(int, re.findall(rb"^\.text\S*\s+(\d+)", sections, re.MULTILINE))),
        executed=executed,
        cpu=cpu,
        printed=printed,
    )


def _print_table(stage: str, field: str, results: dict[str, list[Result]]) -> None:
    print_header(f"{stage}: {_TITLES[field]}", *_PIPELINES, "eqcombine")
    rows = {name: [getattr(each, field) for each in row] for name, row in results.items()}
    for name, row in rows.items():
        print_row(name + " (tuned)" * PROGRAMS[name].tuned, *row)
    print_row("total", *map(sum, zip(*rows.values(), strict=True)))
    untuned = [row for name, row in rows.items() if not PROGRAMS[name].tuned]
    for label, group in ("mean ratio", list(rows.values())), ("mean ratio, not tuned", untuned):
        if group:
            ratios = zip(*([cell / row[0] for cell in row] for row in group), strict=True)
            print_row(label, *(f"{geometric_mean(column):.4f}" for column in ratios))


if __name__ == "__main__":
    main()
