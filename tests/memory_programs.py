"""Random programs whose pointers really do overlap, and a way to run them."""

import ctypes
import random
from itertools import count

from tests.ir import compiled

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
define void @make(ptr captures(none) %p, i64 %x) nosync memory(argmem: write) {
  %wide = sext i64 %x to i128
  store i128 %wide, ptr %p, align 1
  ret void
}
define i64 @look(ptr readonly captures(none) %p) {
  call void @poke()
  %v = load i64, ptr %p, align 1
  ret i64 %v
}
"""
TYPES = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "<2 x i16>": 32}


class Program:
    """Every object has 64 bytes, and no pointer is more than 48 into one. A temporary has
    only the last 16."""

    def __init__(self, seed, length=30, loads=6):
        self.random, self.numbers = random.Random(seed), count()
        self.lines = ["entry:", "%sum = alloca i64", "store i64 0, ptr %sum"]
        self.label, self.loads = "entry", loads
        self.pointers = [("%p", 0), ("%q", 0), ("@g", 0)]
        self.values = ["%x"]
        for _ in range(2):
            self.pointers.append((self.new("alloca [64 x i8]"), 0))
        for pointer, _ in self.pointers[2:]:
            self.lines.append(f"call void @llvm.memset.p0.i64(ptr {pointer}, i8 3, i64 64, i1 0)")
        self.lines.append("store ptr @g, ptr @slot")
        self.statements(length, 0)
        for pointer, _ in self.random.sample(self.pointers, 2):
            self.observe(self.new(f"load i64, ptr {pointer}, align 1"))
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
        simple = [self.store] * 3 + [self.derive, self.effect] * 2 + [self.write_back, self.pieces]
        nested = [self.region, self.branch, self.temporary, self.temporary]
        for _ in range(length):
            if depth < 2 and self.random.random() < 0.2:
                self.random.choice(nested)(depth + 1)
            else:
                self.random.choice(simple + [self.load] * self.loads)()

    def load(self):
        type_ = self.random.choice(list(TYPES))
        mark = self.random.choice(["", ", !noundef !{}"])
        value = self.new(f"load {type_}, ptr {self.pointer()}, align 1{mark}")
        value = self.new(f"bitcast {type_} {value} to i{TYPES[type_]}")
        self.observe(value if type_ == "i64" else self.new(f"zext i{TYPES[type_]} {value} to i64"))

    def observe(self, value):
        self.values.append(value)
        mixed = self.new(f"mul i64 {self.new('load i64, ptr %sum')}, 31")
        self.lines.append(f"store i64 {self.new(f'xor i64 {mixed}, {self.values[-1]}')}, ptr %sum")

    def store(self):
        bits = self.random.choice([8, 16, 32, 64])
        value = self.new(f"xor i64 {self.value()}, {self.random.getrandbits(63)}")
        value = value if bits == 64 else self.new(f"trunc i64 {value} to i{bits}")
        value = self.random.choice([value, value, self.random.getrandbits(bits - 1)])
        self.lines.append(f"store i{bits} {value}, ptr {self.pointer()}, align 1")

    def pieces(self):
        """Bytes that are often adjacent, put together in either order."""
        pointer, total = self.pointer(), 0
        places = range(self.random.choice([2, 2, 3, 4]))
        for offset, place in enumerate(self.random.choice([places, places[::-1]])):
            at = self.new(
                f"getelementptr i8, ptr {pointer}, i64 {offset + (self.random.random() < 0.1)}"
            )
            wide = self.new(f"zext i8 {self.new(f'load i8, ptr {at}')} to i64")
            piece = self.new(f"shl i64 {wide}, {8 * place}") if place else wide
            total = self.new(f"or i64 {total}, {piece}") if total else piece
            if self.random.random() < 0.1:
                self.store()
        self.observe(total)

    def write_back(self):
        pointer = self.pointer()
        value = self.new(f"load i16, ptr {pointer}, align 1")
        self.random.choice([self.store, self.effect, self.derive])()
        for target in self.random.sample([pointer, pointer, self.pointer()], 2):
            self.lines.append(f"store i16 {value}, ptr {target}, align 1")

    def copy(self, to, source, size=16):
        self.lines.append(
            f"call void @llvm.memmove.p0.p0.i64(ptr {to}, ptr {source}, i64 {size}, i1 0)"
        )

    def temporary(self, depth):
        """It is filled, may be used like any other object, and is then copied or read."""
        name, outer = f"%t{next(self.numbers)}", self.pointers[:]
        self.lines.insert(1, f"{name} = alloca [16 x i8], align 1")
        marker = self.random.choice(["", "; "]) + f"call void @llvm.lifetime.{{}}.p0(ptr {name})"
        self.lines.append(marker.format("start"))
        match self.random.randrange(4):
            case 0:
                self.lines.append(f"call void @make(ptr {name}, i64 {self.value()})")
            case 1:
                self.lines.append(f"call void @llvm.memset.p0.i64(ptr {name}, i8 9, i64 16, i1 0)")
            case _:
                self.copy(name, self.random.choice([self.pointer(), outer[-1][0], "@table"]))
        self.pointers += [(name, 48)] * self.random.randrange(4)
        self.statements(self.random.randrange(4), depth)
        if self.random.randrange(4):
            to = self.random.choice([self.pointer(), outer[-1][0]])
            self.copy(to, name, self.random.choice([16, 16, 8]))
        self.statements(self.random.randrange(2), depth)
        if self.random.randrange(2):
            self.observe(self.new(f"call i64 @look(ptr {name})"))
        if self.escapes_since(name):
            self.lines.append("store ptr @g, ptr @slot")
        self.lines.append(marker.format("end"))
        self.pointers = outer

    def escapes_since(self, name):
        start = next(i for i, line in enumerate(self.lines) if f"start.p0(ptr {name})" in line)
        return any(line.endswith(", ptr @slot") for line in self.lines[start:])

    def branch(self, depth):
        """Two arms, of which the first may return."""
        n, (pointers, values) = next(self.numbers), (self.pointers, self.values)
        self.lines.append(f"br i1 {self.condition()}, label %yes{n}, label %no{n}")
        shared = self.pointer()
        for arm in "yes", "no":
            self.label, self.pointers, self.values = f"{arm}{n}", pointers[:], values[:]
            self.lines.append(f"{self.label}:")
            self.lines.append(f"store i64 {self.value()}, ptr {shared}, align 1")
            self.statements(self.random.randrange(3), depth)
            if arm == "yes" and not self.random.randrange(8):
                self.lines.append(f"ret i64 {self.new('load i64, ptr %sum')}")
            else:
                self.lines.append(f"br label %join{n}")
        self.lines.append(f"join{n}:")
        self.label, self.pointers, self.values = f"join{n}", pointers, values
        self.observe(self.new(f"load i64, ptr {shared}, align 1"))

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
