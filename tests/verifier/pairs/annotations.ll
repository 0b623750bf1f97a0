; Flags, metadata and attributes that a target may keep or lose, but not gain.

define double @contract(double %a, double %b, double %c) {
  %m = fmul double %a, %b
  %d = fadd contract double %m, %c
  ret double %d
}
define double @contract.right(double %a, double %b, double %c) {
  %m = fmul double %b, %a
  %d = fadd double %m, %c
  ret double %d
}
define double @contract.unproved(double %a, double %b, double %c) {
  %m = fmul contract double %a, %b
  %d = fadd contract double %m, %c
  ret double %d
}

; A new operation does not inherit a flag that only the user of the old one had.
define half @halved(half %a, half %c) {
  %m = fdiv half %a, 2.0
  %d = fadd contract half %m, %c
  ret half %d
}
define half @halved.right(half %a, half %c) {
  %m = fmul half %a, 0.5
  %d = fadd contract half %m, %c
  ret half %d
}
define half @halved.unproved(half %a, half %c) {
  %m = fmul contract half %a, 0.5
  %d = fadd contract half %m, %c
  ret half %d
}

define half @inherits(half %a) {
  %m = fdiv contract half %a, 2.0
  ret half %m
}
define half @inherits.right(half %a) {
  %m = fmul contract half %a, 0.5
  ret half %m
}

define double @arcp(double %x, double %y) {
  %a = fdiv double %x, 3.0
  %b = fdiv arcp double %a, %y
  ret double %b
}
define double @arcp.unproved(double %x, double %y) {
  %a = fdiv arcp double %x, 3.0
  %b = fdiv arcp double %a, %y
  ret double %b
}

define float @fpmath(float %x, float %y) {
  %idle = fneg float %x
  %d = fdiv float %x, %y, !fpmath !{float 1.0}
  ret float %d
}
define float @fpmath.right(float %x, float %y) {
  %d = fdiv float %x, %y, !fpmath !{float 1.0}
  ret float %d
}
define float @fpmath.unproved(float %x, float %y) {
  %d = fdiv float %x, %y, !fpmath !{float 1000.0}
  ret float %d
}

define fp128 @wide_select(i1 %c, fp128 %x, fp128 %y) {
  %r = select ninf i1 %c, fp128 %x, fp128 %y
  ret fp128 %r
}
define fp128 @wide_select.right(i1 %c, fp128 %x, fp128 %y) {
  %r = select i1 %c, fp128 %x, fp128 %y
  ret fp128 %r
}
define fp128 @wide_select.unproved(i1 %c, fp128 %x, fp128 %y) {
  %r = select nnan ninf i1 %c, fp128 %x, fp128 %y
  ret fp128 %r
}

; Of two loads, the one with the promise may not stand for the other.
define ptr @null_valid(ptr %p) null_pointer_is_valid {
  %v = load ptr, ptr %p, !nonnull !{}
  %w = load ptr, ptr %p
  ret ptr %w
}
define ptr @null_valid.right(ptr %p) null_pointer_is_valid {
  %v = load ptr, ptr %p
  ret ptr %v
}
define ptr @null_valid.unproved(ptr %p) null_pointer_is_valid {
  %v = load ptr, ptr %p, !nonnull !{}
  ret ptr %v
}

define ptr addrspace(1) @other_space(ptr %p, i1 %c) {
  %v = load ptr addrspace(1), ptr %p, !nonnull !{}
  %w = load ptr addrspace(1), ptr %p
  %r = select i1 %c, ptr addrspace(1) %v, ptr addrspace(1) %w
  ret ptr addrspace(1) %r
}
define ptr addrspace(1) @other_space.right(ptr %p, i1 %c) {
  %v = load ptr addrspace(1), ptr %p
  ret ptr addrspace(1) %v
}
define ptr addrspace(1) @other_space.unproved(ptr %p, i1 %c) {
  %v = load ptr addrspace(1), ptr %p, !nonnull !{}
  ret ptr addrspace(1) %v
}

define float @nofpclass(ptr %p) {
  %v = load float, ptr %p, !nofpclass !{i32 3}
  %w = load float, ptr %p
  ret float %w
}
define float @nofpclass.unproved(ptr %p) {
  %v = load float, ptr %p, !nofpclass !{i32 3}
  ret float %v
}

define i2048 @wide(i2048 %x) {
  %r = call i2048 @llvm.bswap.i2048(i2048 %x)
  ret i2048 %r
}
define i2048 @wide.unproved(i2048 %x) {
  %r = call i2048 @llvm.bswap.i2048(i2048 %x), !range !{i2048 0, i2048 2}
  ret i2048 %r
}

; An instruction that nothing uses may still have undefined behaviour.
define i8 @idle(i8 %x, ptr %p) {
  ret i8 %x
}
define i8 @idle.right(i8 %x, ptr %p) {
  %n = tail call i8 @llvm.ctpop.i8(i8 %x) nounwind
  ret i8 %x
}
define i8 @idle.unproved_noreturn(i8 %x, ptr %p) {
  %n = call i8 @llvm.ctpop.i8(i8 %x) noreturn
  ret i8 %x
}
define i8 @idle.unproved_assume(i8 %x, ptr %p) {
  call void @llvm.assume(i1 true) noreturn
  ret i8 %x
}
define i8 @idle.unproved_argument(i8 %x, ptr %p) {
  %q = call ptr @llvm.ptrmask.p0.i64(ptr dereferenceable(4) %p, i64 -1)
  ret i8 %x
}
define i8 @idle.unproved_metadata(i8 %x, ptr %p) {
  %q = inttoptr i8 %x to ptr, !dereferenceable !{i64 4}
  ret i8 %x
}

