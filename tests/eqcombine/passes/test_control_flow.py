"""Each edit of blocks and edges, and where it must not be made."""

import re

import pytest

import eqcombine
from tests.eqcombine.passes.snippets import checked, operations
from tests.ir import weights

DECLARED = """
declare void @use(i8)
declare void @other()
declare void @take(ptr)
declare void @unique(i8) convergent
declare void @apart(i8) nomerge
"""


def source(arguments, body, attributes=""):
    result = re.search(r"ret (\w+)", body)[1]
    lines = re.sub(r"\b(use|unique|apart) (\S+?);", r"call void @\1(i8 \2);", body)
    lines = lines.replace("other;", "call void @other();").replace(";", "\n")
    return f"{DECLARED}define {result} @f({arguments}) {attributes} {{\nentry:\n{lines}\n}}\n"


def optimized(arguments, body, attributes="", **options):
    """The function and its metadata, which the verifier must prove right."""
    text = source(arguments, body, attributes)
    output = checked(text, measure=False, **options).text
    assert eqcombine.verify(text, output).status == "proved"
    return output[output.index("define") :]


def counts(text):
    """The weights of each decision, in order."""
    nodes = dict(re.findall(r'^(!\d+) = !\{!"branch_weights", (.*)\}', text, re.MULTILINE))
    stated = re.findall(r"!prof (!\d+)", text)
    return [tuple(map(int, re.findall(r"i32 (\d+)", nodes[node]))) for node in stated]


def flag(between="", first="", second=""):
    """The second branch is decided on one of the edges into its block."""
    return f"""br i1 %c, label %left, label %right {first}
        left:; other; br label %join; right:; use 1; br label %join
        join:; %p = phi i1 [true, %left], [%d, %right]; {between}
        br i1 %p, label %yes, label %end {second}
        yes:; use 2; br label %end; end:; ret void"""


def is_threaded(text):
    return "phi i1" not in text


def test_a_jump_is_threaded_and_takes_its_counts_along():
    text = optimized("i1 %c, i1 %d", flag("", weights(30, 70), weights(40, 60)))
    assert is_threaded(text)
    assert counts(text) == [(30, 70), (10, 60)]


def test_weights_go_if_nothing_tells_how_many_runs_were_threaded():
    assert counts(optimized("i1 %c, i1 %d", flag("", "", weights(40, 60)))) == []


def test_a_hint_outlives_threading():
    hint = ', !prof !{!"branch_weights", !"expected", i32 2000, i32 1}'
    assert counts(optimized("i1 %c, i1 %d", flag("", "", hint))) == [(2000, 1)]


@pytest.mark.parametrize(
    ("between", "goal", "threads"),
    [
        ("use 3;", "speed", True),
        ("use 3;", "size", False),
        ("use 3; use 4;", "speed", False),
        ("unique 3;", "speed", False),
    ],
)
def test_only_a_small_block_is_copied(between, goal, threads):
    assert is_threaded(optimized("i1 %c, i1 %d", flag(between), goal=goal)) == threads


@pytest.mark.parametrize("attribute", ["convergent", "sanitize_address", "optforfuzzing"])
def test_some_functions_keep_their_blocks(attribute):
    assert not is_threaded(optimized("i1 %c, i1 %d", flag(), attribute))


def test_blocks_stay_when_asked():
    assert not is_threaded(optimized("i1 %c, i1 %d", flag(), keep_blocks=True))


def test_each_limit_on_changes_gives_right_code():
    text = source("i1 %c, i1 %d", flag())
    changes = checked(text).functions[0].changes
    outputs = [checked(text, bisect_limit=limit) for limit in range(changes + 1)]
    assert [each.functions[0].changes for each in outputs] == list(range(changes + 1))
    assert all(eqcombine.verify(text, each.text).status == "proved" for each in outputs)


def test_a_fact_on_an_edge_threads_it():
    body = """%small = icmp ult i8 %x, 5; br i1 %small, label %left, label %join
        left:; other; br label %join
        join:; %large = icmp ugt i8 %x, 9; br i1 %large, label %yes, label %end
        yes:; use 2; br label %end; end:; ret void"""
    assert "@other()\n  br label %end" in optimized("i8 %x", body)


