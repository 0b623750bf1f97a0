"""What the reader understood of a module is held against LLVM's own view of it."""

import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from eqcombine.frontend import cfg
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory import Memory, unobservable
from eqcombine.frontend.cloning import FunctionCopy, can_clone, clone_block
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.llvm import InvalidIRError, normalize, parse
from eqcombine.frontend.module import Module
from eqcombine.frontend.reader import read_function
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import UNKNOWN
from eqcombine.frontend.writer import spell, spell_operation, write_function

ODD = sorted(Path(__file__).with_name("odd").glob("*.ll"))
PREFIX = "renamed_"
QUOTED = re.compile(r'"[^"]*"')


def functions_of(module):
    return [read_function(text, module.context_of(text)) for text in module.functions]


def rewritten(module, edit):
    functions = functions_of(module)
    for function in functions:
        edit(function)
    return module.text([write_function(each) for each in functions])


def check_against_llvm(module, printed):
    with parse(printed) as theirs:
        definitions = [each for each in theirs.functions if not each.is_declaration]
        for function, their_function in zip(functions_of(module), definitions, strict=True):
            for block, their_block in zip(function.blocks, their_function.blocks, strict=True):
                for pair in zip(block, their_block.instructions, strict=True):
                    check_instruction(*pair)


def check_instruction(ours, theirs):
    """The same type, edges and local operands, and constants that are spelled whole."""
    types = [str(each.type) for each in theirs.operands if not each.is_constant]
    bare = QUOTED.sub("", ours.text)
    if None not in ours.spans and "metadata" not in types:
        expected = len(types) - types.count("label") - (" asm " in bare)
        assert sum(isinstance(arg, Local) for arg in ours.args) == expected, ours.text
    if ours is ours.block.terminator:
        assert len(ours.block.successors) == types.count("label"), ours.text
    if ours.type is not UNKNOWN and "type 0x" not in str(theirs.type):
        assert f"{theirs.type} = ".startswith(f"{ours.type.text} = "), ours.text
    for span in filter(None, ours.spans):
        operand = QUOTED.sub("", ours.text[slice(*span)])
        assert operand.count("(") == operand.count(")"), ours.text


def rename(function):
    """A use that the reader missed or made up then names no value."""
    for each in function.instructions():
        if each.name and not each.pinned:
            each.name = re.sub(r'^%("?)', rf"%\1{PREFIX}", each.name)
        each.edited = True


def respell(function):
    """Write each modelled instruction from its operation, flags and operands alone."""
    for each in function.instructions():
        if each.op in OPERATIONS and each.op != "gep":
            operands = [spell(arg) for arg in each.args]
            each.text = f"  {each.name} = {spell_operation(each, operands)}"


def rearrange(function):
    """Every edit of blocks that LLVM's rules allow, wherever they allow it."""
    if not cfg.may_restructure(function):
        return
    cfg.remove_blocks(function, cfg.unreachable_blocks(function))
    for block in list(function.blocks):
        if block.predecessors and all(can_clone(function, each) for each in block):
            source = block.predecessors[0]
            if cfg.can_split_edge(source, block):
                clone_block(function, block, cfg.split_edge(function, source, block))
        if first := block.after_phis():
            cfg.split_block(function, first)
    cfg.reorder_blocks(function, function.blocks[:1] + function.blocks[:0:-1])


def meanings(printed):
    def operand(value):
        return getattr(value, "name", None) or repr(value)

    return [
        (each.op, each.type, {f for f in each.flags if "range" not in f}, *map(operand, each.args))
        for function in functions_of(Module(printed))
        for each in function.instructions()
    ]


def analyse(function):
    flow = Flow(function)
    assert all(flow.frequency.values())
    memory = Memory(function, flow)
    for each in function.instructions():
        value = memory.equal_value(each)
        assert value is None or value.type is each.type
        assert not isinstance(value, Instruction) or flow.available(value, each)
    for group in unobservable(function, flow):
        for each in group:
            each.erase()


