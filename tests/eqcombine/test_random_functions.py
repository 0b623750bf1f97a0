"""Optimize random functions and verify the result. `EQCOMBINE_SOAK=N` runs N modules, not 2."""

import os
from collections import Counter

import pytest

import eqcombine
from tests.eqcombine.builder import Builder

TYPES = ["i8", "i8", "i8", "i1", "<2 x i8>", "half"]
INTEGER = {
    "add": ["nsw", "nuw"], "sub": ["nsw", "nuw"], "mul": ["nsw", "nuw"], "shl": ["nsw", "nuw"],
    "lshr": ["exact"], "ashr": ["exact"], "udiv": ["exact"], "srem": [], "and": [],
    "or": ["disjoint"], "xor": [],
}  # fmt: skip
NUMBERS = ["0", "1", "-1", "2", "3", "7", "-128", "127"]
CONSTANTS = {
    "i8": NUMBERS,
    "i1": ["true", "false"],
    "<2 x i8>": [*(f"splat (i8 {n})" for n in NUMBERS), "<i8 1, i8 poison>", "<i8 0, i8 3>"],
    "half": ["0.0", "-0.0", "1.0", "-1.0", "2.0", "0xH7C00", "0xH7E00"],
}
DECLARATIONS = "".join(f"declare void @use{n}({type_})\n" for n, type_ in enumerate(TYPES))


class Writer(Builder):
    """Writes a function of straight code, diamonds and loops."""

    def __init__(self, seed):
        super().__init__(seed, [(type_, f"%a{n}") for n, type_ in enumerate(TYPES)])

    def function(self, name):
        pick = self.random.choice
        arguments = ", ".join(f"{t} {pick(['', 'noundef '])}{v}" for t, v in self.scope)
        for _ in range(3):
            pick([self.straight, self.straight, self.diamond, self.loop])()
        head = [f"define i8 @{name}({arguments}) {{", "entry:"]
        return "\n".join([*head, *self.lines, f"ret i8 {self.value('i8', 0)}", "}\n"])

    def value(self, type_, constants=0.3):
        if self.random.random() < constants:
            odd = self.random.random() < 0.1
            return self.random.choice(["undef", "poison"] if odd else CONSTANTS[type_])
        return self.random.choice([name for each, name in self.scope if each == type_][-3:])

    def flags(self, options):
        return "".join(f"{flag} " for flag in options if self.random.random() < 0.3)

    def instruction(self, type_):
        pick, a, b = self.random.choice, self.value(type_, 0.1), self.value(type_)
        form = self.random.randrange(10)
        if form < 2:
            return f"select i1 {self.value('i1', 0)}, {type_} {a}, {type_} {b}"
        if form == 2:
            return f"freeze {type_} {a}"
        if type_ == "half":
            op = pick(["fadd", "fsub", "fmul", "fneg"])
            return f"{op} {self.flags(['nnan', 'nsz'])}half {a}" + f", {b}" * (op != "fneg")
        if type_ == "i1" and form < 8:
            if form == 3:
                pair = f"half {self.value('half', 0)}, {self.value('half')}"
                return f"fcmp {pick(['olt', 'oeq', 'une', 'uno'])} {pair}"
            pair = f"i8 {self.value('i8', 0)}, {self.value('i8')}"
            return (
                f"icmp {self.flags(['samesign'])}{pick(['eq', 'ne', 'ult', 'sgt', 'sle'])} {pair}"
            )
        if type_ == "i8" and form == 3:
            return f"{pick(['zext', 'sext'])} i1 {self.value('i1', 0)} to i8"
        op = pick(["and", "or", "xor"] if type_ == "i1" else list(INTEGER))
        return f"{op} {self.flags(INTEGER[op])}{type_} {a}, {b}"

    def straight(self):
        for _ in range(self.random.randint(1, 4)):
            number = self.random.randrange(len(TYPES))
            name = self.emit(TYPES[number], self.instruction(TYPES[number]))
            if self.random.random() < 0.4:
                self.lines.append(f"call void @use{number}({TYPES[number]} {name})")

    def diamond(self):
        yes, no, join = self.fresh(), self.fresh(), self.fresh()
        self.lines.append(
            f"br i1 {self.emit('i1', self.instruction('i1'))}, label %{yes}, label %{no}"
        )
        type_, depth, inputs = self.random.choice(TYPES), len(self.scope), []
        for arm in yes, no:
            self.enter(arm)
            self.straight()
            inputs.append(f"[ {self.value(type_)}, %{arm} ]")
            self.lines.append(f"br label %{join}")
            del self.scope[depth:]
        self.enter(join)
        self.emit(type_, f"phi {type_} {', '.join(inputs)}")
        self.straight()

    def loop(self):
        before, body, after = self.block, self.fresh(), self.fresh()
        firsts = [self.value("i8", 0.7), self.value("i8", 0.7)]
        self.lines.append(f"br label %{body}")
        self.enter(body)
        start = len(self.lines)
        phis = [self.emit("i8", f"phi i8 [ {first}, %{before} ]") for first in firsts]
        self.straight()
        for line, phi in enumerate(phis, start):
            step = self.emit(
                "i8", f"add {self.flags(['nsw'])}i8 {phi}, {self.random.choice('112')}"
            )
            self.lines[line] += f", [ {self.random.choice([step, self.value('i8')])}, %{body} ]"
        again = self.emit("i1", self.instruction("i1"))
        self.lines.append(f"br i1 {again}, label %{body}, label %{after}")
        self.enter(after)


@pytest.mark.parametrize("seed", range(int(os.environ.get("EQCOMBINE_SOAK", 2))))
def test_no_optimized_function_is_refuted_and_most_are_proved(seed):
    source = DECLARATIONS + "".join(Writer(f"{seed} {n}").function(f"f{n}") for n in range(30))
    result = eqcombine.optimize(source, jobs=0)
    verdicts = eqcombine.verify(source, result.text).functions
    assert [each for each in verdicts if each.status == "refuted"] == []
    assert (result.totals.failed, result.totals.refuted) == (0, 0)
    assert result.totals.changed > 20
    assert Counter(each.status for each in verdicts)["proved"] > 20
