"""Where the tests' files of IR are, and reading and running the IR that tests write."""

from contextlib import contextmanager
from pathlib import Path

from llvmlite import binding

from eqcombine.frontend.llvm import normalize, parse
from eqcombine.frontend.module import Module, function_name
from eqcombine.frontend.reader import read_function

ROOT = Path(__file__).parents[1]
EXAMPLES, CASES = ROOT / "examples", ROOT / "tests/cases"
TRAPS = sorted(CASES.glob("traps/*.ll"))


def module_of(text):
    return Module(normalize(text))


def definitions(module):
    return {function_name(text): text for text in module.functions}


def only_function(text):
    module = module_of(text)
    (definition,) = module.functions
    return read_function(definition, module.context)


def block_graphs(text):
    """For each function, the places of each block's successors."""
    module = module_of(text)
    functions = [read_function(each, module.context) for each in module.functions]
    return [[list(map(f.blocks.index, block.successors)) for block in f.blocks] for f in functions]


def weights(*counts):
    """To go after a branch or a select. With no counts, nothing."""
    numbers = ", ".join(f"i32 {count}" for count in counts)
    return f', !prof !{{!"branch_weights", {numbers}}}' if counts else ""


@contextmanager
def compiled(text, signature):
    """Gives a way to look up each function as a callable of this ctypes signature."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine(opt=0)
    with binding.create_mcjit_compiler(parse(text), machine) as engine:
        engine.finalize_object()
        yield lambda name: signature(engine.get_function_address(name))
