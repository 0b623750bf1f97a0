import pytest

from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory import Memory, prepare_reuse
from eqcombine.frontend.writer import write_function

BIG_ENDIAN = 'target datalayout = "E"'


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("store i32 %x, ptr %p; %r = load i32, ptr %p", "%x"),
        ("%a = load i32, ptr %p; %b = load i32, ptr %p; %r = load i32, ptr %p", "%a"),
        ("store i32 %x, ptr %p; %r = load float, ptr %p", "bitcast %x"),
        ("store i32 %x, ptr %p; %r = load <4 x i8>, ptr %p", "bitcast %x"),
        ("store i32 %x, ptr %p; %r = load i8, ptr %p", "trunc %x"),
        ("store i32 %x, ptr %p; %r = load i64, ptr %p", None),
        ("store i32 %x, ptr %p; %r = load i1, ptr %p", None),
        ("store i1 %c, ptr %p; %r = load i8, ptr %p", None),
        ("store ptr %q, ptr %p; %r = load i64, ptr %p", None),
        ("store i64 %i, ptr %p; %r = load ptr, ptr %p", None),
        ("store i64 0, ptr %p; %r = load ptr, ptr %p", "null"),
        ("store i32 258, ptr %p; %a = getelementptr i8, ptr %p, i64 1; %r = load i8, ptr %a", "1"),
        ("store i32 %x, ptr %p; %r = load volatile i32, ptr %p", None),
        ("store volatile i32 %x, ptr %p; %r = load i32, ptr %p", None),
        ("store i32 %x, ptr %p; %r = load atomic i32, ptr %p unordered, align 4", None),
        ("%a = load <vscale x 4 x i32>, ptr %p; %r = load <4 x i32>, ptr %p", None),
        ("%a = alloca i32; %r = load i32, ptr %a", "undef"),
        ("%a = alloca i32; call void @take(ptr %a); %r = load i32, ptr %a", None),
        ("ret void; never:; store i32 %x, ptr %p; %r = load i32, ptr %p", None),
    ],
)
def test_a_load_equals_what_was_last_stored_or_loaded(loaded, body, expected):
    assert loaded(body) == expected


def test_the_low_part_comes_last_on_a_big_endian_target(loaded):
    stored = "store i32 %x, ptr %p; %end = getelementptr i8, ptr %p, i64 3"
    assert loaded(f"{stored}; %r = load i8, ptr %p", before=BIG_ENDIAN) is None
    assert loaded(f"{stored}; %r = load i8, ptr %end", before=BIG_ENDIAN) == "trunc %x"


@pytest.mark.parametrize(("narrow", "cast"), [("i16", "trunc"), ("<2 x i16>", "bitcast")])
def test_a_wide_load_gives_its_parts_only_if_none_is_poison(loaded, narrow, cast):
    assert loaded(f"%a = load i32, ptr %p; %r = load {narrow}, ptr %p") is None
    assert loaded(f"%a = load i32, ptr %p, !noundef !{{}}; %r = load {narrow}, ptr %p") == (
        f"{cast} %a"
    )


@pytest.mark.parametrize(
    ("arguments", "type_", "expected"),
    [
        ("i8 1, i64 4, i1 false", "i16", "257"),
        ("i8 0, i64 8, i1 false", "ptr", "null"),
        ("i8 1, i64 8, i1 false", "ptr", None),
        ("i8 1, i64 3, i1 false", "i32", None),
        ("i8 1, i64 %i, i1 false", "i8", None),
        ("i8 1, i64 4, i1 true", "i8", None),
    ],
)
def test_a_memset_gives_a_constant(loaded, arguments, type_, expected):
    body = f"call void @llvm.memset.p0.i64(ptr %p, {arguments}); %r = load {type_}, ptr %p"
    assert loaded(body) == expected


