"""Invariants by induction, related counters, and operations through a loop's phis."""

import ctypes
import os
import random
from itertools import count, product

import pytest

from eqcombine.extract.editor import Editor
from eqcombine.frontend.writer import write_function
from eqcombine.options import Options
from eqcombine.outcome import Task
from eqcombine.passes.loops import optimize_loops
from tests.eqcombine.passes.snippets import optimized
from tests.ir import compiled, module_of


def loop(body, test="ult i32 %i, %n", start="0", step="add i32 %i, 1", phis="", after=""):
    """The optimized text of a `while` loop on the counter `%i`."""
    return optimized(
        "i32 noundef %n, i32 noundef %m",
        f"""entry:; br label %head
        head:; %i = phi i32 [ {start}, %entry ], [ %next, %body ]; {phis}
        %more = icmp {test}; br i1 %more, label %body, label %done
        body:; {body}; %next = {step}; br label %head
        done:; {after}; ret i32 %i""",
    )


@pytest.mark.parametrize("passed", ["%sum", "%mixed"])
def test_a_reduction_is_optimized_though_nothing_else_reads_its_phi(passed):
    text = optimized(
        "i32 noundef %a, ptr %p",
        f"""entry:; br label %loop
        loop:; %x = phi i32 [ %a, %entry ], [ {passed}, %loop ]; %y = load volatile i32, ptr %p
        %any = or i32 %x, %y; %all = and i32 %x, %y; %sum = add i32 %any, %all
        %mixed = mul i32 %sum, 31; %stop = icmp eq i32 %y, 0; br i1 %stop, label %done, label %loop
        done:; ret i32 %sum""",
    )
    assert "%sum = add i32 %x, %y" in text


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"test": "ne i32 %i, %n"},
        {"test": "ne i32 %i, 0", "start": "%n", "step": "add i32 %i, -1"},
    ],
)
def test_a_counter_stays_within_its_bound(shape):
    assert "(i1 true)" in loop("", after="%c = icmp ule i32 %i, %n; use i1 %c", **shape)


@pytest.mark.parametrize(
    "shape",
    [{"step": "add i32 %i, 2"}, {"start": "1"}, {"test": "ult i32 %i, %m"}],
)
def test_a_counter_that_may_pass_its_bound_is_still_compared(shape):
    assert "(i1 %c)" in loop("", after="%c = icmp ule i32 %i, %n; use i1 %c", **shape)


def test_a_counter_that_cannot_be_negative_is_unsigned():
    body = "%wide = sext i32 %i to i64; use i64 %wide; %low = srem i32 %i, 8; use i32 %low"
    text = loop(body, test="ne i32 %i, %n", step="add nsw i32 %i, 3")
    assert "zext nneg" in text and "srem" not in text
    text = loop(body, test="ne i32 %i, %n", step="add i32 %i, 3")
    assert "sext" in text and "srem" in text


def test_a_second_counter_is_computed_from_the_first():
    text = loop(
        "use i32 %j; %j1 = add i32 %j, -1", phis="%j = phi i32 [ 9, %entry ], [ %j1, %body ]"
    )
    assert "sub i32 9, %i" in text and text.count("phi") == 1


@pytest.mark.parametrize(("start", "is_known"), [("4", True), ("9", False)])
def test_a_flag_is_set_once_the_first_trip_is_over(start, is_known):
    flag = "%warm = phi i32 [ %m, %entry ], [ 7, %body ]"
    text = loop("", "ne i32 %i, 9", start, "xor i32 %i, %n", flag, after="use i32 %warm")
    assert ("(i32 7)" in text) == is_known


def test_a_truncation_moves_through_the_phi():
    text = loop(
        "%low = trunc i32 %w to i8; use i8 %low; %b = trunc i32 %i to i8; %z = sext i8 %b to i32",
        phis="%w = phi i32 [ 300, %entry ], [ %z, %body ]",
    )
    assert "phi i8 [ 44, %entry ]" in text


def random_loop(seed):
    """Two counters and random compares, some of which leave the loop. Nothing is poison."""
    pick, names = random.Random(seed).choice, count()
    predicates = ["ult", "ult", "slt", "slt", "ule", "sle", "ugt", "sgt", "uge", "sge", "ne", "eq"]
    starts, steps = ["0", "0", "1", "-1", "%n", "%m"], [1, 1, 1, -1, -1, 2]
    lines, seen = [], ["0"]

    def new(text):
        lines.append(f"%v{next(names)} = {text}".strip())
        return lines[-1].split()[0]

    def compare():
        first = pick(["%i", "%i", "%j", "%next"])
        first = pick([first, first, new(f"add i8 {first}, {pick(steps)}")])
        second = pick(["%n", "%n", "%m", "%j", "0", "0", "100"])
        if extension := pick(["", "", "", "zext", "sext"]):
            wide = [new(f"{extension} i8 {each} to i32") for each in (first, second)]
            return new(f"icmp {pick(predicates)} i32 {wide[0]}, {wide[1]}")
        return new(
            f"icmp {pick(predicates)} i8 {', '.join(pick([[first, second], [second, first]]))}"
        )

    def observe():
        for value in f"zext i1 {compare()} to i32", f"sext i8 {new('srem i8 %i, 4')} to i32":
            seen.append(new(f"add i32 {new(f'mul i32 {seen[-1]}, 31')}, {new(value)}"))

    seen.append("%sum")
    for number in range(pick([1, 2, 3])):
        observe()
        before = seen[:]
        lines += [f"br i1 {compare()}, label %on{number}, label %out{number}", f"out{number}:"]
        observe()
        lines += [f"ret i32 {seen[-1]}", f"on{number}:"]
        seen = before
    observe()
    body = "\n".join(lines)
    return f"""define i32 @f{seed}(i8 %n, i8 %m) {{
        entry:
          br label %head
        head:
          %i = phi i8 [ {pick(starts)}, %entry ], [ %next, %latch ]
          %j = phi i8 [ {pick(starts)}, %entry ], [ %j1, %latch ]
          %sum = phi i32 [ 0, %entry ], [ {seen[-1]}, %latch ]
          %fuel = phi i32 [ 300, %entry ], [ %less, %latch ]
          %next = add i8 %i, {pick(steps)}
          {body}
          br label %latch
        latch:
          %j1 = {pick(["add i8 %j, 1", "add i8 %j, -1", "add i8 %j, 2", "add i8 3, 4"])}
          %less = add i32 %fuel, -1
          %alive = icmp ne i32 %less, 0
          br i1 %alive, label %head, label %spent
        spent:
          ret i32 %sum
        }}\n"""


def test_random_loops_compute_the_same():
    seeds = range(int(os.environ.get("RANDOM_PROGRAMS", "150")))
    module = module_of("".join(map(random_loop, seeds)))
    editors = [Editor(Task(text, module.context), Options()) for text in module.functions]
    for editor in editors:
        optimize_loops(editor, None)
    assert sum(each.report.changes for each in editors) > len(seeds) / 2

    def results(functions):
        signature = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_int8, ctypes.c_int8)
        inputs = list(product([0, 1, 2, 5, 100, 126, 127, -128, -127, -2, -1], repeat=2))
        with compiled(module.text(functions), signature) as function:
            runs = [function(f"f{seed}") for seed in seeds]
            return [[run(*each) for each in inputs] for run in runs]

    assert results([write_function(each.function) for each in editors]) == results(module.functions)
