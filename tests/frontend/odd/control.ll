declare i32 @personality(...)
declare i32 @callee(i32)
declare void @use(...)
@caught = external constant ptr

define i32 @landing(i32 %x) personality ptr @personality {
  %r = invoke i32 @callee(i32 %x) [ "deopt"(i32 %x, i32 7) ] to label %ok unwind label %pad
ok:
  ret i32 %r
pad:
  %seen = phi i32 [ %x, %0 ]
  %e = landingpad { ptr, i32 } cleanup catch ptr @caught filter [1 x ptr] [ptr @caught]
  %f = insertvalue { ptr, i32 } %e, i32 %seen, 1
  resume { ptr, i32 } %f
}

define void @funclets(i32 %x) personality ptr @personality {
  %object = alloca i32
  invoke void (...) @use() to label %done unwind label %dispatch
dispatch:
  %p = phi i32 [ %x, %0 ]
  %switch = catchswitch within none [label %one, label %two] unwind label %cleanup
one:
  %first = catchpad within %switch [ptr @caught, i32 0, ptr %object]
  call void (...) @use(i32 %p) [ "funclet"(token %first) ]
  catchret from %first to label %done
two:
  %second = catchpad within %switch []
  unreachable
cleanup:
  %pad = cleanuppad within none [i32 %x]
  cleanupret from %pad unwind to caller
done:
  ret void
}

define i32 @assembly(i32 %x, ptr %p) {
  %y = call i32 asm sideeffect "mov %x, @f(\22 # label %y", "=r,r,*m"(i32 %x, ptr elementtype(i32) %p)
  %z = callbr i32 asm "", "=r,r,!i"(i32 %y) to label %next [label %jumped]
next:
  ret i32 %z
jumped:
  ret i32 %y
}

define void @addressed(ptr %p) {
  store ptr blockaddress(@addressed, %x), ptr %p
  indirectbr ptr %p, [label %x, label %x]
x:
  ret void
}

define void @names_another_block(ptr %x) {
  store atomic ptr blockaddress(@addressed, %x), ptr %x monotonic, align 8
  call void (...) @use(ptr blockaddress(@addressed, %x), ptr %x)
  ret void
}

define i128 @duplicate_edges(i128 %x) {
  switch i128 %x, label %join [ i128 -1, label %join
                                i128 170141183460469231731687303715884105727, label %other ], !prof !0
other:
  switch i1 true, label %join []
join:
  %r = phi i128 [ 1, %0 ], [ 1, %0 ], [ %x, %other ]
  ret i128 %r
}

define i32 @never_runs() {
  ret i32 0
nowhere:
  %empty = phi i32
  %marked = phi nnan float, !note !{}
  %self = add i32 %self, %later
  %later = add i32 %empty, 1
  %loop = getelementptr i8, ptr %loop, i64 1
  %v = load i32, ptr %loop
  ret i32 %v
}

define i32 @forwards(i32 %x, ...) {
  %r = musttail call i32 (i32, ...) @forwards(i32 %x, ...)
  ret i32 %r
}

define void @odd_callees(ptr %f, ptr addrspace(1) %g, i32 %x) prefix i32 1 prologue [1 x i8] c"}" {
  notail call fastcc void %f(ptr %f, i32 %x) "a"="@b(" [ "ptrauth"(i32 0, i64 1) ]
  call addrspace(1) void %g(i32 %x)
  call void null(ptr @caught, i32 %x)
  call void inttoptr (i64 8 to ptr)(i32 %x)
  call void getelementptr (i8, ptr @use, i64 4)(i32 %x)
  call i32 dso_local_equivalent @callee(i32 %x)
  ret void
}

define ptr addrspace(1) @commented(ptr addrspace(1) %object) gc "statepoint-example" {
  %point = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @use, i32 0, i32 0, i32 0, i32 0) [ "gc-live"(ptr addrspace(1) %object) ]
  %moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %point, i32 0, i32 0)
  ret ptr addrspace(1) %moved
}

!0 = !{!"branch_weights", i32 1, i32 2, i32 4294967295}
