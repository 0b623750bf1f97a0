"""The machine code of one function, for people to read in the reports of `compare` and `hunt`."""

import re
from typing import NamedTuple

from eqcombine.extract.measure.codegen import Compile, Request, UncompilableError
from eqcombine.extract.measure.machine import Machine
from eqcombine.extract.measure.standalone import Standalone
from eqcombine.frontend.context import Context
from eqcombine.frontend.module import Module
from eqcombine.rivals import DEFAULT_TRIPLE, names_target

_DATA = r"byte|short|hword|half|word|xword|long|quad|int\d+|zero|space|asci[iz]"
_NOT_CODE = re.compile(
    rf"^(?:\s*\.(?!(?:{_DATA})\s)\w+(?:[ \t].*)?|\.?Lfunc_\w+:|\s*)\n", re.MULTILINE
)
_WASM_NOTES = "\t.section\t.custom_section"
_INSTRUCTION = re.compile(r"^\t(?!end_|block\b|loop\b|#)[a-z]", re.MULTILINE)


class MachineCode(NamedTuple):
    size: int
    """Bytes of code and constants."""
    code_size: int
    """Bytes of code alone."""
    assembly: str
    """Instructions, labels and constants, without other directives."""

    @property
    def instructions(self) -> int:
        return len(_INSTRUCTION.findall(self.assembly))


def machine_of(module: Module) -> Machine | None:
    """x86-64 if the module names no target. None if we cannot compile for the one that it names."""
    return Machine.of(module) if names_target(module.context.triple) else Machine(DEFAULT_TRIPLE)


def machine_code(
    definition: str, context: Context, machine: Machine, compile: Compile, assembly: bool = True
) -> MachineCode | None:
    """None if the code generator fails on it."""
    module = Standalone(definition, context, machine).around(definition)
    try:
        compiled = compile(Request(module, machine.target, assembly=assembly))
    except UncompilableError:
        return None
    text = compiled.assembly.partition(_WASM_NOTES)[0]
    return MachineCode(compiled.size, compiled.code_size, _NOT_CODE.sub("", text))
