"""Random graphs of blocks do the same before and after, and their weights still count their runs.

`EQCOMBINE_SOAK=N` runs N modules for each set of options, not one."""

import ctypes
import itertools
import os
import re

import pytest

from eqcombine.frontend.attributes import branch_weights
from eqcombine.frontend.reader import read_function
from tests.eqcombine.builder import Builder
from tests.eqcombine.passes.snippets import checked
from tests.ir import compiled, module_of, weights

SUPPORT = """
@hash = global i64 0
@cells = global [2 x i8] zeroinitializer
define void @note(i8 %v) noinline {
  %old = load i64, ptr @hash
  %wide = zext i8 %v to i64
  %mixed = mul i64 %old, 1099511628211
  %sum = add i64 %mixed, %wide
  %new = add i64 %sum, 1
  store i64 %new, ptr @hash
  ret void
}
define i32 @personality(...) {
  ret i32 0
}
define i64 @drain() {
  %cells = load i16, ptr @cells, align 1
  %wide = zext i16 %cells to i64
  %hash = load i64, ptr @hash
  %both = xor i64 %hash, %wide
  store i16 0, ptr @cells, align 1
  store i64 0, ptr @hash
  ret i64 %both
}
"""
CELLS = ["@cells", "getelementptr (i8, ptr @cells, i64 1)"]
NUMBERS = [0, 1, 2, 3, 4, 8, -1]
INPUTS = list(itertools.product([0, 1, 2, 3, 4, 8, 77, 255], repeat=2))
SEEDS = range(int(os.environ.get("EQCOMBINE_SOAK", 1)))


class Graph(Builder):
    """Blocks that assign to three variables and branch anywhere. Each has a phi for every
    variable, and an edge that goes back uses up fuel."""

    def __init__(self, seed, name):
        super().__init__(seed, [])
        self.size = self.random.randint(3, 12)
        self.entering = {0: [("entry", ["%a", "%b", "0", "3"])]}
        self.phis = {}
        for number in range(self.size):
            self.write_block(number)
        for number, (place, names) in self.phis.items():
            for index, phi in enumerate(names):
                inputs = (f"[{values[index]}, %{end}]" for end, values in self.entering[number])
                self.lines[place + index] = f"{phi} = phi i8 {', '.join(inputs)}"
        head = f"define i8 @{name}(i8 %a, i8 %b) personality ptr @personality {{"
        self.text = "\n".join([head, "entry:", "br label %b0", *self.lines, "}\n"])

    def value(self, constants=0.4):
        is_constant = self.random.random() < constants
        return self.random.choice(NUMBERS if is_constant else self.values[:3])

    def condition(self):
        predicate = self.random.choice(["eq", "eq", "ne", "ult", "sgt"])
        test = self.emit("i1", f"icmp {predicate} i8 {self.value(0)}, {self.value(0.8)}")
        if self.random.random() < 0.08:
            subject = self.value(0)
            for number in self.random.sample(NUMBERS, 3):
                other = self.emit("i1", f"icmp eq i8 {subject}, {number}")
                test = self.emit("i1", f"or i1 {test}, {other}") if predicate == "ne" else other
                predicate = "ne"
        if self.random.random() < 0.15:
            op = self.random.choice(["and", "or", "xor"])
            return self.emit("i1", f"{op} i1 {test}, {self.condition()}")
        return test

    def statement(self):
        pick, kind = self.random.choice, self.random.randrange(9)
        if kind < 3:
            result = pick(NUMBERS)
        elif kind == 3:
            result = self.emit("i8", f"{pick(['add', 'xor'])} i8 {self.value(0)}, {self.value()}")
        elif kind == 4:
            arms = f"i8 {self.value(0.7)}, i8 {self.value(0.7)}"
            result = self.emit("i8", f"select i1 {self.condition()}, {arms}")
        elif kind == 5:
            result = self.emit("i8", f"load i8, ptr {pick(CELLS)}")
        else:
            store = f"store i8 {self.value()}, ptr {pick(CELLS)}"
            self.lines.append(store if kind == 6 else f"call void @note(i8 {self.value()})")
            return
        self.values[pick([0, 2, 2, 1])] = result

    def statements(self):
        for _ in range(self.random.choice([0, 0, 1, 1, 2, 3])):
            self.statement()

    def edge(self, target):
        self.entering.setdefault(target, []).append((self.block, list(self.values)))
        return f"label %b{target}"

    def write_block(self, number):
        if number not in self.entering:
            return
        self.enter(f"b{number}")
        self.values = [self.emit("i8", "") for _ in range(4)]
        self.phis[number] = len(self.lines) - 4, list(self.values)
        self.statements()
        kind, later = self.random.randrange(12), range(number + 1, self.size)[:4]

        def onward():
            return self.edge(self.random.choice(later))

        if not later or (kind == 0 and number > 2):
            self.lines.append(f"ret i8 {self.value(0.2)}")
        elif kind < 3:
            self.lines.append(f"br {onward()}")
        elif kind < 8:
            self.lines.append(f"br i1 {self.condition()}, {onward()}, {onward()}")
        elif kind < 10:
            self.switch(later)
        elif kind == 10:
            has_fuel = self.emit("i1", f"icmp sgt i8 {self.values[3]}, 0")
            self.values[3] = self.emit("i8", f"add i8 {self.values[3]}, -1")
            back = self.edge(self.random.choice(list(self.phis)))
            self.lines.append(f"br i1 {has_fuel}, {back}, {onward()}")
        else:
            pad = self.fresh()
            self.lines.append(
                f"invoke void @note(i8 {self.value()}) to {onward()} unwind label %{pad}"
            )
            self.enter(pad)
            self.emit("", "landingpad { ptr, i32 } cleanup")
            self.lines.append(f"br {onward()}")

    def switch(self, later):
        """Either the cases go anywhere, or each has an arm that does the same with a constant."""
        pick, subject = self.random.choice, self.value(0)
        if self.random.random() < 0.3:
            subject = self.emit("i8", f"{pick(['and', 'add'])} i8 {subject}, 3")
        cases = self.random.sample(NUMBERS, self.random.randint(1, 5))
        arms = {case: self.fresh() for case in cases if self.random.random() < 0.7}
        table = (
            f"i8 {c}, {f'label %{arms[c]}' if c in arms else self.edge(pick(later))}" for c in cases
        )
        self.lines.append(f"switch i8 {subject}, {self.edge(pick(later))} [{' '.join(table)}]")
        join, slope, start, calls = (
            pick(later),
            pick([1, 1, 2, -1, None]),
            pick(NUMBERS),
            pick("ny"),
        )
        for case, arm in arms.items():
            self.enter(arm)
            self.values[2] = case * slope + start if slope else pick(NUMBERS)
            self.lines += [f"call void @note(i8 {self.values[2]})"] * (calls == "y")
            self.lines.append(f"br {self.edge(join)}")


