declare void @use(i8)

; Loop phis that move together merge, and one that never moves goes.
define i8 @twins(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %i.next, %loop ]
  %j = phi i8 [ 5, %entry ], [ %j.next, %loop ]
  %k = phi i8 [ %n, %entry ], [ %k, %loop ]
  %i.next = add i8 %i, 1
  %j.next = add i8 %j, 1
  %more = icmp ult i8 %i, %k
  br i1 %more, label %loop, label %out
out:
  ret i8 %j
}
define i8 @twins.right(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %i.next, %loop ]
  %k = phi i8 [ %n, %entry ], [ %k, %loop ]
  %i.next = add i8 %i, 1
  %j = add i8 %i, 5
  %more = icmp ult i8 %i, %k
  br i1 %more, label %loop, label %out
out:
  ret i8 %j
}
define i8 @twins.right_still(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %i.next, %loop ]
  %j = phi i8 [ 5, %entry ], [ %j.next, %loop ]
  %i.next = add i8 %i, 1
  %j.next = add i8 %j, 1
  %more = icmp ult i8 %i, %n
  br i1 %more, label %loop, label %out
out:
  ret i8 %j
}
define i8 @twins.wrong(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %i.next, %loop ]
  %k = phi i8 [ %n, %entry ], [ %k, %loop ]
  %i.next = add i8 %i, 1
  %j = sub i8 5, %i
  %more = icmp ult i8 %i, %k
  br i1 %more, label %loop, label %out
out:
  ret i8 %j
}
define i8 @twins.wrong_start(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %i.next, %loop ]
  %j = phi i8 [ 6, %entry ], [ %j.next, %loop ]
  %k = phi i8 [ %n, %entry ], [ %k, %loop ]
  %i.next = add i8 %i, 1
  %j.next = add i8 %j, 1
  %more = icmp ult i8 %i, %k
  br i1 %more, label %loop, label %out
out:
  ret i8 %j
}
define i8 @twins.wrong_flag(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %i.next, %loop ]
  %j = phi i8 [ 5, %entry ], [ %j.next, %loop ]
  %k = phi i8 [ %n, %entry ], [ %k, %loop ]
  %i.next = add i8 %i, 1
  %j.next = add nuw i8 %j, 250
  %more = icmp ult i8 %i, %k
  br i1 %more, label %loop, label %out
out:
  ret i8 %j
}
define i8 @twins.unsafe_late(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %i.next, %loop ]
  %j = phi i8 [ 5, %entry ], [ %j.next, %loop ]
  %k = phi i8 [ %n, %entry ], [ %k, %loop ]
  %i.next = add i8 %i, 1
  %j.next = add i8 %j, 1
  %more = icmp ult i8 %i, %k
  br i1 %more, label %loop, label %out
out:
  %r = call i8 @llvm.umin.i8(i8 %j, i8 200)
  ret i8 %r
}

; Unrolling proves nothing.
define i8 @shape() {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ 1, %loop ]
  %more = icmp eq i8 %i, 0
  br i1 %more, label %loop, label %out
out:
  ret i8 %i
}
define i8 @shape.unproved() {
entry:
  ret i8 1
}

; The target computes one of the source's phis from two others.
define i8 @total(i8 noundef %x, i8 noundef %y) {
entry:
  %first = xor i8 %x, %y
  br label %loop
loop:
  %a = phi i8 [ %x, %entry ], [ %a.next, %loop ]
  %b = phi i8 [ %y, %entry ], [ %b.next, %loop ]
  %both = phi i8 [ %first, %entry ], [ %both.next, %loop ]
  %a.next = lshr i8 %a, 1
  %b.next = mul i8 %b, 3
  %both.next = xor i8 %a.next, %b.next
  %more = icmp ne i8 %a, 0
  br i1 %more, label %loop, label %out
out:
  ret i8 %both
}
define i8 @total.right(i8 noundef %x, i8 noundef %y) {
entry:
  br label %loop
loop:
  %a = phi i8 [ %x, %entry ], [ %a.next, %loop ]
  %b = phi i8 [ %y, %entry ], [ %b.next, %loop ]
  %both = xor i8 %a, %b
  %a.next = lshr i8 %a, 1
  %b.next = mul i8 %b, 3
  %more = icmp ne i8 %a, 0
  br i1 %more, label %loop, label %out
out:
  ret i8 %both
}
define i8 @total.wrong_later(i8 noundef %x, i8 noundef %y) {
entry:
  br label %loop
loop:
  %a = phi i8 [ %x, %entry ], [ %a.next, %loop ]
  %b = phi i8 [ %y, %entry ], [ %b, %loop ]
  %both = xor i8 %a, %b
  %a.next = lshr i8 %a, 1
  %more = icmp ne i8 %a, 0
  br i1 %more, label %loop, label %out
out:
  ret i8 %both
}

; The store is in the loop, but no iteration follows it.
define i8 @leaving(ptr noalias %p, i8 noundef %n) {
entry:
  store i8 7, ptr %p
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %latch ]
  %seen = load i8, ptr %p
  %next = add i8 %i, 1
  %done = icmp eq i8 %i, %n
  br i1 %done, label %stop, label %latch
stop:
  store i8 0, ptr %p
  br label %latch
latch:
  %more = phi i1 [ true, %loop ], [ false, %stop ]
  br i1 %more, label %loop, label %out
out:
  ret i8 %seen
}
define i8 @leaving.right(ptr noalias %p, i8 noundef %n) {
entry:
  store i8 7, ptr %p
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %latch ]
  %seen = load i8, ptr %p
  %next = add i8 %i, 1
  %done = icmp eq i8 %i, %n
  br i1 %done, label %stop, label %latch
stop:
  store i8 0, ptr %p
  br label %latch
latch:
  %more = phi i1 [ true, %loop ], [ false, %stop ]
  br i1 %more, label %loop, label %out
out:
  ret i8 7
}

; The outer loop sees a store that only leads round the inner one.
define i8 @nested(ptr noalias %p, i8 noundef %n) {
entry:
  store i8 7, ptr %p
  br label %outer
outer:
  %i = phi i8 [ 0, %entry ], [ 1, %latch ]
  %seen = load i8, ptr %p
  br label %inner
inner:
  %j = phi i8 [ 0, %outer ], [ %next, %body ]
  %done = icmp eq i8 %j, %n
  br i1 %done, label %latch, label %body
body:
  store i8 0, ptr %p
  %next = add i8 %j, 1
  br label %inner
latch:
  %more = icmp eq i8 %i, 0
  br i1 %more, label %outer, label %out
out:
  ret i8 %seen
}
define i8 @nested.wrong(ptr noalias %p, i8 noundef %n) {
entry:
  store i8 7, ptr %p
  br label %outer
outer:
  %i = phi i8 [ 0, %entry ], [ 1, %latch ]
  %seen = load i8, ptr %p
  br label %inner
inner:
  %j = phi i8 [ 0, %outer ], [ %next, %body ]
  %done = icmp eq i8 %j, %n
  br i1 %done, label %latch, label %body
body:
  store i8 0, ptr %p
  %next = add i8 %j, 1
  br label %inner
latch:
  %more = icmp eq i8 %i, 0
  br i1 %more, label %outer, label %out
out:
  ret i8 7
}

; A loop that never repeats may go.
define i8 @single_trip(i8 %x) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 1
  %sum = add i8 %x, %next
  %more = icmp ult i8 %next, 1
  br i1 %more, label %loop, label %out
out:
  ret i8 %sum
}
define i8 @single_trip.right(i8 %x) {
  %sum = add i8 %x, 1
  ret i8 %sum
}
