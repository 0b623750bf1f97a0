"""Generated IR: shapes on which an e-graph blows up, and ordinary code of any size."""

import random
from collections.abc import Iterable, Iterator

_OPERATIONS = ("add", "add nsw", "sub", "mul", "and", "or", "xor")
_SEGMENT = 20
"""The instructions that `ordinary` adds at a time."""


def _function(parameters: str, lines: Iterable[str], name: str = "f") -> str:
    body = "\n".join(line if line.endswith(":") else f"  {line}" for line in lines)
    return f"define i32 @{name}({parameters}) {{\nentry:\n{body}\n}}\n"


def chained_selects(count: int) -> str:
    """Each arithmetic operation could move into the arms of every select before it."""
    lines = []
    for n in range(count):
        lines += [
            f"%c{n} = icmp ult i32 %x, {n * 7 + 1}",
            f"%s{n} = select i1 %c{n}, i32 {n + 1}, i32 %v{n}",
            f"%v{n + 1} = {_OPERATIONS[n % 4]} i32 %s{n}, {2 * n + 3}",
        ]
    return _function("i32 %x, i32 %v0", [*lines, f"ret i32 %v{count}"])


def wide_phi(count: int) -> str:
    """Operations that could move onto each of many edges."""
    cases = " ".join(f"i32 {n}, label %b{n}" for n in range(1, count))
    lines = [f"switch i32 %x, label %b0 [ {cases} ]"]
    for n in range(count):
        lines += [f"b{n}:", "br label %join"]
    incoming = ", ".join(f"[ {n * n if n else '%y'}, %b{n} ]" for n in range(count))
    lines += ["join:", f"%p = phi i32 {incoming}", "%m = mul i32 %p, 3", "%r = sub i32 7, %m"]
    return _function("i32 %x, i32 %y", [*lines, "ret i32 %r"])


def nested_diamonds(count: int) -> str:
    """Each diamond lies in one arm of the last, under one more fact about the same value."""
    lines = []
    for n in range(count):
        lines += [
            f"%c{n} = icmp ugt i32 %x, {n * 3}",
            f"br i1 %c{n}, label %then{n}, label %else{n}",
            f"else{n}:",
            f"%e{n} = xor i32 %y, {n + 1}",
            f"br label %join{n}",
            f"then{n}:",
        ]
    value, block = "%y", f"%then{count - 1}"
    for n in reversed(range(count)):
        lines += [
            f"br label %join{n}",
            f"join{n}:",
            f"%p{n} = phi i32 [ {value}, {block} ], [ %e{n}, %else{n} ]",
            f"%v{n} = {_OPERATIONS[n % 4]} i32 %p{n}, {2 * n + 3}",
        ]
        value, block = f"%v{n}", f"%join{n}"
    return _function("i32 %x, i32 %y", [*lines, f"ret i32 {value}"])


def long_sum(count: int) -> str:
    """Distinct terms, which have more orders and groupings than could ever be listed."""
    lines = [f"%s{n} = add i32 %s{n - 1}, %x{n}" for n in range(1, count)]
    parameters = ", ".join(["i32 %s0", *(f"i32 %x{n}" for n in range(1, count))])
    return _function(parameters, [*lines, f"ret i32 %s{count - 1}"])


def wide_switch(count: int) -> str:
    """Each case learns the value of the subject, and gives one input of a phi."""
    cases = " ".join(f"i32 {n * 3}, label %b{n}" for n in range(count))
    lines = [f"switch i32 %x, label %join [ {cases} ]"]
    for n in range(count):
        lines += [f"b{n}:", f"%v{n} = add i32 %x, {n}", "br label %join"]
    incoming = "".join(f", [ %v{n}, %b{n} ]" for n in range(count))
    lines += ["join:", f"%p = phi i32 [ 0, %entry ]{incoming}", "%r = and i32 %p, 1023"]
    return _function("i32 %x", [*lines, "ret i32 %r"])


def irreducible(count: int) -> str:
    """A row of blocks that is entered at both ends, where each branches to both neighbours."""
    lines = [f"br i1 %c, label %b0, label %b{count - 1}"]
    for n in range(count):
        inputs = [f"[ %v{m}, %b{m} ]" for m in (n - 1, n + 1) if 0 <= m < count]
        inputs += ["[ %x, %entry ]"] * (n in (0, count - 1))
        up, down = (f"b{m}" if 0 <= m < count else "out" for m in (n + 1, n - 1))
        lines += [
            f"b{n}:",
            f"%p{n} = phi i32 {', '.join(inputs)}",
            f"%v{n} = add i32 %p{n}, {n}",
            f"%c{n} = icmp ult i32 %v{n}, 1000",
            f"br i1 %c{n}, label %{up}, label %{down}",
        ]
    return _function("i32 %x, i1 %c", [*lines, "out:", "ret i32 %x"])