def test_no_jump_is_threaded_through_a_loop_header():
    body = """br label %head
        head:; %first = phi i1 [true, %entry], [%d, %latch]; br i1 %first, label %once, label %latch
        once:; other; br label %latch
        latch:; use 1; br i1 %c, label %head, label %end; end:; ret void"""
    assert not is_threaded(optimized("i1 %c, i1 %d", body))


def triangle(operation, odds=""):
    return f"""br i1 %c, label %side, label %join {odds}; side:; %v = {operation}; br label %join
        join:; %r = phi i8 [%v, %side], [%y, %entry]; ret i8 %r"""


@pytest.mark.parametrize(
    ("operation", "odds", "left"),
    [
        ("add i8 %x, 1", "", "add select"),
        ("add i8 %x, 1", weights(1, 999), "add phi"),
        ("add i8 %x, 1", weights(1, 1), "add select"),
        ("udiv i8 %x, %y", "", "udiv phi"),
        ("load i8, ptr %p", "", "load phi"),
    ],
)
def test_a_branch_becomes_a_select_if_that_is_cheap_and_safe(operation, odds, left):
    assert operations(optimized("i1 %c, i8 %x, i8 %y, ptr %p", triangle(operation, odds))) == left


def test_a_select_that_wastes_work_becomes_a_branch_on_a_frozen_condition():
    body = "%q = udiv i8 %x, %y; %r = select i1 %c, i8 %q, i8 %y{}; ret i8 %r"
    text = optimized("i1 %c, i8 %x, i8 %y", body.format(weights(1, 99)))
    assert (operations(text), counts(text)) == ("freeze udiv phi", [(1, 99)])
    assert (
        operations(optimized("i1 %c, i8 %x, i8 %y", body.format(weights(99, 1)))) == "udiv select"
    )


def test_two_tests_of_one_value_become_one():
    body = f"""%low = icmp ult i8 %x, 10; br i1 %low, label %end, label %next {weights(20, 80)}
        next:; %high = icmp ult i8 %x, 20; br i1 %high, label %yes, label %end {weights(30, 50)}
        yes:; other; br label %end; end:; ret void"""
    text = optimized("i8 noundef %x", body)
    assert operations(text) == "add icmp"
    assert sorted(*counts(text)) == [30, 70]


def test_a_branch_on_a_negation_is_inverted():
    body = f"""%n = xor i1 %c, true; br i1 %n, label %yes, label %end {weights(3, 7)}
        yes:; other; br label %end; end:; ret void"""
    text = optimized("i1 %c", body)
    assert (operations(text), counts(text)) == ("", [(7, 3)])


def table(results, first=0):
    """A switch with no default, from consecutive cases to these results."""
    arms = range(len(results))
    cases = " ".join(f"i8 {first + arm}, label %b{arm}" for arm in arms)
    inputs = ", ".join(f"[{result}, %b{arm}]" for arm, result in enumerate(results))
    blocks = "".join(f"b{arm}:; br label %join;" for arm in arms)
    return f"""switch i8 %x, label %never [{cases}]; never:; unreachable; {blocks}
        join:; %r = phi i8 {inputs}; ret i8 %r"""


@pytest.mark.parametrize(
    ("results", "first", "left"),
    [
        ([3, 4, 5, 6], 3, ""),
        ([9, 8, 7, 6], 0, "sub"),
        ([1, 4, 7, 10], -1, "mul add"),
        ([5, 5, 9, 9], 0, "icmp select"),
        ([3, 0, 2, 2, 1], 0, "zext shl lshr trunc and"),
    ],
)
def test_a_table_becomes_arithmetic(results, first, left):
    text = optimized("i8 %x", table(results, first))
    assert "switch" not in text
    assert len(operations(text).split()) <= len(left.split())


def test_a_decision_that_all_arms_make_is_made_once():
    arm = "br i1 %d, label %yes, label %end"
    body = f"""br i1 %c, label %left, label %right; left:; {arm}; right:; {arm}
        yes:; other; br label %end; end:; ret void"""
    assert re.findall(r"br i1 (%.)", optimized("i1 %c, i1 %d", body)) == ["%d"]


def test_a_table_that_fits_no_register_stays():
    assert "switch" in optimized("i8 %x", table([n * n * n % 127 for n in range(12)]))


