declare void @use(i8)
declare void @take(ptr)
@table = constant [2 x i8] c"\01\02"

; A load may give way to a stored value, unless a write may come between.
define i8 @forward(ptr %p, ptr %q, i8 %x) {
  store i8 %x, ptr %p
  %a = load i8, ptr %p
  store i8 0, ptr %q
  %b = load i8, ptr %p
  %r = xor i8 %a, %b
  ret i8 %r
}
define i8 @forward.right(ptr %p, ptr %q, i8 %x) {
  store i8 %x, ptr %p
  store i8 0, ptr %q
  %b = load i8, ptr %p
  %r = xor i8 %x, %b
  ret i8 %r
}
define i8 @forward.wrong(ptr %p, ptr %q, i8 %x) {
  store i8 %x, ptr %p
  %a = load i8, ptr %p
  store i8 0, ptr %q
  %r = xor i8 %a, %x
  ret i8 %r
}
define i8 @forward.wrong_store(ptr %p, ptr %q, i8 %x) {
  store i8 %x, ptr %p
  %a = load i8, ptr %p
  %b = load i8, ptr %p
  %r = xor i8 %a, %b
  ret i8 %r
}
define i8 @forward.wrong_load(ptr %p, ptr %q, i8 %x) {
  store i8 %x, ptr %p
  %a = load i8, ptr %p
  store i8 0, ptr %q
  %b = load i8, ptr %p
  %r = xor i8 %a, %b
  %g = getelementptr i8, ptr %p, i64 1
  %c = load i8, ptr %g
  ret i8 %r
}
define i8 @forward.wrong_promise(ptr %p, ptr %q, i8 %x) {
  store i8 %x, ptr %p
  %a = load i8, ptr %p
  store i8 0, ptr %q
  %b = load i8, ptr %p, !range !{i8 0, i8 9}
  %r = xor i8 %a, %b
  ret i8 %r
}

; An alloca may go only if nothing reads it.
define void @slots(i8 %x) {
  %unread = alloca i8
  %read = alloca i8
  store i8 1, ptr %unread
  store i8 %x, ptr %read
  call void @take(ptr %read)
  ret void
}
define void @slots.right(i8 %x) {
  %read = alloca i8
  store i8 %x, ptr %read
  call void @take(ptr %read)
  ret void
}
define void @slots.unsafe(i8 %x) {
  %unread = alloca i8
  %read = alloca i8
  store i8 1, ptr %unread
  call void @take(ptr %read)
  ret void
}
define void @slots.unsafe_swapped(i8 %x) {
  %unread = alloca i8
  store i8 1, ptr %unread
  call void @take(ptr %unread)
  ret void
}

; A constant global is read through a GEP of any type.
define i8 @constant(ptr %p, i64 %i) {
  %at = getelementptr inbounds [2 x i8], ptr @table, i64 0, i64 1
  %two = load i8, ptr %at
  %field = getelementptr inbounds { i32, i8 }, ptr %p, i64 %i, i32 1
  store i8 %two, ptr %field
  ret i8 %two
}
define i8 @constant.right(ptr %p, i64 %i) {
  %at = getelementptr inbounds [2 x i8], ptr @table, i64 0, i64 1
  %item = getelementptr inbounds [8 x i8], ptr %p, i64 %i
  %field = getelementptr inbounds i8, ptr %item, i64 4
  store i8 2, ptr %field
  ret i8 2
}
define i8 @constant.unsafe(ptr %p, i64 %i) {
  %at = getelementptr inbounds [2 x i8], ptr @table, i64 0, i64 1
  %two = load i8, ptr %at
  %field = getelementptr inbounds { i32, i8 }, ptr %p, i64 %i, i32 1
  store i8 %two, ptr %field
  ret i8 1
}

; A kept load may not promise more than the load that it replaces.
define i8 @promise(ptr %p) {
  %a = load i8, ptr %p, !range !{i8 0, i8 2}
  %b = load i8, ptr %p
  ret i8 %b
}
define i8 @promise.right(ptr %p) {
  %a = load i8, ptr %p
  ret i8 %a
}
define i8 @promise.wrong(ptr %p) {
  %a = load i8, ptr %p, !range !{i8 0, i8 2}
  ret i8 %a
}

; Effects keep their order.
define void @order(ptr %p) {
  call void @use(i8 1)
  call void @take(ptr %p)
  ret void
}
define void @order.wrong(ptr %p) {
  call void @take(ptr %p)
  call void @use(i8 1)
  ret void
}
define void @order.wrong_missing(ptr %p) {
  call void @use(i8 1)
  ret void
}

; A constant offset may move past an index only if that is not negative.
define ptr @steps(ptr %p, i32 %i) {
  %n = and i32 %i, 7
  %w = sext i32 %n to i64
  %field = getelementptr inbounds i8, ptr %p, i64 400
  %item = getelementptr inbounds [96 x i8], ptr %field, i64 %w
  ret ptr %item
}
define ptr @steps.right(ptr %p, i32 %i) {
  %n = and i32 %i, 7
  %w = zext nneg i32 %n to i64
  %item = getelementptr inbounds nuw [96 x i8], ptr %p, i64 %w
  %field = getelementptr inbounds nuw i8, ptr %item, i64 400
  ret ptr %field
}
define ptr @backwards(ptr %p, i64 %i) {
  %field = getelementptr inbounds i8, ptr %p, i64 400
  %item = getelementptr inbounds [96 x i8], ptr %field, i64 %i
  ret ptr %item
}
define ptr @backwards.unsafe(ptr %p, i64 %i) {
  %item = getelementptr inbounds [96 x i8], ptr %p, i64 %i
  %field = getelementptr inbounds i8, ptr %item, i64 400
  ret ptr %field
}
