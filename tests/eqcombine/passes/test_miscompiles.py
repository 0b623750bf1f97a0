"""Functions on which a plausible shortcut gives wrong code."""

import pytest

import eqcombine
from tests.eqcombine.passes.snippets import checked

LOCATED = """
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!4}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: "")
!3 = distinct !DISubprogram(name: "f", unit: !1, spFlags: DISPFlagDefinition)
!4 = !{i32 2, !"Debug Info Version", i32 3}
!5 = !DILocation(line: 1, scope: !3)
"""


def verified(header, body, after="", **options):
    """The output, which the verifier must not refute."""
    source = f"declare void @use(...)\ndefine {header} {{{body}}}\n{after}"
    result = checked(source, **options)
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
    assert f"fadd {flag}" not in verified("half @f(half %x, half %y)", body)


def test_a_negative_index_under_nuw_is_not_the_same_as_its_bytes():
    body = """
      %wraps = getelementptr nuw i64, ptr %p, i64 -1
      call void (...) @use(ptr %wraps)
      %fits = getelementptr nuw i8, ptr %p, i64 -8
      ret ptr %fits
    """
    verified("ptr @f(ptr %p)", body)


def test_metadata_after_a_debug_location_keeps_two_calls_apart():
    body = """
      %few = call i8 @llvm.ctpop.i8(i8 %x), !dbg !5, !range !{i8 0, i8 2}
      call void (...) @use(i8 %few)
      %any = call i8 @llvm.ctpop.i8(i8 %x), !dbg !5, !range !{i8 0, i8 9}
      ret i8 %any
    """
    assert "ret i8 %any" in verified("i8 @f(i8 %x) !dbg !3", body, LOCATED)


@pytest.mark.parametrize(("promise", "stays"), [("", True), ("noundef", False)])
def test_a_product_of_two_reads_of_undef_may_be_negative(promise, stays):
    body = """
      %square = fmul nnan half %x, %x
      %size = call half @llvm.fabs.f16(half %square)
      ret half %size
    """
    assert ("call half @llvm.fabs" in verified(f"half @f(half {promise} %x)", body)) == stays


def test_all_users_of_an_extension_see_the_same_sign_of_zero():
    body = """
      %wide = fpext nsz half %x to float
      call void (...) @use(float %wide)
      %back = fptrunc float %wide to half
      ret half %back
    """
    assert "ret half %back" in verified("half @f(half noundef %x)", body)


def test_a_condition_with_lanes_reads_undef_in_both_arms():
    body = """
      %mask = sext <2 x i1> %c to <2 x i8>
      %both = and <2 x i8> %x, %y
      %others = xor <2 x i8> %mask, splat (i8 -1)
      %masked = and <2 x i8> %y, %others
      %r = or <2 x i8> %masked, %both
      ret <2 x i8> %r
    """
    verified("<2 x i8> @f(<2 x i1> %c, <2 x i8> %x, <2 x i8> %y)", body, engine="worklist")


def test_an_operand_of_and_gets_no_flag_that_holds_only_where_the_other_is_true():
    """The hash keeps simulation from finding the few values at which the sum wraps."""
    body = """
      %scaled = mul i32 %x, 1234567891
      %moved = add i32 %scaled, 77777777
      %high = lshr i32 %moved, 9
      %hash = xor i32 %moved, %high
      call void (...) @use(i32 %hash)
      %small = icmp ult i32 %hash, -1000
      %capped = call i32 @llvm.umin.i32(i32 %hash, i32 -1000)
      %sum = add i32 %capped, 500
      %below = icmp ult i32 %sum, %y
      %r = and i1 %small, %below
      ret i1 %r
    """
    assert "add i32 %hash, 500" in verified("i1 @f(i32 noundef %x, i32 noundef %y)", body)