def module(seed, functions):
    names = [f"f{number}" for number in range(functions)]
    return SUPPORT + "".join(Graph(f"{seed} {name}", name).text for name in names), names


def behaviour(text, names):
    """Each result, with a hash of the calls and of what is left in memory."""
    with compiled(text, ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_uint8, ctypes.c_uint8)) as find:
        drain, functions = find("drain"), {name: find(name) for name in names}
        return {
            name: [(function(*pair) & 255, drain(0, 0)) for pair in INPUTS]
            for name, function in functions.items()
        }


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "options", [{"effort": "fast"}, {}, {"goal": "size"}, {"engine": "worklist"}], ids=str
)
def test_random_graphs_do_the_same(options, seed):
    text, names = module(f"{seed} {options}", 40)
    result = checked(text, **options)
    assert result.text.count("  br ") < 0.7 * text.count("\nbr ")
    assert behaviour(result.text, names) == behaviour(text, names)


DECISION = re.compile(
    r"^  (br i1 ([^,]+),.*|switch (i\d+) ([^,]+),.*\n((?:    .*\n)*)  \].*)$", re.M
)


def counted(text, names):
    """For each branch and switch in the order of the text, how often each edge is taken."""
    counts = []

    def probe(match):
        number, cases = len(counts), re.findall(r"i\d+ (\S+),", match[5] or "")
        counts.append([0] * (len(cases) + 1 if match[3] else 2))
        lines, edge = [], "0" if match[3] else f"%edge{number}"
        for place, case in enumerate(cases, 1):
            lines.append(f"%is{number}.{place} = icmp eq {match[3]} {match[4]}, {case}")
            lines.append(
                f"%at{number}.{place} = select i1 %is{number}.{place}, i32 {place}, i32 {edge}"
            )
            edge = f"%at{number}.{place}"
        lines += [f"{edge} = select i1 {match[2]}, i32 0, i32 1"] * (not match[3])
        return "\n".join([*lines, f"call void PROBE(i32 {number}, i32 {edge})", match[0]])

    @ctypes.CFUNCTYPE(None, ctypes.c_int32, ctypes.c_int32)
    def count(number, edge):
        counts[number][edge] += 1

    address = f"inttoptr (i64 {ctypes.cast(count, ctypes.c_void_p).value} to ptr)"
    behaviour(DECISION.sub(probe, text).replace("PROBE", address), names)
    return counts


def stated(text):
    whole = module_of(text)
    functions = [read_function(each, whole.context) for each in whole.functions]
    ends = [block.terminator for function in functions for block in function.blocks]
    return [branch_weights(e, whole.context) for e in ends if e.op in ("br", "switch") and e.args]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_weights_of_random_graphs_still_count_their_runs(seed):
    text, names = module(f"{seed} weights", 60)
    whole = module_of(text)
    text = whole.text(whole.functions)
    counts = iter(counted(text, names))
    output = checked(DECISION.sub(lambda match: match[0] + weights(*next(counts)), text)).text
    ran = [
        pair for pair in zip(stated(output), counted(output, names), strict=True) if any(pair[1])
    ]
    kept = [(claimed.counts, seen) for claimed, seen in ran if claimed]
    assert len(kept) > 0.95 * len(ran) > 50
    for claimed, seen in kept:
        assert [n / sum(claimed) for n in claimed] == pytest.approx(
            [n / sum(seen) for n in seen], abs=1e-6
        )