def test_a_copy_holds_what_its_source_held_then(loaded):
    copy = "call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %p, i64 8, i1 false)"
    start, end = "%a = alloca i64; store i32 %x, ptr %p", "%r = load i32, ptr %a"
    assert loaded(f"{start}; {copy}; store i32 1, ptr %p; {end}") == "%x"
    assert loaded(f"{start}; store i32 1, ptr %q; {copy}; {end}") is None
    assert loaded(f"{start}; {copy}; store i8 1, ptr %a; {end}") is None


def test_a_write_on_one_way_to_a_join_counts(loaded):
    body = "%a = load i32, ptr @g; br i1 %c, label %l, label %m; l:; {}; br label %m; m:;"
    body += "%r = load i32, ptr @g"
    assert loaded(body.format("store i32 1, ptr @h")) == "%a"
    assert loaded(body.format("store i32 1, ptr @g")) is None


def test_a_write_later_in_a_loop_counts(loaded):
    body = "%a = load i32, ptr @g; br label %l; l:; %r = load i32, ptr @g; {};"
    body += "br i1 %c, label %l, label %m; m:"
    assert loaded(body.format("store i32 1, ptr @h")) == "%a"
    assert loaded(body.format("store i32 1, ptr @g")) is None


def test_an_address_means_another_place_on_the_next_trip(loaded):
    assert not loaded("""
        store i8 1, ptr %p; br label %l
      l: %k = phi i64 [ -1, %entry ], [ %n, %l ]; %n = add i64 %k, 1
        %here = getelementptr i8, ptr %p, i64 %k; %next = getelementptr i8, ptr %here, i64 1
        store i8 2, ptr %next; br i1 %c, label %l, label %m
      m: %r = load i8, ptr %p""")


def test_loads_may_be_asked_about_in_any_order(function_of):
    function = function_of("""
        %a = load ptr, ptr %p; %first = load i32, ptr %a; br i1 %c, label %l, label %m
      l: %b = load ptr, ptr %p; %second = load i32, ptr %b; ret void
      m: %third = load i32, ptr %a""")
    memory, named = Memory(function, Flow(function)), function.locals
    answers = [memory.equal_value(named[name]) for name in ("%third", "%second", "%first")]
    assert answers == [named["%first"], named["%first"], None]


def test_the_caller_may_know_more_equalities(function_of):
    function = function_of("""
        %a = getelementptr i32, ptr %p, i64 %i; store i32 %x, ptr %a
        %b = getelementptr i32, ptr %p, i64 %j; %r = load i32, ptr %b""")
    named = function.locals
    memory = Memory(function, Flow(function), lambda v: named["%i"] if v is named["%j"] else v)
    assert memory.equal_value(named["%r"]) is named["%x"]


def test_the_walk_is_bounded(loaded):
    body = "store i32 %x, ptr @g; {} %r = load i32, ptr @g"
    assert loaded(body.format("store i32 1, ptr @h;" * 300)) == "%x"
    assert loaded(body.format("store i32 1, ptr @h;" * 3000)) is None


RANGE = "!range !{i32 0, i32 9}"


@pytest.mark.parametrize(
    ("kept", "replaced", "stays"),
    [
        (RANGE, "!foo !{}", False),
        (RANGE, "!range !{i32 0, i32 10}", False),
        (RANGE, RANGE, True),
        (f"{RANGE}, !noundef !{{}}", "!foo !{}", True),
    ],
)
def test_a_reused_load_is_no_more_poisonous_than_the_one_replaced(
    function_of, kept, replaced, stays
):
    function = function_of(f"%a = load i32, ptr %p, {kept}; %r = load i32, ptr %p, {replaced}")
    prepare_reuse(function.locals["%a"], function.locals["%r"])
    function.locals["%a"].set_operand(0, function.locals["%q"])
    line = write_function(function).splitlines()[2]
    assert line.startswith("  %a = load i32, ptr %q, align 4")
    assert ("!range" in line) == stays