def test_two_operands_of_and_do_not_vouch_for_each_other():
    """They become one value only after the function tier, when the loads are found equal."""
    body = """
      %either = or i64 %i, %j
      %same = and i64 %either, %i
      %first = getelementptr i32, ptr %p, i64 %same
      %second = getelementptr i32, ptr %p, i64 %i
      %x = load i32, ptr %first, !noundef !{}
      %y = load i32, ptr %second, !noundef !{}
      %x.high = lshr i32 %x, 9
      %x.hash = xor i32 %x.high, %x
      %y.high = lshr i32 %y, 9
      %y.hash = xor i32 %y.high, %y
      %a = icmp ne i32 %x.hash, 123456789
      %b = icmp ne i32 %y.hash, 123456789
      %r = and i1 %a, %b
      ret i1 %r
    """
    assert verified("i1 @f(ptr %p, i64 %i, i64 %j)", body).count("icmp") == 1


def test_a_nan_that_has_become_a_constant_is_negated_bit_for_bit():
    body = """
      %nan = fdiv half %x, 0xH7E00
      %negated = fneg half %nan
      call void (...) @use(half %nan)
      ret half %negated
    """
    assert "ret half 0xHFE00" in verified("half @f(half %x)", body)


def test_a_store_seen_early_through_a_freeze_still_reaches_its_object_once_that_has_gone():
    body = """
    entry:
      %a = call noalias noundef ptr @malloc(i64 64)
      store i32 1, ptr %a
      store i16 7, ptr %q, !tbaa !{!1, !1, i64 0}
      br label %loop
    loop:
      %short = load i16, ptr %q, !tbaa !{!1, !1, i64 0}
      call void @read(i16 %short) memory(none)
      %frozen = freeze ptr %a
      %cell = getelementptr i32, ptr %frozen, i64 %i
      store i32 2, ptr %cell, !tbaa !{!2, !2, i64 0}
      br i1 %c, label %loop, label %exit
    exit:
      %first = load i32, ptr %a
      ret i32 %first
    """
    after = """
    declare ptr @malloc(i64)
    declare void @read(i16)
    !0 = !{!"root"}
    !1 = !{!"short", !0, i64 0}
    !2 = !{!"int", !0, i64 0}
    """
    text = checked(f"define i32 @f(ptr %q, i1 %c, i64 %i) {{{body}}}{after}").text
    assert "@read(i16 7)" in text
    assert "ret i32 %first" in text


def test_a_member_that_two_edges_need_is_not_computed_on_only_one():
    body = """
    entry:
      %made = insertvalue {i8, i8} %b, i8 %x, 1
      switch i8 %x, label %join [i8 1, label %left  i8 2, label %right]
    left:
      br label %join
    right:
      br label %join
    join:
      %pair = phi {i8, i8} [%made, %entry], [%a, %left], [%a, %right]
      %second = extractvalue {i8, i8} %pair, 1
      ret i8 %second
    """
    verified("i8 @f({i8, i8} %a, {i8, i8} %b, i8 %x)", body, goal="size")


@pytest.mark.parametrize("targets", ["label %safe, label %any", "label %any, label %safe"])
@pytest.mark.parametrize(("step", "flag"), [("add", "nsw"), ("or", "disjoint")])
def test_an_address_is_worked_out_anew_once_its_index_has_lost_a_flag(targets, step, flag):
    body = f"""
    entry:
      %exact = {step} {flag} i8 %i, 1
      %first = getelementptr i8, ptr %p, i8 %exact
      br i1 %c, {targets}
    safe:
      %x = load i8, ptr %first
      ret i8 %x
    any:
      %wrapping = {step} i8 %i, 1
      %twin = getelementptr i8, ptr %p, i8 %wrapping
      %cell = getelementptr i8, ptr %p, i8 %i
      %next = getelementptr i8, ptr %cell, i8 1
      store i8 5, ptr %next
      %y = load i8, ptr %twin
      ret i8 %y
    """
    assert (
        "ret i8 %y"
        in checked(f"define i8 @f(ptr %p, i8 %i, i1 %c) {{{body}}}", keep_blocks=True).text
    )


