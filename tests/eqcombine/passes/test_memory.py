"""Copies, stores and loads that go, and their look-alikes that must stay."""

import re

import pytest

from tests.eqcombine.passes.snippets import checked

PRELUDE = """
@table = constant [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 8
@near = external global i16
@far = external global i16
declare void @unknown()
declare void @throws() memory(none)
declare void @make(ptr captures(none))
declare void @keep(ptr)
declare void @look(ptr readonly captures(none)) memory(argmem: read)
declare void @by_value(ptr byval(i32)) memory(none) nounwind willreturn
declare void @use(...) memory(none) nounwind willreturn
!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}
"""
RESULT = "ptr noalias writable sret([16 x i8]) align 8"
TEMPORARY = "%t = alloca [16 x i8], align 8"
SCOPE = "call void @llvm.experimental.noalias.scope.decl(metadata !2)"


def body_of(body, parameters="ptr %p, ptr %q, i32 %x, i1 noundef %c", attributes="", before=""):
    """Lines are parted by semicolons, and `copy TO FROM` copies 16 bytes."""
    copy = r"call void @llvm.memcpy.p0.p0.i64(ptr align 8 \1, ptr align 8 \2, i64 16, i1 false)"
    body = re.sub(r"copy ([%@]\w+) ([%@]\w+)", copy, body).replace(";", "\n")
    function = f"define void @f({parameters}) {attributes} {{\nentry:\n{body}\nret void\n}}"
    text = checked(before + PRELUDE + function).text
    return text.partition("entry:")[2].partition("\n}")[0]


@pytest.mark.parametrize(
    ("between", "stores"),
    [
        ("", 1),
        ("br i1 %c, label %a, label %b; a:; call void (...) @use(); br label %b; b:", 1),
        ("call void @look(ptr %q)", 2),
        ("call void @throws()", 2),
        ("call void @by_value(ptr byval(i32) %p)", 2),
        ("fence release", 2),
        ("br i1 %c, label %a, label %b; a:; ret void; b:", 2),
    ],
)
def test_a_store_is_dead_if_nothing_sees_it_before_the_next(between, stores):
    assert body_of(f"store i32 1, ptr %p; {between}; store i32 %x, ptr %p").count("store") == stores


def test_a_store_is_dead_once_others_cover_it():
    first = "store i64 -1, ptr %p; store i32 %x, ptr %p; %r = getelementptr i8, ptr %p, i64 4"
    assert "store i64" not in body_of(f"{first}; store i32 %x, ptr %r")
    assert "store i64" in body_of(f"{first}; store i16 0, ptr %r")


@pytest.mark.parametrize(
    ("earlier", "is_kept"),
    [
        ("store <2 x i32> <i32 5, i32 0>, ptr %p", False),
        ("store <2 x i32> <i32 5, i32 undef>, ptr %p", True),
        ("store { i8, i32 } { i8 5, i32 0 }, ptr %p", True),
        ("copy %p @padded; %v = load i64, ptr %p; call void (...) @use(i64 %v)", True),
    ],
)
def test_zeros_are_stored_over_padding_and_undef(earlier, is_kept):
    padded = "@padded = constant { i8, i64 } { i8 5, i64 6 }\n"
    body = body_of(
        f"{earlier}; store i64 5, ptr %p", before=f'target datalayout = "i64:64"\n{padded}'
    )
    assert ("store i64 5" in body) == is_kept


def test_a_bit_field_is_cleared_though_its_old_bits_were_read_as_zeros():
    body = """%t = alloca i32; store i8 5, ptr %t; %old = load i32, ptr %t
        %new = and i32 %old, 255; store i32 %new, ptr %t; call void @keep(ptr %t)"""
    assert "store i32 5" in body_of(body)


def test_a_temporary_that_outlives_a_trip_gets_no_home_that_does_not():
    body = f"""{TEMPORARY}; %home = alloca [32 x i8], align 8; br label %loop; loop:
        call void @llvm.lifetime.start.p0(ptr %home)
        call void @make(ptr %t) memory(argmem: readwrite)
        copy %home %t; call void @look(ptr %home)
        call void @llvm.lifetime.end.p0(ptr %home); br i1 %c, label %loop, label %exit; exit:"""
    assert "memcpy" in body_of(body)


