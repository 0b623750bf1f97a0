from pathlib import Path

import pytest

from eqcombine.running import cache
from tests.eqcombine.harness import contents
from tests.eqcombine.stand_in import function

MODULE = """
target datalayout = "e-p:64:64"
%inner = type { i16 }
%outer = type { %inner, i8 }
@far = constant i32 111
@near = constant ptr @far
@unrelated = constant i32 222
declare i32 @callee() #0
define i32 @f(ptr %p) !dbg !3 {
  %field = getelementptr %outer, ptr %p, i32 0, i32 1
  %pointer = load ptr, ptr @near
  %value = load i32, ptr %pointer, !range !0, !dbg !4
  %called = call i32 @callee(), !dbg !4
  %twice = mul i32 %value, 2
  ret i32 %twice
}
attributes #0 = { nounwind }
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!5}
!0 = !{i32 0, i32 333}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2)
!2 = !DIFile(filename: "a.c", directory: "")
!3 = distinct !DISubprogram(name: "f", unit: !1, spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 444, scope: !3)
!5 = !{i32 2, !"Debug Info Version", i32 3}
"""


@pytest.fixture
def cold(shell):
    shell.write("in.ll", MODULE)
    shell("opt in.ll --cache cache --report report.json")
    assert shell.newly_optimized() == ["f"]
    return shell.out, shell.report()


def test_a_warm_run_gives_the_same_without_the_optimizer(shell, cold):
    shell("opt in.ll --cache cache --report report.json")
    assert (shell.out, shell.report()) == cold
    assert shell.calls() == []


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("p:64:64", "p:32:32", True),
        ("i16", "i64", True),
        ("111", "112", True),
        ("nounwind", "willreturn", True),
        ("333", "334", True),
        ("%value, 2", "%called, 2", True),
        ("222", "223", False),
        ("444", "445", False),
    ],
)
def test_an_edit_misses_only_if_the_function_can_see_it(shell, cold, old, new, matters):
    shell.write("in.ll", MODULE.replace(old, new))
    shell("opt in.ll --cache cache")
    assert shell.newly_optimized() == ["f"] * matters
    cached = shell.out
    shell("opt in.ll")
    assert cached == shell.out


@pytest.mark.parametrize("option", ["--goal size", "--effort fast", "--prove", "--order 1"])
def test_other_options_miss(shell, cold, option):
    shell(f"opt in.ll --cache cache {option}")
    assert shell.newly_optimized() == ["f"]


def test_another_version_of_us_misses(shell, cold, monkeypatch):
    monkeypatch.setattr(cache, "fingerprint", lambda: b"newer")
    shell("opt in.ll --cache cache")
    assert shell.newly_optimized() == ["f"]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"rubbish" * 99, lambda data: data[:5000], lambda d: d.replace(b"shl", b"xor")],
    ids=["rubbish", "truncated", "altered"],
)
def test_a_damaged_cache_is_ignored_and_mended(shell, cold, damage):
    path = Path("cache/eqcombine.sqlite")
    path.write_bytes(damage(path.read_bytes()))
    for optimized in (["f"], []):
        assert shell("opt in.ll --cache cache") == 0
        assert (shell.out, shell.newly_optimized()) == (cold[0], optimized)


def test_a_crash_is_not_remembered(shell):
    shell.write("in.ll", function("crash"))
    shell("opt in.ll --cache cache --timeout 60")
    shell("opt in.ll --cache cache --timeout 60")
    assert shell.newly_optimized() == ["crash", "crash"]


def test_concurrent_runs_share_a_cache(shell):
    for folder in "abc":
        for number in range(30):
            shell.write(f"{folder}/{number}.ll", function(f"{folder}{number}"))
    runs = [shell.start(f"batch {folder} -o cold/{folder} --cache cache") for folder in "abc"]
    assert [run.wait() for run in runs] == [0, 0, 0]
    shell.newly_optimized()
    for folder in "abc":
        shell(f"batch {folder} -o warm/{folder} --cache cache")
    assert shell.calls() == []
    assert contents("warm") == contents("cold")
