"""Code gives the same results before and after, when LLVM compiles and runs it."""

import ctypes
import random

import pytest

import eqcombine
from eqcombine.frontend.llvm import parse
from tests.eqcombine.builder import Builder
from tests.ir import (
    EXAMPLES,
    compiled,
)

WIDTHS = [8, 16, 24, 32, 32, 64]
BINARY = ["add", "sub", "mul", "and", "or", "xor"]
INTRINSICS = ["umin", "umax", "smin", "smax", "uadd.sat", "usub.sat"]
PREDICATES = ["eq", "ne", "ult", "ule", "ugt", "slt", "sge", "sgt"]
INPUTS = [0, 1, 2, 7, 127, 128, 255, 2**31, 2**63, 2**64 - 1, 0x0123456789ABCDEF]


class Program(Builder):
    """A function of three numbers that has no poison and no undefined behaviour."""

    def __init__(self, seed):
        super().__init__(seed, [(64, "%a"), (64, "%b"), (64, "%c")])
        for _ in range(4):
            self.random.choice([self.straight, self.diamond, self.loop])()
        total = "%a"
        for _ in range(4):
            total = self.emit(64, f"xor i64 {total}, {self.value(64, 0)}")
            total = self.emit(64, f"mul i64 {total}, 1099511628211")
        head = f"define i64 @f{seed}(i64 %a, i64 %b, i64 %c) {{\nentry:"
        self.text = "\n".join([head, *self.lines, f"ret i64 {total}", "}\n"])

    def value(self, width, constants=0.35):
        if self.random.random() < constants:
            return self.random.choice([0, 1, -1, 2, 3, 8, 15, 127, -128])
        have, name = self.random.choice(self.scope[-8:] if constants else self.scope)
        cast = "trunc" if have > width else self.random.choice(["zext", "sext"])
        return name if have == width else self.emit(width, f"{cast} i{have} {name} to i{width}")

    def condition(self):
        width = self.random.choice(WIDTHS)
        operands = f"i{width} {self.value(width, 0.01)}, {self.value(width, 0.6)}"
        return self.emit(1, f"icmp {self.random.choice(PREDICATES)} {operands}")

    def straight(self):
        pick, width = self.random.choice, self.random.choice(WIDTHS)
        t = f"i{width}"
        for _ in range(self.random.randint(1, 6)):
            a, b, kind = self.value(width, 0.1), self.value(width), self.random.randrange(8)
            if kind < 4:
                self.emit(width, f"{pick(BINARY)} {t} {a}, {b}")
            elif kind == 4:
                op = pick(["shl", "lshr", "ashr", "udiv", "urem", "sdiv", "srem"])
                self.emit(width, f"{op} {t} {a}, {self.random.randrange(1, width)}")
            elif kind == 5:
                self.emit(width, f"call {t} @llvm.{pick(INTRINSICS)}.{t}({t} {a}, {t} {b})")
            else:
                self.emit(width, f"select i1 {self.condition()}, {t} {a}, {t} {b}")

    def diamond(self):
        arms, join, width = [self.fresh(), self.fresh()], self.fresh(), self.random.choice(WIDTHS)
        self.lines.append(f"br i1 {self.condition()}, label %{arms[0]}, label %{arms[1]}")
        outer, inputs = list(self.scope), []
        for arm in arms:
            self.enter(arm)
            self.random.choice([self.straight, self.straight, self.straight, self.diamond])()
            inputs.append(f"[ {self.value(width)}, %{self.block} ]")
            self.lines.append(f"br label %{join}")
            self.scope = list(outer)
        self.enter(join)
        self.emit(width, f"phi i{width} {', '.join(inputs)}")

    def loop(self):
        head, after, first, before = self.fresh(), self.fresh(), self.value(32), self.block
        self.lines.append(f"br label %{head}")
        self.enter(head)
        counter = self.emit(8, f"phi i8 [ 0, %{before} ], [ %{head}.count, %{head} ]")
        self.emit(32, f"phi i32 [ {first}, %{before} ], [ %{head}.next, %{head} ]")
        self.straight()
        self.lines.append(f"%{head}.next = add i32 {self.value(32)}, {self.value(32, 0.01)}")
        self.lines.append(f"%{head}.count = add i8 {counter}, 1")
        self.lines.append(
            f"br i1 {self.emit(1, f'icmp ult i8 {counter}, 3')}, label %{head}, label %{after}"
        )
        self.enter(after)


def results(text, names):
    signature = ctypes.CFUNCTYPE(*[ctypes.c_uint64] * 4)
    source = random.Random(0)
    triples = [[source.choice(INPUTS) for _ in range(3)] for _ in range(60)]
    with compiled(text, signature) as function:
        runs = {name: function(name) for name in names}
        return {name: [run(*triple) for triple in triples] for name, run in runs.items()}


@pytest.mark.parametrize(
    "options", [{"effort": "fast"}, {}, {"goal": "size"}, {"engine": "worklist"}], ids=str
)
def test_random_functions_compute_the_same(options):
    seeds = range(60)
    text = "".join(Program(seed).text for seed in seeds)
    result = eqcombine.optimize(text, jobs=0, **options)
    assert [f.reason for f in result.functions if f.status == "failed" or f.refuted] == []
    assert result.totals.instructions_after < 0.8 * result.totals.instructions_before
    names = [f"f{seed}" for seed in seeds]
    assert results(result.text, names) == results(text, names)


def with_callers(text):
    """Each function of integers gets a caller that takes three numbers, whatever its own type."""
    module, names = parse(text), []
    for function in module.functions:
        result = str(function.global_value_type).split()[0]
        types = [str(argument.type) for argument in function.arguments]
        if not function.is_declaration and all(t[1:].isdigit() for t in [result, *types]):
            casts = [f"%v{n} = trunc i128 %w{n % 3} to {t}" for n, t in enumerate(types)]
            arguments = ", ".join(f"{t} %v{n}" for n, t in enumerate(types))
            names.append(f"call.{function.name}")
            lines = [f"define i64 @{names[-1]}(i64 %a0, i64 %a1, i64 %a2) {{"]
            lines += [f"%w{n} = zext i64 %a{n} to i128" for n in range(3)] + casts
            lines += [f"%r = call {result} @{function.name}({arguments})"]
            lines += [f"%x = zext {result} %r to i128", "%y = trunc i128 %x to i64", "ret i64 %y"]
            text += "\n".join(["", *lines, "}"])
    return text, names


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.ll")), ids=lambda path: path.stem)
def test_an_example_computes_the_same(path):
    result = eqcombine.optimize(path, jobs=0)
    assert result.totals.failed == 0
    before, after = with_callers(path.read_text()), with_callers(result.text)
    assert before[1]
    assert results(*after) == results(*before)