def test_volatile_and_sanitized_stores_stay():
    assert body_of("store volatile i32 1, ptr %p; store i32 2, ptr %p").count("store") == 2
    twice = "store i32 1, ptr %p; store i32 2, ptr %p"
    assert body_of(twice, attributes="sanitize_thread").count("store") == 2


def test_the_last_store_to_an_alloca_is_dead_unless_a_call_may_read_it():
    start = f"{TEMPORARY}; call void @keep(ptr %t); store i32 %x, ptr %t"
    assert "store" not in body_of(start)
    assert "store" in body_of(f"{start}; call void @unknown()")


@pytest.mark.parametrize(("align", "stores"), [(4, 1), (2, 2)])
def test_a_value_is_not_written_back_past_an_aligned_store_of_itself(align, stores):
    body = f"%v = load i32, ptr %p; store i32 %v, ptr %q, align {align}; store i32 %v, ptr %p"
    assert body_of(body).count("store") == stores


@pytest.mark.parametrize(
    ("result", "is_in_place"),
    [
        (f"{RESULT} dead_on_unwind", True),
        (RESULT, False),
        (f"{RESULT} dead_on_unwind writeonly", False),
        (f"{RESULT} dead_on_unwind".replace("noalias", ""), False),
        (f"{RESULT} dead_on_unwind".replace("align 8", "align 4"), False),
    ],
)
def test_a_result_is_made_in_place(result, is_in_place):
    text = body_of(f"{TEMPORARY}; call void @make(ptr %t); copy %r %t", f"{result} %r")
    assert ("@make(ptr %r)" in text) == is_in_place == ("memcpy" not in text)


@pytest.mark.parametrize(
    ("between", "is_copied"),
    [("", False), ("store i32 %x, ptr %q", True), ("call void @unknown()", True)],
)
def test_a_copy_that_is_only_read_is_its_source(between, is_copied):
    text = body_of(f"{TEMPORARY}; copy %t %p; {between}; call void @look(ptr %t)")
    assert ("memcpy" in text) == is_copied


def test_a_copy_of_undef_stays_since_its_target_may_hold_poison():
    assert "memcpy" in body_of(f"{TEMPORARY}; copy %p %t")


def test_a_copy_of_a_constant_is_the_constant():
    read = "%e = getelementptr i32, ptr %t, i32 %x; %v = load i32, ptr %e; store i32 %v, ptr %p"
    assert "alloca" not in body_of(f"{TEMPORARY}; copy %t @table; call void @unknown(); {read}")


def test_two_allocas_that_are_live_at_once_stay_apart():
    start = f"{TEMPORARY}; %u = alloca [16 x i8], align 8; call void @make(ptr %t); copy %u %t"
    assert body_of(f"{start}; call void @make(ptr %u)").count("alloca") == 1
    assert (
        body_of(f"{start}; call void @make(ptr %u); call void @look(ptr %t)").count("alloca") == 2
    )


def test_a_copy_through_a_temporary_allows_for_overlap():
    text = body_of(f"{TEMPORARY}; copy %t %p; copy %q %t")
    assert "memmove" in text and "alloca" not in text


@pytest.mark.parametrize(("layout", "value"), [("e", 0x30011), ("E", 0x110003)])
def test_a_load_of_several_constant_stores_is_a_constant(layout, value):
    stores = "store i16 17, ptr %p; %r = getelementptr i8, ptr %p, i64 2; store i16 3, ptr %r"
    body = f"{stores}; %v = load i32, ptr %p; call void (...) @use(i32 %v)"
    assert f"(i32 {value})" in body_of(body, before=f'target datalayout = "{layout}"')


@pytest.mark.parametrize(("after", "is_loaded"), [("", False), ("store i8 0, ptr %q", True)])
def test_a_load_with_a_value_on_each_edge_goes(after, is_loaded):
    arms = f"a:; store i32 %x, ptr %p; {after}; br label %j; b:; store i32 5, ptr %p; br label %j"
    load = "j:; %v = load i32, ptr %p; store volatile i32 %v, ptr @near"
    assert ("load" in body_of(f"br i1 %c, label %a, label %b; {arms}; {load}")) == is_loaded


