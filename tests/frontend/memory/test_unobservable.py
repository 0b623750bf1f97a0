import pytest

from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory import unobservable

WRITTEN = """%a = alloca [4 x i32]; call void @llvm.lifetime.start.p0(ptr %a)
    %b = getelementptr i32, ptr %a, i64 %i; store i32 %x, ptr %b
    call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 4, i1 false)
    call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %p, i64 4, i1 false)
    call void @llvm.lifetime.end.p0(ptr %a)"""


def groups_of(function):
    return unobservable(function, Flow(function))


@pytest.mark.parametrize(
    "body",
    [
        WRITTEN,
        f"{WRITTEN}; %r = load i32, ptr %b; store i32 %r, ptr %a",
        "%a = load ptr, ptr %p; %b = getelementptr i8, ptr %a, i64 1; %r = load i32, ptr %b",
        "%a = alloca i32; %b = alloca ptr; store ptr %a, ptr %b; store i32 1, ptr %a",
        "%a = alloca i8; %b = alloca i8; %s = select i1 %c, ptr %a, ptr %b; store i8 0, ptr %s",
    ],
)
def test_what_nothing_reads_goes_as_one_group(function_of, body):
    function = function_of(body)
    (group,) = groups_of(function)
    for instruction in group:
        instruction.erase()
    assert [each.op for each in function.instructions()] == ["ret"]


@pytest.mark.parametrize(
    "body",
    [
        f"{WRITTEN}; call void @take(ptr %b)",
        f"{WRITTEN}; store ptr %b, ptr %p",
        f"{WRITTEN}; %r = load i32, ptr %a; store i32 %r, ptr %p",
        f"{WRITTEN}; store volatile i32 0, ptr %a",
        f"{WRITTEN}; call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 4, i1 true)",
        f"{WRITTEN}; call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %a, i64 4, i1 false)",
        "%a = alloca i8; %s = select i1 %c, ptr %a, ptr %p; store i8 0, ptr %s",
        "%r = load volatile i32, ptr %p",
        "%r = load atomic i32, ptr %p monotonic, align 4",
        "store i32 0, ptr %p; store i32 1, ptr %p",
    ],
)
def test_what_may_be_observed_stays(function_of, body):
    assert groups_of(function_of(body)) == []


def test_a_load_goes_with_the_idle_cycle_that_uses_it(function_of):
    function = function_of("""
        %r = load i32, ptr %p; %other = load i32, ptr %q; br label %l
      l: %k = phi i32 [ %r, %entry ], [ %n, %l ]; %n = add i32 %k, 1
        br i1 %c, label %l, label %m
      m:""")
    names = [[each.name for each in group] for group in groups_of(function)]
    assert names == [["%n", "%k", "%r"], ["%other"]]


def test_a_pinned_load_stays(function_of):
    function = function_of("%r = load i32, ptr %p")
    function.locals["%r"].pinned = True
    assert groups_of(function) == []