def check(source):
    printed = normalize(normalize(source))
    module = Module(printed)
    check_against_llvm(module, printed)
    assert normalize(rewritten(module, lambda function: None)) == printed
    renamed = rewritten(module, rename)
    normalize(renamed)
    assert normalize(renamed.replace(PREFIX, "")) == printed
    assert meanings(normalize(rewritten(module, respell))) == meanings(printed)
    normalize(rewritten(module, analyse))
    normalize(rewritten(module, rearrange))
    copies = [write_function(FunctionCopy(each).function) for each in functions_of(module)]
    assert normalize(module.text(copies)) == printed


@pytest.mark.parametrize("path", ODD, ids=lambda path: path.stem)
def test_odd_but_valid_ir_is_read_as_llvm_reads_it(path):
    check(path.read_text())


NAME_PARTS = [*" ,()[]{}<>%@!#=:;x0", "label ", " to ", "ptr ", "\\22", "\\0A", " asm ", "void"]


def with_odd_names(text, chance):
    """Every name is quoted, and full of what the reader looks for."""
    names = {}

    def odd(match):
        if match[0][0] == '"' or "llvm." in match[0]:
            return match[0]
        plain = match[2] or match[3]
        noise = "".join(chance.choices(NAME_PARTS, k=chance.randrange(1, 6)))
        name = names.setdefault(plain, f'"{noise}_{len(names)}_{noise}"')
        return f"{match[1] or ''}{name}"

    return re.sub(r'"[^"]*"|([%@])([a-z][\w.]*)|^([a-z][\w.]*)(?=:)', odd, text, flags=re.M)


@pytest.mark.parametrize("seed", range(15))
def test_no_name_confuses_the_reader(seed):
    for path in ODD:
        check(with_odd_names(path.read_text(), random.Random(seed)))


@pytest.mark.parametrize("path", ODD, ids=lambda path: path.stem)
def test_every_mutant_that_llvm_accepts_is_read(path):
    chance, accepted = random.Random(path.stem), 0
    words = re.split(r"([-\w.%@]+)", path.read_text())
    spare = ["undef", "poison", "zeroinitializer", "null", "0", "-1", "nsw", "fast", "volatile", ""]
    for _ in range(1500):
        mutant, place = words[:], chance.randrange(1, len(words), 2)
        alike = [word for word in words[1::2] if word[0] == words[place][0]]
        mutant[place] = chance.choice(chance.choice([alike, spare]))
        if mutant == words or words[place].startswith("@llvm") or "llvm" in mutant[place]:
            continue
        try:
            printed = normalize("".join(mutant))
        except InvalidIRError:
            continue
        check(printed)
        accepted += 1
        if accepted == 25:
            return
    pytest.fail("too few mutants are valid")


PROGRAM = """
struct Big { long a[9]; }; struct __attribute__((packed)) Odd { char c; int i : 7; double d; };
struct Base { virtual int f(Big, ...); ~Base(); };
typedef float Lanes __attribute__((vector_size(16)));
thread_local int count; Big big;
int run(Base &base, Odd *odd, Lanes v, _Complex double z, long double e, int n) {
  Base guard; int room[n]; room[n / 2] = odd->i;
  try { n = base.f(big, z * z, e, room, (v * v)[1]); } catch (int caught) { count += caught; }
  switch (__atomic_fetch_add(&n, 1, __ATOMIC_RELAXED)) { case 1: return 5; case 7: throw n; }
  void *where = n ? &&one : &&two; asm("" : "+r"(where)); goto *where;
  one: return count; two: return odd->d;
}
"""
TARGETS = ["x86_64-linux-gnu", "i686-windows-msvc", "arm64-apple-macos14", "powerpc64-linux-gnu"]


@pytest.mark.skipif(not shutil.which("clang-22"), reason="needs clang 22")
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_what_clang_writes_is_read(target, level):
    command = ["clang-22", "-xc++", "-w", "-g", level, "-target", target, "-S", "-emit-llvm"]
    check(subprocess.check_output([*command, "-", "-o", "-"], input=PROGRAM, text=True))
