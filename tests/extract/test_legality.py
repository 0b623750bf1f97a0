"""Each of the five questions, asked of a hand-made candidate for `%r`."""

import pytest

from eqcombine.extract.change import Change
from eqcombine.extract.editor import Editor
from eqcombine.frontend import ops
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.module import Module
from eqcombine.frontend.types import I1
from eqcombine.frontend.values import Term, splat
from eqcombine.options import Options
from eqcombine.outcome import Task


class Case:
    def __init__(self, arguments, body, type_="i8"):
        text = f"define {type_} @f({arguments}) {{ {body.replace(';', '')} ret {type_} %r }}"
        module = Module(normalize(text))
        self.editor = Editor(Task(module.functions[0], module.context), Options())

    def __getattr__(self, name):
        return self.editor.function.locals[f"%{name}"]

    def check(self, new, **more):
        return self.editor.legality.check_or_repair(Change(self.editor.site(self.r), new, **more))


def term(op, *args):
    return Term(op, args[0].type, args)


@pytest.mark.parametrize(("op", "is_legal"), [(ops.ADD, True), (ops.XOR, False)])
def test_value_a_conjecture_needs_a_proof(op, is_legal):
    body = "%a = and i8 %x, %y; %o = or i8 %x, %y; %r = add i8 %a, %o"
    case = Case("i8 noundef %x, i8 noundef %y", body)
    assert bool(case.check(term(op, case.x, case.y), conjecture=True)) == is_legal


def test_value_the_solver_finds_what_simulation_misses():
    body = (
        "%h = mul i32 %x, 77773; %c = icmp eq i32 %h, 918273645; %r = select i1 %c, i32 0, i32 %x"
    )
    case = Case("i32 noundef %x", body, "i32")
    assert case.check(case.x, conjecture=True) is None


def test_value_a_false_equality_is_recorded_as_our_bug():
    case = Case("i8 noundef %x", "%r = add i8 %x, 1")
    assert case.check(case.x) is None
    assert case.editor.solver.refuted


def test_poison_a_reused_instruction_drops_its_flag():
    case = Case("i8 %x, i8 %y", "%a = add nsw i8 %x, %y; %r = add i8 %y, %x")
    assert case.check(case.a).dropped == [(case.a, "nsw")]


def test_poison_a_flag_that_the_old_value_had_too_stays():
    case = Case("i8 %x, i8 %y", "%a = add nsw i8 %x, %y; %r = add nsw i8 %y, %x")
    assert case.check(case.a).dropped == []


@pytest.mark.parametrize(("promise", "op"), [("noundef", ops.AND), ("", ops.SELECT)])
def test_poison_logic_becomes_a_select_if_an_arm_may_be_poison(promise, op):
    body = "%a = select i1 %c, i1 %d, i1 false; %r = select i1 %c, i1 %a, i1 false"
    case = Case(f"i1 noundef %c, i1 {promise} %d", body, "i1")
    assert case.check(Term(ops.AND, I1, (case.c, case.d))).change.new.op == op


@pytest.mark.parametrize(("promise", "is_legal"), [("noundef", True), ("", False)])
def test_undef_is_not_read_twice(promise, is_legal):
    case = Case(f"i8 {promise} %x", "%r = shl i8 %x, 1")
    assert bool(case.check(term(ops.ADD, case.x, case.x))) == is_legal


@pytest.mark.parametrize(("ran", "is_legal"), [("%y", True), ("%safe", False)])
def test_traps_a_new_division_needs_an_old_one_by_the_same_divisor(ran, is_legal):
    body = f"""%zero = icmp eq i8 %y, 0; %safe = select i1 %zero, i8 1, i8 %y
        %q = udiv i8 %x, {ran}; %r = select i1 %zero, i8 -1, i8 %q"""
    case = Case("i8 noundef %x, i8 noundef %y", body)
    assert bool(case.check(term(ops.UDIV, case.x, case.y))) == is_legal


def test_traps_a_division_by_a_constant_is_safe():
    case = Case("i8 %x", "%a = udiv i8 %x, 3; %r = lshr i8 %a, 1")
    assert case.check(term(ops.UDIV, case.x, splat(case.x.type, 6)))


@pytest.mark.parametrize(
    ("old", "is_legal"), [("fsub half -0.0, %x", True), ("fneg half %x", False)]
)
def test_nan_bits_arithmetic_replaces_only_arithmetic(old, is_legal):
    case = Case("half noundef %x", f"%r = {old}", "half")
    minus_one = splat(case.x.type, 0xBC00)
    assert bool(case.check(term(ops.FMUL, case.x, minus_one))) == is_legal