def bytes_of(between="", mark=""):
    second = f"%r = getelementptr i8, ptr %p, i64 1; %b = load i8, ptr %r{mark}"
    return f"%a = load i8, ptr %p; {between}; {second}"


def test_a_number_that_is_put_together_from_bytes_is_one_load():
    def joined(high, low, between=""):
        pieces = f"%h = zext i8 {high} to i32; %l = zext i8 {low} to i32; %s = shl i32 %h, 8"
        return body_of(f"{bytes_of(between)}; {pieces}; %v = or i32 %s, %l; store i32 %v, ptr %q")

    assert "load i16" in joined("%b", "%a") and "bswap" not in joined("%b", "%a")
    assert "bswap" in joined("%a", "%b")
    assert "load i16" not in joined("%b", "%a", "store i8 0, ptr %q")


def test_tests_of_adjacent_bytes_are_one_test_unless_the_second_may_be_poison():
    tests = "%s = icmp eq i8 %a, 1; %t = icmp eq i8 %b, 2; %v = select i1 %s, i1 %t, i1 false"
    tests += "; store i1 %v, ptr %q"
    assert ", 513" in body_of(f"{bytes_of(mark=', !noundef !{}')}; {tests}")
    assert "load i16" not in body_of(f"{bytes_of()}; {tests}")


@pytest.mark.parametrize(("mark", "loads"), [("noundef", 1), ("", 2)])
def test_a_select_of_loads_is_one_load_if_its_condition_is_defined(mark, loads):
    body = "%a = load i16, ptr @near; %b = load i16, ptr @far; %v = select i1 %c, i16 %a, i16 %b"
    assert body_of(f"{body}; store i16 %v, ptr %p", f"ptr %p, i1 {mark} %c").count("load") == loads


def test_alias_scopes_part_two_accesses_unless_a_loop_renews_them():
    def loads(opening, closing=""):
        store = "store i32 0, ptr %q, !noalias !2"
        body = f"store i32 %x, ptr %p; {opening}; {store}; %v = load i32, ptr %p, !alias.scope !2"
        return body_of(f"{body}; store volatile i32 %v, ptr @near; {closing}").count("load")

    assert loads(SCOPE) == 0
    assert loads(f"br label %l; l:; {SCOPE}", "br i1 %c, label %l, label %e; e:") == 1


def test_a_scope_that_parts_nothing_is_not_declared():
    body = f"{SCOPE}; store i32 %x, ptr %p, !alias.scope !2"
    assert "scope.decl" not in body_of(body)
    assert "scope.decl" in body_of(f"{body}; store i32 0, ptr %q, !noalias !2")


RELOADING_LOOP = """
define i32 @f(ptr %p, i32 %m, i32 %n) {{
entry:
  %first = load i32, ptr %p
  br label %loop
loop:
  %i = phi i32 [ %first, %entry ], [ %next, %latch ]
  {every_trip}
  %flag = icmp sgt i32 %i, %m
  br i1 %flag, label %side, label %latch
side:
  {some_trips}
  %quotient = udiv i32 %i, %again
  br label %latch
latch:
  %next = phi i32 [ %quotient, %side ], [ %i, %loop ]
  %done = icmp ult i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 {result}
}}
"""


@pytest.mark.parametrize(
    ("place", "result", "goal", "loads"),
    [
        ("some_trips", "%next", "speed", 2),
        ("some_trips", "%first", "speed", 1),
        ("some_trips", "%next", "size", 1),
        ("every_trip", "%next", "speed", 1),
    ],
)
def test_a_value_is_not_held_round_a_loop_to_save_a_load_on_some_trips(place, result, goal, loads):
    lines = {"every_trip": "", "some_trips": "", place: "%again = load i32, ptr %p"}
    text = checked(RELOADING_LOOP.format(result=result, **lines), goal=goal).text
    assert text.count("load i32") == loads
