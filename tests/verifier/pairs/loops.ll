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
