"""The targets that findings are compiled for."""

import re
from typing import NamedTuple

from eqcombine.frontend.module import Module
from eqcombine.machine_code import machine_of
from eqcombine.rivals import DEFAULT_TRIPLE

_PROCESSOR = re.compile(r'"target-(?:cpu|features)"="[^"]*"')
_NAMES = {
    "x86_64": "x86-64",
    "aarch64": "AArch64",
    "arm64": "AArch64",
    "thumb": "Thumb-2",
    "riscv": "RISC-V",
    "wasm": "WebAssembly",
}


class Target(NamedTuple):
    triple: str
    processor: str = ""
    """The attributes that name the CPU and its features."""
    datalayout: str = ""

    @classmethod
    def of(cls, module: Module, definition: str) -> "Target":
        """x86-64 if the module names none that we can compile for."""
        context, machine = module.context, machine_of(module)
        if not machine or machine.triple != context.triple:
            return cls(DEFAULT_TRIPLE)
        attributes = context.attributes(definition[: definition.index("\n")])
        return cls(context.triple, " ".join(_PROCESSOR.findall(attributes)), context.datalayout)

    @property
    def name(self) -> str:
        known = (name for start, name in _NAMES.items() if self.triple.startswith(start))
        return next(known, self.triple.partition("-")[0])


TARGETS = (
    Target(DEFAULT_TRIPLE),
    Target("aarch64-unknown-linux-gnu"),
    Target("thumbv7em-unknown-none-eabihf", '"target-cpu"="cortex-m4"'),
    Target("riscv32-unknown-unknown-elf", '"target-features"="+m,+c"'),
    Target("wasm32-unknown-wasip1"),
)
