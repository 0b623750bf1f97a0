"""Functions on which a plausible shortcut gives wrong code."""

import pytest

import eqcombine

LOCATED = """
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!4}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: "")
!3 = distinct !DISubprogram(name: "f", unit: !1, spFlags: DISPFlagDefinition)
!4 = !{i32 2, !"Debug Info Version", i32 3}
!5 = !DILocation(line: 1, scope: !3)
"""


def optimized(header, body, after="", **options):
    """The output, which the verifier must not refute."""
    source = f"declare void @use(...)\ndefine {header} {{{body}}}\n{after}"
    result = eqcombine.optimize(source, jobs=0, **options)
    assert result.totals.failed == 0
    (verdict,) = eqcombine.verify(source, result.text).functions
    assert verdict.status != "refuted", verdict.reason
    return result.text


@pytest.mark.parametrize("flag", ["nsz", "reassoc"])
def test_a_new_instruction_with_a_loose_flag_does_not_stand_in_for_a_strict_one(flag):
    body = f"""
      %negated = fneg half %y
      %loose = fsub {flag} half %x, %negated
      call void (...) @use(half %loose)
      %strict = fadd half %x, %y
      ret half %strict
    """
    assert f"fadd {flag}" not in optimized("half @f(half %x, half %y)", body)


def test_a_negative_index_under_nuw_is_not_the_same_as_its_bytes():
    body = """
      %wraps = getelementptr nuw i64, ptr %p, i64 -1
      call void (...) @use(ptr %wraps)
      %fits = getelementptr nuw i8, ptr %p, i64 -8
      ret ptr %fits
    """
    optimized("ptr @f(ptr %p)", body)


def test_metadata_after_a_debug_location_keeps_two_calls_apart():
    body = """
      %few = call i8 @llvm.ctpop.i8(i8 %x), !dbg !5, !range !{i8 0, i8 2}
      call void (...) @use(i8 %few)
      %any = call i8 @llvm.ctpop.i8(i8 %x), !dbg !5, !range !{i8 0, i8 9}
      ret i8 %any
    """
    assert "ret i8 %any" in optimized("i8 @f(i8 %x) !dbg !3", body, LOCATED)
