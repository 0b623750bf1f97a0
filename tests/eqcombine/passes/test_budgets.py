"""What budgets leave to a large function or one that explodes, and which flags sums keep."""

import re

import pytest

from eqcombine import policy
from eqcombine.egraph.saturation.engine import Engine
from eqcombine.extract.legality.check import Legality
from eqcombine.options import Options, RuleFile
from eqcombine.outcome import Task
from eqcombine.pipeline import optimize_functions
from tests.eqcombine.passes.snippets import checked
from tests.ir import module_of


def large(header, body):
    """The body, after enough other work that the function is not searched thoroughly."""
    work = "".join(f"%w{n} = udiv i32 %n, {n + 3}\ncall void @use(i32 %w{n})\n" for n in range(90))
    return f"declare void @use(i32)\ndefine {header} {{\n{work}{body}}}"


@pytest.mark.parametrize(
    ("fact", "value", "expected"),
    [
        ("icmp ult i32 %x, 10", "icmp ult i32 %x, 20", "ret i1 true"),
        ("icmp slt i32 %x, %y", "icmp eq i32 %x, %y", "ret i1 false"),
        ("icmp eq i32 %x, %y", "sub i32 %x, %y", "ret i32 0"),
        ("icmp sgt i32 %x, -1", "sdiv i32 %x, 4", "lshr i32 %x, 2"),
    ],
)
def test_a_large_function_still_uses_facts_that_decide_something(fact, value, expected):
    type_ = "i1" if value.startswith("icmp") else "i32"
    body = f"""
      %fact = {fact}
      br i1 %fact, label %then, label %else
    then:
      %value = {value}
      ret {type_} %value
    else:
      unreachable
    """
    header = f"{type_} @f(i32 %n, i32 noundef %x, i32 noundef %y)"
    assert expected in checked(large(header, body)).text


@pytest.mark.parametrize(("inner", "expected"), [("nsw", "sub nsw i32"), ("", "sub i32")])
def test_a_shortened_sum_keeps_a_flag_only_if_every_step_had_it(inner, expected):
    source = f"""define i32 @f(i32 noundef %x, i32 noundef %y, i32 noundef %z) {{
      %a = add {inner} i32 %x, %y
      %b = sub nsw i32 %a, %z
      %c = sub nsw i32 %b, %x
      ret i32 %c
    }}"""
    assert f"{expected} %y, %z" in checked(source).text


def long_conjunction(length):
    """Under a rule of associativity, its e-graph gets a class for each subset of the terms."""
    arguments = ", ".join(f"i32 %x{n}" for n in range(1, length + 1))
    steps = "".join(f"%a{n} = and i32 %a{n - 1}, %x{n}\n" for n in range(1, length + 1))
    return f"define i32 @explodes(i32 %a0, {arguments}) {{\n{steps}ret i32 %a{length}\n}}\n"


def test_a_function_that_explodes_gets_no_more_room_among_many(monkeypatch, tmp_path):
    declare_ready = Engine.declare_ready

    def watched(engine):
        added = declare_ready(engine)
        assert sum(engine.sizes.values()) < 300_000
        return added

    monkeypatch.setattr(Engine, "declare_ready", watched)
    body = "%x = xor i32 %a, %b\n%y = mul i32 %x, 3\n%z = lshr i32 %y, %b\nret i32 %z"
    others = "".join(f"define i32 @f{n}(i32 %a, i32 %b) {{\n{body}\n}}\n" for n in range(1000))
    rules = tmp_path / "associative.rules"
    rules.write_text("regroup: (x & y) & z => x & (y & z)  if eager")
    first, *_ = checked(long_conjunction(9) + others, effort="max", rules=rules).functions
    assert (first.status, first.reason) == ("budget", "nodes")


def test_a_large_function_is_not_changed_for_a_tie():
    header = "i32 @f(i32 %n, i32 noundef %a, i32 noundef %b, i32 noundef %c)"
    body = """
      %sum = add i32 %a, %b
      %all = sub i32 %sum, %c
      call void @use(i32 %all)
      %shallower = sub i32 %all, %a
      ret i32 %shallower
    """
    assert "sub i32 %b, %c" in checked(f"declare void @use(i32)\ndefine {header} {{{body}}}").text
    assert "sub i32 %all, %a" in checked(large(header, body)).text


def test_a_signed_division_of_what_cannot_be_negative_becomes_unsigned():
    body = """
      %is_large = icmp ugt i32 %x, 1000000
      br i1 %is_large, label %large, label %small
    small:
      %quotient = sdiv i32 %x, 255
      ret i32 %quotient
    large:
      ret i32 -1
    """
    assert "udiv i32 %x, 255" in checked(large("i32 @f(i32 %n, i32 noundef %x)", body)).text


def test_the_slices_of_wide_vectors_stay_small(monkeypatch):
    sizes, check = [], Legality.slice_of

    def recording(legality, change, opened):
        sizes.append(sum(len(value.type.cells) for value in opened))
        return check(legality, change, opened)

    monkeypatch.setattr(Legality, "slice_of", recording)
    chain = "".join(f"%v{n + 1} = mul <32 x i8> %v{n}, %y\n" for n in range(40))
    checked(f"""define <32 x i1> @f(<32 x i8> %v0, <32 x i8> %y, <32 x i8> %z) {{
      {chain}
      %a = icmp ne <32 x i8> %z, zeroinitializer
      %b = icmp ne <32 x i8> %v40, zeroinitializer
      %r = select <32 x i1> %a, <32 x i1> splat (i1 true), <32 x i1> %b
      ret <32 x i1> %r
    }}""")
    assert 0 < max(sizes) <= policy.QUERY_CELLS


SUMS = """
    entry:
      %either = or i32 %a, %b
      %both = and i32 %a, %b
      %once = add i32 %either, %both
      br label %loop
    loop:
      %x = phi i32 [ %once, %entry ], [ %often, %loop ]
      %y = call i32 @next()
      %any = or i32 %x, %y
      %all = and i32 %x, %y
      %often = add i32 %any, %all
      %done = icmp eq i32 %y, 0
      br i1 %done, label %exit, label %loop
    exit:
      ret i32 %often
"""


@pytest.mark.parametrize(
    ("options", "schedule", "left"),
    [
        (Options(), "one round", []),
        (Options(in_build=True), "hot code", ["%either"]),
        (Options("size", in_build=True), "hot code", ["%either", "%any"]),
        (Options(in_build=True, trials=2), "one round", []),
        (Options(in_build=True, rules=(RuleFile("empty.rules", ""),)), "one round", []),
    ],
)
def test_a_build_saturates_only_the_loops_of_a_large_function(options, schedule, left):
    header = "i32 @f(i32 %n, i32 noundef %a, i32 noundef %b)"
    source = large(header, f"br label %entry\n{SUMS}") + "declare noundef i32 @next()"
    module = module_of(source)
    [outcome] = optimize_functions([Task(*module.functions, module.context)], options)
    assert outcome.report.schedule == schedule
    assert re.findall(r"(%\w+) = or ", outcome.text) == left