define i8 @unheard_of(i8 %x) {
entry:
  %idle = add i8 %x, 2
  %r = add i8 %x, 1, !some-kind !{i8 1}
  br label %next
next:
  %p = phi i8 [ %r, %entry ]
  ret i8 %p
}
define i8 @unheard_of.right(i8 %x) {
entry:
  %r = add i8 %x, 1, !some-kind !{i8 1}
  br label %next
next:
  ret i8 %r
}
define i8 @unheard_of.unproved(i8 %x) {
entry:
  %r = add i8 %x, 1, !some-kind !{i8 2}
  br label %next
next:
  ret i8 %r
}
define i8 @unheard_of.unproved_phi(i8 %x) {
entry:
  %r = add i8 %x, 1, !some-kind !{i8 1}
  br label %next
next:
  %p = phi i8 [ %r, %entry ], !some-kind !{i8 1}
  ret i8 %p
}

; The metadata is about the pointer that was stored, and not about the one that it replaced.
define ptr @pointee(ptr %q, ptr %a) {
  store ptr %a, ptr %q
  %v = load ptr, ptr %q, !dereferenceable !{i64 8}
  ret ptr %v
}
define ptr @pointee.right(ptr %q, ptr %a) {
  store ptr %a, ptr %q
  %v = load ptr, ptr %q, !dereferenceable !{i64 8}
  ret ptr %a
}
define ptr @pointee.unsafe(ptr %q, ptr %a) {
  %v = load ptr, ptr %q, !dereferenceable !{i64 8}
  store ptr %a, ptr %q
  ret ptr %a
}

; With `noundef`, to break any other promise is undefined behaviour.
declare i8 @llvm.umin.i8(i8, i8)
define i8 @ranged_operand(i8 noundef %x) {
  ret i8 %x
}
define i8 @ranged_operand.right(i8 noundef %x) {
  %r = call i8 @llvm.umin.i8(i8 noundef %x, i8 1)
  ret i8 %x
}
define i8 @ranged_operand.unsafe(i8 noundef %x) {
  %r = call i8 @llvm.umin.i8(i8 noundef range(i8 0, 4) %x, i8 1)
  ret i8 %x
}

declare void @takes_small(i8 range(i8 0, 4))
define void @ranged_twice(i8 noundef range(i8 0, 100) %x) {
  call void @takes_small(i8 range(i8 0, 100) %x)
  ret void
}
define void @ranged_twice.unsafe(i8 noundef range(i8 0, 100) %x) {
  call void @takes_small(i8 noundef range(i8 0, 100) %x)
  ret void
}

declare void @takes_quad(fp128)
define void @quad_operand(fp128 noundef %x) {
  call void @takes_quad(fp128 nofpclass(nan) %x)
  ret void
}
define void @quad_operand.right(fp128 noundef %x) {
  call void @takes_quad(fp128 noundef %x)
  ret void
}
define void @quad_operand.unsafe(fp128 noundef %x) {
  call void @takes_quad(fp128 noundef nofpclass(nan) %x)
  ret void
}

define nofpclass(nan) fp128 @quad_result(fp128 noundef %x) {
  ret fp128 %x
}
define noundef nofpclass(nan) fp128 @quad_result.unsafe(fp128 noundef %x) {
  ret fp128 %x
}

; A loop may gain the `mustprogress` that its function has, but nothing else along with it.
define void @progress(ptr %p, i8 %n) mustprogress {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %j, %loop ]
  store i8 %i, ptr %p, !llvm.access.group !900
  %j = add i8 %i, 1
  %done = icmp eq i8 %j, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
define void @progress.right(ptr %p, i8 %n) mustprogress {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %j, %loop ]
  store i8 %i, ptr %p, !llvm.access.group !900
  %j = add i8 %i, 1
  %done = icmp eq i8 %j, %n
  br i1 %done, label %exit, label %loop, !llvm.loop !901
exit:
  ret void
}
define void @progress.unsafe(ptr %p, i8 %n) mustprogress {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %j, %loop ]
  store i8 %i, ptr %p, !llvm.access.group !900
  %j = add i8 %i, 1
  %done = icmp eq i8 %j, %n
  br i1 %done, label %exit, label %loop, !llvm.loop !902
exit:
  ret void
}
!900 = distinct !{}
!901 = distinct !{!901, !{!"llvm.loop.mustprogress"}}
!902 = distinct !{!902, !{!"llvm.loop.mustprogress"}, !{!"llvm.loop.parallel_accesses", !900}}

; An intrinsic that is not matched with the source must promise nothing that goes unchecked.
define void @assumed_nonnull(ptr noundef %p) null_pointer_is_valid {
  ret void
}
define void @assumed_nonnull.unsafe(ptr noundef %p) null_pointer_is_valid {
  call void @llvm.assume(i1 true) [ "nonnull"(ptr %p) ]
  ret void
}

define void @marker() {
  %a = alloca i8
  ret void
}
define void @marker.right() {
  %a = alloca i8
  call void @llvm.lifetime.start.p0(ptr nonnull %a)
  ret void
}
define void @marker.unsafe_aligned() {
  %a = alloca i8
  call void @llvm.lifetime.start.p0(ptr noundef align 64 %a)
  ret void
}
define void @marker.unsafe_poison() {
  call void @llvm.lifetime.start.p0(ptr noundef poison)
  ret void
}

define void @convention(ptr %p) {
  store i8 0, ptr %p
  ret void
}
define void @convention.right(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 1, i1 false)
  ret void
}
define void @convention.unsafe(ptr %p) {
  call fastcc void @llvm.memset.p0.i64(ptr %p, i8 0, i64 1, i1 false)
  ret void
}