def nested_loops(count: int) -> str:
    """Each loop holds all the later ones."""
    lines = ["br label %h0"]
    for n in range(count):
        lines += [
            f"h{n}:",
            f"br label %{f'h{n + 1}' if n + 1 < count else f'l{n}'}",
            f"l{n}:",
            f"%again{n} = call i1 %test()",
            f"br i1 %again{n}, label %h{n}, label %{f'l{n - 1}' if n else 'out'}",
        ]
    return _function("ptr %test", [*lines, "out:", "ret i32 0"])


def chained_diamonds(count: int) -> str:
    """Each diamond tests and changes the result of the last."""
    lines = []
    for n in range(count):
        lines += [
            f"%c{n} = icmp ult i32 %v{n}, {n + 9}",
            f"br i1 %c{n}, label %then{n}, label %else{n}",
            f"then{n}:",
            f"%t{n} = xor i32 %v{n}, %x",
            f"br label %join{n}",
            f"else{n}:",
            f"br label %join{n}",
            f"join{n}:",
            f"%v{n + 1} = phi i32 [ %t{n}, %then{n} ], [ %v{n}, %else{n} ]",
        ]
    return _function("i32 %x, i32 %v0", [*lines, f"ret i32 %v{count}"])


def early_exits(count: int) -> str:
    """Each test adds a fact about one value, and all leave for one block."""
    lines = []
    for n in range(count):
        lines += [f"%c{n} = icmp eq i32 %x, {n}", f"br i1 %c{n}, label %out, label %b{n}", f"b{n}:"]
    return _function("i32 %x", [*lines, "ret i32 %x", "out:", "ret i32 0"])


def many_phis(count: int) -> str:
    """One loop, with a phi for each of many variables."""
    lines = ["br label %loop", "loop:"]
    lines += [f"%p{n} = phi i32 [ {n}, %entry ], [ %v{n}, %loop ]" for n in range(count)]
    lines += [f"%v{n} = add i32 %p{n}, %p{(n + 1) % count}" for n in range(count)]
    lines += ["%c = icmp eq i32 %v0, %x", "br i1 %c, label %out, label %loop"]
    return _function("i32 %x", [*lines, "out:", "ret i32 %v1"])


def many_accesses(count: int) -> str:
    """Loads whose stores lie far behind, past many others."""
    lines = []
    for n in range(count):
        lines += [f"%at{n} = getelementptr i32, ptr %p, i64 {n}", f"store i32 %v0, ptr %at{n}"]
    return _function("ptr %p, i32 %v0", [*lines, *_sum_of_loads(count)])


def many_allocas(count: int) -> str:
    """Half of them escape."""
    lines = [f"%at{n} = alloca i32" for n in range(count)]
    for n in range(count):
        lines += [f"store i32 {n}, ptr %at{n}", *[f"call void %use(ptr %at{n})"] * (n % 2)]
    return _function("ptr %use, i32 %v0", [*lines, *_sum_of_loads(count)])


def _sum_of_loads(count: int) -> Iterator[str]:
    for n in range(count):
        yield f"%l{n} = load i32, ptr %at{n}"
        yield f"%v{n + 1} = add i32 %v{n}, %l{n}"
    yield f"ret i32 %v{count}"


def ordinary(size: int, seed: int) -> str:
    """About `size` instructions of arithmetic, memory and branches. No two seeds are alike."""
    chance = random.Random(seed)
    segments = range(max(size // _SEGMENT, 1))
    lines = [line for n in segments for line in _segment(n, chance)]
    return _function("ptr %p, i32 %x, i32 %v0", [*lines, f"ret i32 %v{len(segments)}"], f"f{seed}")


def _segment(n: int, chance: random.Random) -> Iterator[str]:
    values = ["%x", f"%v{chance.randint(max(n - 4, 0), n)}", f"%v{n}", f"%l{n}"]

    def compute(name: str, first: str) -> str:
        other = chance.choice([*values, chance.randrange(8), chance.randrange(256)])
        return f"{name} = {chance.choice(_OPERATIONS)} i32 {first}, {other}"

    yield f"%at{n} = getelementptr inbounds i32, ptr %p, i64 {chance.randrange(32)}"
    yield f"%l{n} = load i32, ptr %at{n}"
    for step in range(8):
        yield compute(f"%t{n}.{step}", values[-1])
        values.append(f"%t{n}.{step}")
    yield f"%c{n} = icmp {chance.choice(['eq', 'ult', 'slt'])} i32 {values[-1]}, %v{n}"
    yield f"%s{n} = select i1 %c{n}, i32 {chance.choice(values)}, i32 {chance.randrange(16)}"
    yield f"%d{n} = icmp ult i32 {chance.choice(values)}, {chance.randrange(1, 999)}"
    yield f"br i1 %d{n}, label %then{n}, label %else{n}"
    yield f"then{n}:"
    yield compute(f"%a{n}", f"%s{n}")
    yield f"store i32 %a{n}, ptr %at{n}"
    yield f"br label %join{n}"
    yield f"else{n}:"
    yield compute(f"%b{n}", f"%s{n}")
    yield f"br label %join{n}"
    yield f"join{n}:"
    yield f"%v{n + 1} = phi i32 [ %a{n}, %then{n} ], [ %b{n}, %else{n} ]"
