"""Random programs whose pointers really do overlap compute the same without their spare loads."""

import ctypes
import random
from itertools import count

import pytest

from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory import Memory, unobservable
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.module import Module
from eqcombine.frontend.reader import read_function
from eqcombine.frontend.values import Term
from eqcombine.frontend.writer import write_function
from tests.ir import (
    compiled,
)

PRELUDE = """
@g = internal global [64 x i8] zeroinitializer
@slot = internal global ptr @g
@table = constant [4 x i32] [i32 1, i32 -2, i32 300000, i32 4]
define void @poke() {
  %p = load ptr, ptr @slot
  %old = load i32, ptr %p, align 1
  %new = add i32 %old, 16843009
  store i32 %new, ptr %p, align 1
  ret void
}
define void @borrow(ptr captures(none) %p) nosync memory(argmem: write) {
  store i16 777, ptr %p, align 1
  ret void
}
"""
TYPES = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "<2 x i16>": 32}


class Program:
    """Every object has 64 bytes, and no pointer is more than 48 into one."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), count()
        self.lines = ["entry:", "%sum = alloca i64", "store i64 0, ptr %sum"]
        self.label = "entry"
        self.pointers = [("%p", 0), ("%q", 0), ("@g", 0)]
        self.values = ["%x"]
        for _ in range(2):
            self.pointers.append((self.new("alloca [64 x i8]"), 0))
        for pointer, _ in self.pointers[2:]:
            self.lines.append(f"call void @llvm.memset.p0.i64(ptr {pointer}, i8 3, i64 64, i1 0)")
        self.lines.append("store ptr @g, ptr @slot")
        self.statements(30, 0)
        self.lines.append(f"ret i64 {self.new('load i64, ptr %sum')}")
        body = "\n".join(self.lines)
        self.text = f"define i64 @f{seed}(ptr %p, ptr %q, i64 %x) {{\n{body}\n}}\n"

    def new(self, text):
        name = f"%v{next(self.numbers)}"
        self.lines.append(f"{name} = {text}")
        return name

    def pointer(self):
        return self.random.choice(self.pointers)[0]

    def value(self):
        return self.random.choice(self.values)

    def statements(self, length, depth):
        simple = [self.load] * 6 + [self.store] * 3 + [self.derive] * 2 + [self.effect] * 2
        for _ in range(length):
            if depth < 2 and self.random.random() < 0.12:
                self.region(depth + 1)
            else:
                self.random.choice(simple)()

    def load(self):
        type_ = self.random.choice(list(TYPES))
        mark = self.random.choice(["", ", !noundef !{}"])
        value = self.new(f"load {type_}, ptr {self.pointer()}, align 1{mark}")
        value = self.new(f"bitcast {type_} {value} to i{TYPES[type_]}")
        self.values.append(
            value if type_ == "i64" else self.new(f"zext i{TYPES[type_]} {value} to i64")
        )
        mixed = self.new(f"mul i64 {self.new('load i64, ptr %sum')}, 31")
        self.lines.append(f"store i64 {self.new(f'add i64 {mixed}, {self.values[-1]}')}, ptr %sum")

    def store(self):
        bits = self.random.choice([8, 16, 32, 64])
        value = self.new(f"xor i64 {self.value()}, {self.random.getrandbits(63)}")
        value = value if bits == 64 else self.new(f"trunc i64 {value} to i{bits}")
        value = self.random.choice([value, value, self.random.getrandbits(bits - 1)])
        self.lines.append(f"store i{bits} {value}, ptr {self.pointer()}, align 1")

    def derive(self):
        (base, reach), (other, other_reach) = self.random.choices(self.pointers, k=2)
        scale = self.random.choice([1, 2, 4])
        index = self.random.choice(
            [self.random.randrange(4), self.new(f"and i64 {self.value()}, 3")]
        )
        text, reach = self.random.choice(
            [
                *[(f"getelementptr i{8 * scale}, ptr {base}, i64 {index}", reach + 3 * scale)] * 3,
                (f"select i1 {self.condition()}, ptr {base}, ptr {other}", max(reach, other_reach)),
                ("load ptr, ptr @slot", 48),
            ]
        )
        if reach <= 48:
            self.pointers.append((self.new(text), reach))

    def effect(self):
        to, size = self.pointer(), self.random.randrange(17)
        other = self.random.choice([self.pointer(), "@table"])
        self.lines.append(
            self.random.choice(
                [
                    "call void @poke()",
                    f"call void @borrow(ptr {to})",
                    f"store ptr {to}, ptr @slot",
                    f"call void @llvm.memset.p0.i64(ptr {to}, i8 {size}, i64 {size}, i1 0)",
                    f"call void @llvm.memmove.p0.p0.i64(ptr {to}, ptr {other}, i64 {size}, i1 0)",
                ]
            )
        )

    def condition(self):
        return self.new(f"trunc i64 {self.value()} to i1")

    def region(self, depth):
        """A loop of up to three trips that may be skipped."""
        n, outer = next(self.numbers), (self.pointers[:], self.values[:])
        start, step = self.random.choices(self.pointers, k=2)
        self.lines += [
            f"br i1 {self.condition()}, label %body{n}, label %after{n}",
            f"body{n}:",
            f"%i{n} = phi i64 [ 0, %{self.label} ], [ %next{n}, %latch{n} ]",
            f"%at{n} = phi ptr [ {start[0]}, %{self.label} ], [ {step[0]}, %latch{n} ]",
        ]
        self.label = f"body{n}"
        self.values.append(f"%i{n}")
        self.pointers.append((f"%at{n}", max(start[1], step[1])))
        self.statements(6, depth)
        self.lines += [
            f"br label %latch{n}",
            f"latch{n}:",
            f"%next{n} = add i64 %i{n}, 1",
            f"%more{n} = icmp ult i64 %next{n}, {self.random.randint(1, 3)}",
            f"br i1 %more{n}, label %body{n}, label %after{n}",
            f"after{n}:",
        ]
        self.label, (self.pointers, self.values) = f"after{n}", outer


def without_spare_loads(text, context, edit_as_we_go):
    function = read_function(text, context)
    flow = Flow(function)
    memory = Memory(function, flow)
    loads = [each for block in flow.preorder() for each in block if each.op == "load"]
    if not edit_as_we_go:
        for load in reversed(loads):
            memory.equal_value(load)
    for load in loads:
        value = memory.equal_value(load)
        if isinstance(value, Term):
            cast = Instruction("", "", load.block)
            cast.op, cast.type, cast.pure, cast.edited = value.op, value.type, True, True
            cast.attach(list(value.args))
            load.block.insert(cast, load)
            value = cast
        if value:
            load.replace(value)
    for group in unobservable(function, flow):
        for instruction in group:
            instruction.erase()
    return write_function(function)


def results(text, seeds):
    signature = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint64)
    found = []
    with compiled(text, signature) as function:
        for seed in seeds:
            run = function(f"f{seed}")
            for distance in 0, 1, 2, 4, 7, 64:
                buffer = ctypes.create_string_buffer(random.Random(distance).randbytes(128))
                start = ctypes.addressof(buffer)
                found.append((seed, run(start, start + distance, seed + distance), buffer.raw))
    return found


@pytest.mark.parametrize("edit_as_we_go", [True, False])
def test_random_programs_compute_the_same(edit_as_we_go):
    seeds = range(100)
    before = normalize(PRELUDE + "".join(Program(seed).text for seed in seeds))
    module = Module(before)
    after = module.text(
        [without_spare_loads(text, module.context, edit_as_we_go) for text in module.functions]
    )
    assert after.count(" = load ") < 0.6 * before.count(" = load ")
    assert results(after, seeds) == results(before, seeds)
