"""What a large function still gets at the default effort, and which flags sums keep."""

import pytest

from tests.eqcombine.optimizer.snippets import checked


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
