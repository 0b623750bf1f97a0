; Functions whose blocks differ.

declare void @use(i8)
declare void @other(i8)
declare void @take(ptr)
declare i32 @personality(...)
@squares = private constant [4 x i8] c"\00\01\04\09"

define i8 @flatten(i8 %x, i8 %y) {
  %c = icmp slt i8 %x, %y
  br i1 %c, label %less, label %join
less:
  %d = sub nsw i8 %y, %x
  br label %join
join:
  %r = phi i8 [ %d, %less ], [ 0, %0 ]
  ret i8 %r
}
define i8 @flatten.right(i8 %x, i8 %y) {
  %c = icmp sge i8 %x, %y
  %d = sub nsw i8 %y, %x
  %r = select i1 %c, i8 0, i8 %d
  ret i8 %r
}
define i8 @flatten.wrong(i8 %x, i8 %y) {
  %c = icmp slt i8 %x, %y
  %d = sub nsw i8 %y, %x
  %mask = sext i1 %c to i8
  %r = and i8 %mask, %d
  ret i8 %r
}

; The second test is known on one edge.
define void @thread(i1 %a, i1 %b) {
  br i1 %a, label %first, label %join
first:
  call void @use(i8 1)
  br label %join
join:
  %c = phi i1 [ true, %first ], [ %b, %0 ]
  br i1 %c, label %second, label %out
second:
  call void @other(i8 2)
  br label %out
out:
  ret void
}
define void @thread.right(i1 %a, i1 %b) {
  br i1 %a, label %first, label %join
first:
  call void @use(i8 1)
  call void @other(i8 2)
  ret void
join:
  br i1 %b, label %second, label %out
second:
  call void @other(i8 2)
  br label %out
out:
  ret void
}
define void @thread.wrong_order(i1 %a, i1 %b) {
  br i1 %a, label %first, label %join
first:
  call void @other(i8 2)
  call void @use(i8 1)
  ret void
join:
  br i1 %b, label %second, label %out
second:
  call void @other(i8 2)
  br label %out
out:
  ret void
}
define void @thread.wrong_twice(i1 %a, i1 %b) {
  br i1 %a, label %first, label %join
first:
  call void @use(i8 1)
  call void @other(i8 2)
  br label %second
join:
  br i1 %b, label %second, label %out
second:
  call void @other(i8 2)
  br label %out
out:
  ret void
}

; The second condition may be poison where the first is false.
define void @merge(i1 %a, i1 %b) {
  br i1 %a, label %inner, label %out
inner:
  br i1 %b, label %both, label %out
both:
  call void @use(i8 0)
  br label %out
out:
  ret void
}
define void @merge.right(i1 %a, i1 %b) {
  %c = select i1 %a, i1 %b, i1 false
  br i1 %c, label %both, label %out
both:
  call void @use(i8 0)
  br label %out
out:
  ret void
}
define void @merge.wrong(i1 %a, i1 %b) {
  %c = and i1 %a, %b
  br i1 %c, label %both, label %out
both:
  call void @use(i8 0)
  br label %out
out:
  ret void
}

define i8 @square(i8 %x) {
  switch i8 %x, label %out [ i8 1, label %one i8 2, label %two i8 3, label %three ]
one:
  br label %out
two:
  br label %out
three:
  br label %out
out:
  %r = phi i8 [ 0, %0 ], [ 1, %one ], [ 4, %two ], [ 9, %three ]
  ret i8 %r
}
define i8 @square.right_table(i8 %x) {
  %small = icmp ult i8 %x, 4
  br i1 %small, label %look, label %none
look:
  %at = getelementptr inbounds i8, ptr @squares, i8 %x
  %r = load i8, ptr %at
  ret i8 %r
none:
  ret i8 0
}
define i8 @square.unsafe_past_the_end(i8 %x) {
  %small = icmp ult i8 %x, 5
  br i1 %small, label %look, label %none
look:
  %at = getelementptr inbounds i8, ptr @squares, i8 %x
  %r = load i8, ptr %at
  ret i8 %r
none:
  ret i8 0
}

; Stores sink out of the arms, but none may appear on a path that had none.
define void @sink(i1 %c, i1 %d, ptr dereferenceable(1) %p) {
  br i1 %c, label %yes, label %no
yes:
  store i8 1, ptr %p
  ret void
no:
  br i1 %d, label %two, label %out
two:
  store i8 2, ptr %p
  br label %out
out:
  ret void
}
define void @sink.right(i1 %c, i1 %d, ptr dereferenceable(1) %p) {
  %any = select i1 %c, i1 true, i1 %d
  br i1 %any, label %write, label %out
write:
  %v = select i1 %c, i8 1, i8 2
  store i8 %v, ptr %p
  br label %out
out:
  ret void
}
define void @sink.unproved_racy(i1 %c, i1 %d, ptr dereferenceable(1) %p) {
  %old = load i8, ptr %p
  %second = select i1 %d, i8 2, i8 %old
  %v = select i1 %c, i8 1, i8 %second
  store i8 %v, ptr %p
  ret void
}

