"""Check each target's cost table against the bytes that the code generator emits."""

import argparse
import sys
from pathlib import Path
from statistics import correlation, mean
from tempfile import TemporaryDirectory

from benchmarks.command_line import print_header, print_row
from benchmarks.processes import run
from eqcombine.extract.cost import costs_for
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.module import Module
from eqcombine.frontend.reader import read_function

_TARGETS = {
    "x86-64": ("x86_64-linux-gnu", "+popcnt"),
    "AArch64": ("aarch64-linux-gnu", "+neon"),
    "Thumb-2": ("thumbv7em-none-eabihf", "+hwdiv"),
    "RV32": ("riscv32-unknown-elf", "+m,+c"),
    "RV64 Zbb": ("riscv64-linux-gnu", "+m,+c,+zba,+zbb"),
    "Wasm": ("wasm32-wasip1", "+sign-ext"),
}

_PROBES = {
    "nothing": "%r = bitcast i32 %a to i32",
    "subtract": "%r = sub i32 %a, %b",
    "multiply": "%r = mul i32 %a, %b",
    "small constant": "%r = xor i32 %a, 15",
    "large constant": "%r = xor i32 %a, 305419896",
    "scaled add": "%t = shl i32 %b, 2; %r = add i32 %a, %t",
    "shifted xor": "%t = lshr i32 %b, 5; %r = xor i32 %a, %t",
    "and not": "%t = xor i32 %b, -1; %r = and i32 %a, %t",
    "multiply add": "%t = mul i32 %b, %c; %r = add i32 %a, %t",
    "select": "%t = icmp slt i32 %b, %d; %r = select i1 %t, i32 %a, i32 %c",
    "minimum": "%r = call i32 @llvm.smin(i32 %a, i32 %b)",
    "rotate": "%r = call i32 @llvm.fshl(i32 %a, i32 %a, i32 5)",
    "byte swap": "%r = call i32 @llvm.bswap(i32 %a)",
    "trailing zeros": "%r = call i32 @llvm.cttz(i32 %a, i1 true)",
    "population": "%r = call i32 @llvm.ctpop(i32 %a)",
    "three-way compare": "%r = call i32 @llvm.scmp(i32 %a, i32 %b)",
    "divide": "%r = udiv i32 %a, %b",
    "divide by 10": "%r = udiv i32 %a, 10",
    "remainder by 10": "%r = urem i32 %a, 10",
}
_SIMPLE_PROBES = 3
"""So many probes after the first give the size of a simple instruction."""

_FACTOR, _SLACK = 2, 1
"""A price is wrong if it is off by more than this factor and this many instructions. Copies
between registers come and go with the allocator, so a closer fit would be chance."""


def main() -> None:
    argparse.ArgumentParser("python -m benchmarks.costs", description=__doc__).parse_args()
    columns = {name: _sizes(*target) for name, target in _TARGETS.items()}
    print_header("model / measured", *columns)
    wrong = []
    for probe in list(_PROBES)[1:]:
        print_row(probe, *("{:.1f} / {:.1f}".format(*each[probe]) for each in columns.values()))
        wrong += [
            f"{probe} on {name}"
            for name, sizes in columns.items()
            if max(sizes[probe]) > _FACTOR * min(sizes[probe]) + _SLACK
        ]
    fits = (correlation(*zip(*sizes.values(), strict=True)) for sizes in columns.values())
    print_row("correlation", *(f"{fit:.2f}" for fit in fits))
    if wrong:
        sys.exit(f"mispriced: {', '.join(wrong)}")


def _sizes(triple: str, features: str) -> dict[str, tuple[float, float]]:
    """The modelled and the measured size of each probe, in simple instructions."""
    text = f'target triple = "{triple}"\n' + "".join(
        f"define i32 @probe{number}(i32 %a, i32 %b, i32 %c, i32 %d) nounwind optsize "
        f'"target-features"="{features}" {{ {body.replace(";", "")} ret i32 %r }}\n'
        for number, body in enumerate(_PROBES.values())
    )
    module, measured = Module(normalize(text)), _bytes(text)
    empty = measured[0]
    simple = mean(measured[1 : 1 + _SIMPLE_PROBES]) - empty
    sizes = {}
    for name, definition, size in zip(_PROBES, module.functions, measured, strict=True):
        function = read_function(definition, module.context)
        costs = costs_for(function, "size")
        modelled = sum(costs.cost(each) for each in function.instructions() if each.pure)
        sizes[name] = modelled / costs.simple, (size - empty) / simple
    return sizes


def _bytes(text: str) -> list[int]:
    with TemporaryDirectory() as scratch:
        ir, code = Path(scratch, "probes.ll"), Path(scratch, "probes.o")
        ir.write_text(text)
        run("llc-22", "-O2", "-filetype=obj", ir, "-o", code)
        symbols = run("llvm-nm-22", "--print-size", "--defined-only", code).output.decode()
    sizes = {name: int(size, 16) for _, size, _, name in map(str.split, symbols.splitlines())}
    return [sizes[f"probe{number}"] for number in range(len(_PROBES))]


if __name__ == "__main__":
    main()