def test_switches_on_one_value_merge_and_narrow():
    body = f"""%w = zext i8 %x to i32
        switch i32 %w, label %next [i32 1, label %a  i32 300, label %a] {weights(80, 20, 0)}
        next:; switch i32 %w, label %end [i32 7, label %b] {weights(1, 3)}
        a:; other; br label %end; b:; use 1; br label %end; end:; ret void"""
    text = optimized("i8 %x", body)
    assert text.count("switch i8 %x") == text.count("switch") == 1
    assert counts(text) == [(20, 20, 60)]


def test_many_compares_of_one_value_become_a_switch():
    body = """%a = icmp eq i8 %x, 9; %b = icmp eq i8 %x, 32; %c = icmp eq i8 %x, 13
        %ab = or i1 %a, %b; %any = or i1 %ab, %c; br i1 %any, label %yes, label %end
        yes:; other; br label %end; end:; ret void"""
    assert "switch i8 %x" in optimized("i8 noundef %x", body)


def diamond(left, right):
    return f"""br i1 %c, label %left, label %right; left:; {left} br label %end
        right:; {right} br label %end; end:; ret void"""


@pytest.mark.parametrize(
    ("left", "right", "callee", "calls"),
    [
        ("use 1; other;", "use 1;", "use", 1),
        ("other; use 1;", "use 2;", "use", 1),
        ("other; apart 1;", "apart 1;", "apart", 2),
        ("other; unique 1;", "unique 1;", "unique", 2),
        ("call void @take(ptr nonnull %p);", "call void @take(ptr %p);", "take", 2),
    ],
)
def test_calls_that_are_alike_are_shared(left, right, callee, calls):
    assert optimized("i1 %c, ptr %p", diamond(left, right)).count(f"@{callee}(") == calls


def test_a_shared_store_keeps_the_lesser_alignment():
    body = diamond("other; store i32 %x, ptr %p, align 4;", "store i32 %y, ptr %p, align 1;")
    text = optimized("i1 %c, ptr %p, i32 %x, i32 %y", body)
    assert re.findall(r"store .*, align (\d)", text) == ["1"]


@pytest.mark.parametrize(
    ("after", "stores"), [("label %end", 1), ("i1 %d, label %head, label %end", 2)]
)
def test_a_loop_keeps_its_constants_in_its_stores_even_for_size(after, stores):
    body = f"""br label %head; head:; br i1 %c, label %left, label %right
        left:; other; use 1; store i8 1, ptr %p; br label %join
        right:; use 1; store i8 %x, ptr %p; br label %join
        join:; br {after}; end:; ret void"""
    text = optimized("i1 %c, i1 %d, ptr %p, i8 %x", body, goal="size")
    assert len(re.findall(r"store .*%p", text)) == stores


DEBUG_INFO = """
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, unit: !0, spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 4, scope: !3)
!5 = !DILocation(line: 5, scope: !3)
!6 = !DILocalVariable(name: "v", scope: !3, file: !1)
"""


def test_a_shared_call_gets_line_zero():
    body = diamond("other; call void @use(i8 1), !dbg !4;", "call void @use(i8 2), !dbg !5;")
    text = source("i1 %c", body, "!dbg !3") + DEBUG_INFO
    assert re.findall(r"DILocation\(line: (\d)", checked(text).text) == ["0"]


def test_a_shared_arm_does_not_show_one_cases_values_for_all():
    body = "switch i8 %x, label %done [ i8 1, label %on1 i8 2, label %on2 i8 3, label %on3 ];"
    for case in 1, 2, 3:
        body += f"""on{case}:; #dbg_value(i8 {case}, !6, !DIExpression(), !4)
            call void @use(i8 {case}), !dbg !4; br label %done;"""
    text = checked(source("i8 %x", f"{body} done:; ret void", "!dbg !3") + DEBUG_INFO).text
    assert re.findall(r"#dbg_value\(\w+ (\w+)", text) == ["poison"]


@pytest.mark.parametrize(
    ("second", "goal", "calls"), [(2, "speed", 2), (2, "size", 1), (1, "speed", 1)]
)
def test_cold_calls_make_no_phi_that_the_hot_path_would_set(second, goal, calls):
    body = (
        "br i1 %c, label %a, label %next; a: use 1; unreachable;"
        "next: other; br i1 %d, label %b, label %end;"
        f"b: use {second}; unreachable; end: ret void"
    )
    assert optimized("i1 %c, i1 %d", body, goal=goal).count("call void @use") == calls
