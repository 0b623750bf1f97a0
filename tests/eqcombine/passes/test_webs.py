"""Values that only travel: through casts, through webs of phis, and out of aggregates and back."""

import eqcombine
from tests.eqcombine.passes.snippets import checked

DECLARED = "declare void @use(...)\ndeclare i1 @again()\ndeclare i32 @number()\n"


def optimized(header, body):
    source = f"{DECLARED}define {header} {{{body}}}"
    text = checked(source).text
    (verdict,) = eqcombine.verify(source, text).functions
    assert verdict.status == "proved", verdict.reason
    return text


def test_a_vector_cast_and_cast_back_is_itself():
    body = """
      %wide = bitcast <8 x i16> %x to <2 x i64>
      call void (...) @use(<2 x i64> %wide)
      %back = bitcast <2 x i64> %wide to <8 x i16>
      ret <8 x i16> %back
    """
    assert "ret <8 x i16> %x" in optimized("<8 x i16> @f(<8 x i16> %x)", body)


def test_two_vector_casts_are_one():
    body = """
      %wide = bitcast <8 x i16> %x to <2 x i64>
      %other = bitcast <2 x i64> %wide to <4 x i32>
      ret <4 x i32> %other
    """
    assert "bitcast <8 x i16> %x to <4 x i32>" in optimized("<4 x i32> @f(<8 x i16> %x)", body)


def loop_that_keeps(value):
    return f"""
    entry:
      br label %loop
    loop:
      %kept = phi i32 [ undef, %entry ], [ %next, %loop ]
      %number = call i32 @number()
      call void (...) @use(i32 %kept)
      %again = call i1 @again()
      %next = select i1 %c, i32 {value}, i32 %kept
      br i1 %again, label %loop, label %exit
    exit:
      ret i32 %next
    """


def test_a_loop_that_passes_round_undef_and_one_constant_has_that_constant():
    assert "ret i32 7" in optimized("i32 @f(i1 %c)", loop_that_keeps(7))


def test_a_loop_that_passes_round_undef_and_an_earlier_trips_value_stays():
    assert "%kept = phi" in optimized("i32 @f(i1 %c)", loop_that_keeps("%number"))


def diamonds(count):
    """A pair that is taken apart, may be replaced at each join, and is put together again."""
    pair, lines = "{ ptr, i32 }", ["j0:"]

    def members(source, name):
        return [f"%{m}{name} = extractvalue {pair} {source}, {i}" for i, m in enumerate("pn")]

    lines += members("%first", 0)
    for n in range(1, count + 1):
        lines += [f"%c{n} = call i1 @again()", f"br i1 %c{n}, label %o{n}, label %j{n}", f"o{n}:"]
        lines += [f"%new{n} = load volatile {pair}, ptr %q", *members(f"%new{n}", f"o{n}")]
        lines += [f"br label %j{n}", f"j{n}:"]
        for m, type_ in ("p", "ptr"), ("n", "i32"):
            lines += [f"%{m}{n} = phi {type_} [ %{m}{n - 1}, %j{n - 1} ], [ %{m}o{n}, %o{n} ]"]
    lines += [f"%half = insertvalue {pair} poison, ptr %p{count}, 0"]
    lines += [f"%whole = insertvalue {pair} %half, i32 %n{count}, 1", f"ret {pair} %whole"]
    return f"{DECLARED}define {pair} @f({pair} %first, ptr %q) {{\n" + "\n".join(lines) + "\n}"


def test_members_that_pass_many_joins_and_are_put_back_are_the_aggregate():
    text = checked(diamonds(10)).text
    assert "extractvalue" not in text
    assert "insertvalue" not in text


def test_a_member_put_into_undef_is_not_an_aggregate_whose_other_member_may_be_poison():
    body = """
      %member = extractvalue { i32, i32 } %x, 0
      %part = insertvalue { i32, i32 } undef, i32 %member, 0
      ret { i32, i32 } %part
    """
    assert "insertvalue" in optimized("{ i32, i32 } @f({ i32, i32 } %x)", body)


def test_a_select_on_a_phi_of_many_edges_takes_its_arm_from_the_same_edge():
    body = """
    entry:
      switch i32 %s, label %a [ i32 1, label %b  i32 2, label %c  i32 3, label %d  i32 4, label %j ]
    a:
      %x = call i32 @number()
      br label %j
    b:
      %y = call i32 @number()
      br label %j
    c:
      %z = call i32 @number()
      br label %j
    d:
      br label %j
    j:
      %failed = phi i1 [ false, %a ], [ false, %b ], [ false, %c ], [ true, %d ], [ true, %entry ]
      %value = phi i32 [ %x, %a ], [ %y, %b ], [ %z, %c ], [ %k, %d ], [ %k, %entry ]
      %r = select i1 %failed, i32 1, i32 %value
      ret i32 %r
    """
    text = optimized("i32 @f(i32 %s, i32 noundef %k)", body)
    assert "select" not in text
    assert text.count(" = phi ") == 1