define void @cleanup(ptr %p) personality ptr @personality {
  invoke void @use(i8 0) to label %out unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
out:
  ret void
}
define void @cleanup.right(ptr %p) personality ptr @personality {
  call void @use(i8 0)
  ret void
}
define void @cleanup.unproved_nounwind(ptr %p) personality ptr @personality {
  call void @use(i8 0) nounwind
  ret void
}

define void @count(i8 noundef %n) {
  br label %head
head:
  %i = phi i8 [ 0, %0 ], [ %next, %body ]
  %more = icmp slt i8 %i, %n
  br i1 %more, label %body, label %out
body:
  call void @use(i8 %i)
  %next = add nsw i8 %i, 1
  br label %head
out:
  ret void
}
define void @count.right_rotated(i8 noundef %n) {
  %any = icmp sgt i8 %n, 0
  br i1 %any, label %body, label %out
body:
  %i = phi i8 [ 0, %0 ], [ %next, %body ]
  call void @use(i8 %i)
  %next = add nuw nsw i8 %i, 1
  %more = icmp slt i8 %next, %n
  br i1 %more, label %body, label %out
out:
  ret void
}
define void @count.wrong_unguarded(i8 noundef %n) {
  br label %body
body:
  %i = phi i8 [ 0, %0 ], [ %next, %body ]
  call void @use(i8 %i)
  %next = add nsw i8 %i, 1
  %more = icmp slt i8 %next, %n
  br i1 %more, label %body, label %out
out:
  ret void
}
define void @count.right_downwards(i8 noundef %n) {
  br label %head
head:
  %left = phi i8 [ %n, %0 ], [ %fewer, %body ]
  %i = sub i8 %n, %left
  %more = icmp slt i8 %i, %n
  br i1 %more, label %body, label %out
body:
  call void @use(i8 %i)
  %fewer = add i8 %left, -1
  br label %head
out:
  ret void
}

; One freeze before a loop has one value in all iterations.
define void @once(i8 %x, i1 %again) {
  %f = freeze i8 %x
  br label %loop
loop:
  call void @use(i8 %f)
  br i1 %again, label %loop, label %out
out:
  ret void
}
define void @once.unsafe(i8 %x, i1 %again) {
  br label %loop
loop:
  %f = freeze i8 %x
  call void @use(i8 %f)
  br i1 %again, label %loop, label %out
out:
  ret void
}

; A callee sees what was stored before it, once it can reach the alloca.
define void @visible() {
  %a = alloca i8
  store i8 1, ptr %a
  call void @use(i8 0)
  store i8 2, ptr %a
  call void @take(ptr %a)
  store i8 3, ptr %a
  call void @use(i8 0)
  ret void
}
define void @visible.right() {
  %a = alloca i8
  call void @use(i8 0)
  store i8 2, ptr %a
  call void @take(ptr nonnull %a)
  store i8 3, ptr %a
  call void @use(i8 0)
  ret void
}
define void @visible.unsafe_escaped() {
  %a = alloca i8
  store i8 2, ptr %a
  call void @use(i8 0)
  call void @take(ptr %a)
  call void @use(i8 0)
  ret void
}
define void @visible.unsafe_never_stored() {
  %a = alloca i8
  call void @use(i8 0)
  call void @take(ptr %a)
  store i8 3, ptr %a
  call void @use(i8 0)
  ret void
}
define void @visible.unproved_tail() {
  %a = alloca i8
  store i8 2, ptr %a
  call void @use(i8 0)
  call void @take(ptr %a)
  store i8 3, ptr %a
  tail call void @use(i8 0)
  ret void
}

; A function may gain the attributes that hold of it.
define i8 @infer(ptr %p) {
  %v = load i8, ptr %p
  %r = and i8 %v, 15
  ret i8 %r
}
define range(i8 0, 16) i8 @infer.right(ptr readonly captures(none) %p) nounwind memory(argmem: read) {
  %v = load i8, ptr %p
  %r = and i8 %v, 15
  ret i8 %r
}
define range(i8 0, 15) i8 @infer.unsafe_range(ptr %p) {
  %v = load i8, ptr %p
  %r = and i8 %v, 15
  ret i8 %r
}
define i8 @infer.unsafe_memory(ptr %p) memory(none) {
  %v = load i8, ptr %p
  %r = and i8 %v, 15
  ret i8 %r
}
define ptr @indirect(ptr %f) {
  %r = call ptr %f()
  ret ptr %r
}
define ptr @indirect.unproved(ptr %f) {
  %r = call nonnull ptr %f()
  ret ptr %r
}
