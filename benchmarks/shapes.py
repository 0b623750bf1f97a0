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
