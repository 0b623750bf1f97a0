; A counterexample keeps every attribute, and does not depend on how allocas are paired.

declare void @die(i8) noreturn
declare void @take(ptr)
declare void @use(i8)
declare ptr @find()

define i8 @after_noreturn() {
  call void @die(i8 0)
  ret i8 0
}
define i8 @after_noreturn.valid() {
  call void @die(i8 0)
  unreachable
}
define i8 @after_noreturn.wrong() {
  call void @die(i8 1)
  unreachable
}

define void @never_returns() noreturn {
  ret void
}
define void @never_returns.valid() noreturn {
  unreachable
}

define void @readonly(ptr readonly %p) {
  store i32 1, ptr %p
  ret void
}
define void @readonly.valid(ptr readonly %p) {
  ret void
}

define void @memory_none(ptr %p) memory(none) {
  store i32 1, ptr %p
  ret void
}
define void @memory_none.valid(ptr %p) memory(none) {
  ret void
}

define ptr @captured(ptr captures(none) %p) {
  ret ptr %p
}
define ptr @captured.valid(ptr captures(none) %p) {
  ret ptr poison
}

define void @copies(ptr readonly captures(none) %p, ptr writeonly %q) memory(argmem: readwrite) {
  %v = load i8, ptr %p
  store i8 %v, ptr %q
  ret void
}
define void @copies.wrong(ptr readonly captures(none) %p, ptr writeonly %q) memory(argmem: readwrite) {
  store i8 0, ptr %q
  ret void
}

define void @will_return() willreturn nounwind {
  call void @use(i8 0)
  unreachable
}
define void @will_return.valid() willreturn nounwind {
  unreachable
}

define i32 @or_null(ptr noundef nonnull dereferenceable_or_null(4) align 4 %p, i1 %c) {
  br i1 %c, label %a, label %b
a:
  %v = load i32, ptr %p
  ret i32 %v
b:
  ret i32 0
}
define i32 @or_null.valid(ptr noundef nonnull dereferenceable_or_null(4) align 4 %p, i1 %c) {
  %v = load i32, ptr %p
  %r = select i1 %c, i32 %v, i32 0
  ret i32 %r
}

define i1 @nonnull(ptr nonnull %p) null_pointer_is_valid {
  %r = icmp eq ptr %p, null
  ret i1 %r
}
define i1 @nonnull.valid(ptr nonnull %p) null_pointer_is_valid {
  ret i1 false
}

define void @found() {
  %p = call dereferenceable_or_null(1) nonnull noundef align 1 ptr @find()
  ret void
}
define void @found.valid() {
  %p = call dereferenceable_or_null(1) nonnull noundef align 1 ptr @find()
  %v = load i8, ptr %p
  ret void
}

define void @aligned() {
  %a = alloca [8 x i8], align 1
  store i32 0, ptr %a, align 1
  call void @take(ptr %a)
  ret void
}
define void @aligned.valid() {
  %a = alloca [8 x i8], align 4
  store i32 0, ptr %a, align 4
  call void @take(ptr %a)
  ret void
}
define void @aligned.valid_retyped() {
  %a = alloca i64
  store i32 0, ptr %a, align 1
  call void @take(ptr %a)
  ret void
}
define void @aligned.wrong() {
  %a = alloca [8 x i8], align 4
  %b = getelementptr i8, ptr %a, i64 4
  store i32 0, ptr %a, align 4
  call void @take(ptr %b)
  ret void
}

define i1 @reordered() {
  %a = alloca i32
  %b = alloca i32
  call void @take(ptr %a)
  call void @take(ptr %b)
  ret i1 false
}
define i1 @reordered.valid() {
  %b = alloca i32
  %a = alloca i32
  call void @take(ptr %a)
  call void @take(ptr %b)
  ret i1 false
}

define i64 @address() {
  %a = alloca i32
  %b = alloca i32
  %r = ptrtoint ptr %a to i64
  ret i64 %r
}
define i64 @address.valid() {
  %b = alloca i32
  %a = alloca i32
  %r = ptrtoint ptr %a to i64
  ret i64 %r
}
