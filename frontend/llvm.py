"""LLVM's own parser, verifier and printer, through llvmlite."""

from contextlib import ExitStack, suppress
from functools import cache

from llvmlite import binding

from eqcombine.frontend.source import InvalidIRError, decode, is_bitcode

__all__ = ["InvalidIRError", "bitcode", "normalize", "parse"]

_NO_SOURCE_FILE = 'source_filename = "<string>"\n'


@cache
def _configure() -> None:
    # The upgrade aborts the process on an invalid module that has debug info.
    binding.set_option("eqcombine", "-disable-auto-upgrade-debug-info")


def parse(source: str | bytes) -> binding.ModuleRef:
    """A verified module, in a context of its own so that its struct types keep their names."""
    _configure()
    context = binding.create_context()
    try:
        if is_bitcode(source):
            module = binding.parse_bitcode(source, context)
        else:
            module = binding.parse_assembly(decode(source), context)
        with ExitStack() as unless_valid:  # the collector might free it after its context
            unless_valid.enter_context(module).verify()
            unless_valid.pop_all()
    except (RuntimeError, UnicodeDecodeError) as error:
        raise InvalidIRError(str(error)) from None
    return module


def normalize(source: str | bytes) -> str:
    """The module as LLVM prints it, which is the only form that our reader has to know."""
    with parse(source) as module:
        module.name = "eqcombine"
        if module.triple and not module.data_layout:  # `opt` and `llc` would take the target's
            binding.initialize_all_targets()
            with suppress(RuntimeError):
                machine = binding.Target.from_triple(module.triple).create_target_machine()
                module.data_layout = str(machine.target_data)
        return str(module).replace(_NO_SOURCE_FILE, "", 1)


def bitcode(source: str | bytes) -> bytes:
    with parse(source) as module:
        return bytes(module.as_bitcode())
