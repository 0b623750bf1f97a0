"""LLVM's own parser, verifier and printer, through llvmlite."""

from functools import cache

from llvmlite import binding

_BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


class InvalidIRError(Exception):
    """LLVM refuses a module. The message is LLVM's."""


@cache
def _configure() -> None:
    # The upgrade aborts the process on an invalid module that has debug info.
    binding.set_option("eqcombine", "-disable-auto-upgrade-debug-info")


def parse(source: str | bytes) -> binding.ModuleRef:
    """A verified module, in a context of its own so that its struct types keep their names."""
    _configure()
    context = binding.create_context()
    try:
        if isinstance(source, bytes) and source.startswith(_BITCODE_MAGIC):
            module = binding.parse_bitcode(source, context)
        else:
            text = source if isinstance(source, str) else source.decode("utf-8-sig")
            module = binding.parse_assembly(text, context)
        module.verify()
    except (RuntimeError, UnicodeDecodeError) as error:
        raise InvalidIRError(str(error)) from None
    return module


def normalize(source: str | bytes) -> str:
    """The module as LLVM prints it, which is the only form that our reader has to know."""
    return str(parse(source))
