"""LLVM's code generators, through llvmlite.

LLVM aborts on code that it cannot compile, and `compile_module` changes its global options and
borrows standard error. So call it only in a process that does nothing else.
"""

import os
import re
from collections.abc import Callable
from functools import cache
from threading import Event, Thread
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

if TYPE_CHECKING:
    from llvmlite.binding import ModuleRef, TargetMachine

_CONSTANTS = re.compile(rb"\.s?rodata|\.data\.rel\.ro|\.rdata|__const|__literal|__cstring|DATA$")
_LAST_PASS = "stack-frame-layout"
_DRAIN_SECONDS = 0.005
_LISTED = "eqcombine.listed"
"""LLVM cannot be told to stop printing, but it can be told to print only functions of one name."""


class Target(NamedTuple):
    triple: str
    abi: str
    pic: bool
    level: int


class Request(NamedTuple):
    module: str
    target: Target
    listed: bool = False
    """Whether to list the instructions of the module's one function, which takes longer."""
    assembly: bool = False
    """Whether to write the assembly too, which takes a second compile."""


class Compiled(NamedTuple):
    size: int
    """Bytes of code and constants."""
    checksum: int
    """Of those bytes."""
    listing: str
    """The final machine instructions and the odds of each edge, as LLVM prints them."""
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
    from llvmlite import binding

    machine, context = _target_machine(request.target), binding.create_context()
    with binding.parse_assembly(request.module, context) as module:
        module.verify()
        if request.listed:
            code, listing = _emit_listed(module, machine)
        else:
            code, listing = machine.emit_object(module), ""
    size = code_size = checksum = 0
    for section in counted_sections(code):
        size += len(section.content)
        code_size += len(section.content) * section.is_code
        checksum = crc32(section.content, checksum)
    assembly = ""
    if request.assembly:  # The code generator changes the module that it is given.
        with binding.parse_assembly(request.module, binding.create_context()) as module:
            assembly = machine.emit_assembly(module)
    return Compiled(size, checksum, listing, code_size, assembly)


def counted_sections(code: bytes) -> list[Section]:
    """The sections of an object that hold code or constants."""
    from llvmlite import binding

    with binding.ObjectFileRef.from_data(code) as file:
        return [
            Section(section.name() or b"", section.is_text(), section.data())
            for section in file.sections()
            if section.is_text() or _CONSTANTS.match(section.name() or b"")
        ]


def _emit_listed(module: "ModuleRef", machine: "TargetMachine") -> tuple[bytes, str]:
    next(each for each in module.functions if not each.is_declaration).name = _LISTED
    # LLVM writes each word by itself. A pipe takes those fastest, if nobody waits on it.
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    pieces, done = list[bytes](), Event()
    with open(reading, "rb") as pipe, open(os.dup(2), "wb") as standard_error:

        def drain() -> None:
            while not done.wait(_DRAIN_SECONDS):
                pieces.append(pipe.read() or b"")

        (drainer := Thread(target=drain)).start()
        os.dup2(writing, 2)
        try:
            code = machine.emit_object(module)
        finally:
            os.dup2(standard_error.fileno(), 2)
            os.close(writing)
            done.set()
            drainer.join()
        return code, b"".join([*pieces, pipe.read()]).decode(errors="replace")


@cache
def _start() -> None:
    from llvmlite import binding

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    binding.set_option("eqcombine", f"-print-after={_LAST_PASS}")
    binding.set_option("eqcombine", f"-filter-print-funcs={_LISTED}")
    binding.set_option("eqcombine", "-print-regmask-num-regs=0")  # each letter is a system call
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