@pytest.mark.parametrize(("last", "is_packed"), [("poison", True), ("undef", False)])
def test_a_packed_table_is_not_shifted_past_its_end_for_undef(last, is_packed):
    results = {0: 3, 1: 1, 2: 7, 3: 2, 40: last}
    cases = " ".join(f"i32 {case}, label %on{case}" for case in results)
    arms = "\n".join(f"on{case}: br label %join" for case in results)
    inputs = ", ".join(f"[ {result}, %on{case} ]" for case, result in results.items())
    body = f"""
      switch i32 %x, label %never [ {cases} ]
      never: unreachable
      {arms}
      join: %r = phi i8 {inputs}
      ret i8 %r
    """
    assert ("lshr" in verified("i8 @f(i32 %x)", body)) == is_packed


def test_a_branch_on_many_compares_of_a_pointer_keeps_both_ways():
    body, last = "%or0 = icmp eq ptr %p, null", 0
    for address in 7, 19, 42, 77:
        body += f"""
          %is{address} = icmp eq ptr %p, inttoptr (i64 {address} to ptr)
          %or{address} = or i1 %or{last}, %is{address}"""
        last = address
    body += """
      br i1 %or77, label %special, label %done
      special: call void (...) @use()
      br label %done
      done: ret void
    """
    assert "br i1" in verified("void @f(ptr %p)", body)


@pytest.mark.parametrize(("attribute", "calls"), [("", 1), ("alwaysinline", 2)])
def test_calls_that_must_be_inlined_keep_their_constants(attribute, calls):
    body = """
      br i1 %c, label %a, label %b
      a: call void @emit(i32 1)
      ret void
      b: call void @emit(i32 2)
      ret void
    """
    text = verified("void @f(i1 %c)", body, f"declare void @emit(i32) {attribute}")
    assert text.count("call void @emit") == calls


@pytest.mark.parametrize(("last", "stays"), [("254", True), ("%high", False)])
def test_an_induction_learns_nothing_from_a_trip_on_which_a_phi_is_poison(last, stays):
    """If %x is 255, %high starts as poison, and on the second trip %low is 254."""
    body = f"""
      entry:
        %next = add nuw i8 %x, 1
        br label %loop
      loop:
        %low = phi i8 [ %x, %entry ], [ %lower, %loop ]
        %high = phi i8 [ %next, %entry ], [ {last}, %loop ]
        %less = icmp ult i8 %low, %high
        %again = call i1 @visit(i1 %less)
        %lower = sub nuw i8 %low, 1
        br i1 %again, label %loop, label %exit
      exit:
        ret void
    """
    text = verified("void @f(i8 %x)", body, "declare i1 @visit(i1)")
    assert ("@visit(i1 true)" not in text) == stays


def test_an_arm_that_is_shared_forgets_what_held_of_its_own_cases():
    """The switch of %low becomes a jump, %low comes to serve all cases, and takes in %join."""
    body = """
      entry:
        switch i32 %s, label %exit [
          i32 1, label %low    i32 2, label %low
          i32 3, label %three  i32 4, label %four  i32 5, label %five ]
      low:
        call void (...) @use(i32 %s)
        switch i32 %s, label %join [ i32 9, label %exit  i32 20, label %other ]
      three:
        call void (...) @use(i32 3)
        br label %join
      four:
        call void (...) @use(i32 4)
        br label %join
      five:
        call void (...) @use(i32 5)
        br label %join
      join:
        call void (...) @use()
        switch i32 %s, label %other [ i32 1, label %fork  i32 4, label %fork ]
      fork:
        br i1 %c, label %side, label %chosen
      side:
        br label %chosen
      chosen:
        %p = phi i32 [ %s, %side ], [ 0, %fork ]
        ret i32 %p
      other:
        call void (...) @use(i8 0)
        br label %exit
      exit:
        ret i32 7
    """
    assert "@use(i32 4)" not in verified("i32 @f(i32 %s, i1 %c)", body)
