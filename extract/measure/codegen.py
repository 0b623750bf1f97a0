"""LLVM's code generators, through llvmlite.

LLVM aborts on code that it cannot compile, and `compile_module` changes its global options. So
call it only in a process that does nothing else.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, TypeVar
from zlib import crc32

if TYPE_CHECKING:
    from llvmlite.binding import ModuleRef, TargetMachine

T = TypeVar("T")

_CONSTANTS = re.compile(rb"\.s?rodata|\.data\.rel\.ro|\.rdata|__const|__literal|__cstring|DATA$")
_LAST_PASS = "stack-frame-layout"


class Target(NamedTuple):
    triple: str
    abi: str
    pic: bool
    level: int


class Request(NamedTuple):
    module: str
    target: Target
    listed: bool = False
    """Whether to list the instructions of the module's one function, and make no object."""
    assembly: bool = False
    """Whether to write the assembly too, which takes a second compile."""


class Compiled(NamedTuple):
    size: int = 0
    """Bytes of code and constants."""
    checksum: int = 0
    """Of those bytes."""
    listing: str = ""
    """The final machine instructions and the odds of each edge, in LLVM's machine IR."""
    code_size: int = 0
    """The part of `size` that is not constants."""
    assembly: str = ""


class Section(NamedTuple):
    name: bytes
    is_code: bool
    content: bytes


class UncompilableError(Exception):
    """llvmlite lacks the target, or LLVM refuses the module or crashes on it."""


Compile = Callable[[Request], Compiled]
"""Has `compile_module` called in another process. It raises `UncompilableError`."""


def compile_module(request: Request) -> Compiled:
    machine = _target_machine(request.target)
    if request.listed:
        return Compiled(listing=_listing(request.module, machine))
    size = code_size = checksum = 0
    for section in counted_sections(_emit(request.module, machine.emit_object)):
        size += len(section.content)
        code_size += len(section.content) * section.is_code
        checksum = crc32(section.content, checksum)
    assembly = _emit(request.module, machine.emit_assembly) if request.assembly else ""
    return Compiled(size, checksum, "", code_size, assembly)


def counted_sections(code: bytes) -> list[Section]:
    """The sections of an object that hold code or constants."""
    from llvmlite import binding

    with binding.ObjectFileRef.from_data(code) as file:
        return [
            Section(section.name() or b"", section.is_text(), section.data())
            for section in file.sections()
            if section.is_text() or _CONSTANTS.match(section.name() or b"")
        ]


def _emit(text: str, emit: Callable[["ModuleRef"], T]) -> T:
    """The code generator changes the module that it is given, so each run needs its own."""
    from llvmlite import binding

    context = binding.create_context()
    with binding.parse_assembly(text, context) as module:
        module.verify()
        return emit(module)


def _listing(text: str, machine: "TargetMachine") -> str:
    """A code generator that is stopped early writes machine IR in place of assembly."""
    from llvmlite import binding

    binding.set_option("eqcombine", f"-stop-after={_LAST_PASS}")
    try:
        written: str = _emit(text, machine.emit_assembly)
    finally:
        binding.set_option("eqcombine", "-stop-after=")
    return written.rpartition("\nbody: ")[2]


@cache
def _start() -> None:
    from llvmlite import binding

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    # The upgrade aborts the process on an invalid module that has debug info.
    binding.set_option("eqcombine", "-disable-auto-upgrade-debug-info")


@cache
def _target_machine(target: Target) -> "TargetMachine":
    from llvmlite import binding

    _start()
    return binding.Target.from_triple(target.triple).create_target_machine(
        opt=target.level,
        reloc="pic" if target.pic else "static",
        codemodel="default",
        abiname=target.abi,
    )
