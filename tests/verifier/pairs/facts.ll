declare void @use(i8)
declare void @llvm.assume(i1)

; A dominating branch says something of its own side only.
define i8 @branch(i8 %x) {
  %small = icmp ult i8 %x, 8
  br i1 %small, label %yes, label %no
yes:
  %low = and i8 %x, 7
  ret i8 %low
no:
  %also = and i8 %x, 7
  ret i8 %also
}
define i8 @branch.right(i8 %x) {
  %small = icmp ult i8 %x, 8
  br i1 %small, label %yes, label %no
yes:
  %low = and i8 %x, 7
  ret i8 %x
no:
  %also = and i8 %x, 7
  ret i8 %also
}
define i8 @branch.wrong(i8 %x) {
  %small = icmp ult i8 %x, 8
  br i1 %small, label %yes, label %no
yes:
  %low = and i8 %x, 7
  ret i8 %low
no:
  %also = and i8 %x, 7
  ret i8 %x
}

; What holds on every edge holds at the join.
define i1 @edges(i8 noundef %x) {
  switch i8 %x, label %other [ i8 1, label %join i8 2, label %join ]
other:
  %nine = icmp eq i8 %x, 9
  br i1 %nine, label %join, label %out
join:
  %a = icmp ult i8 %x, 10
  ret i1 %a
out:
  ret i1 false
}
define i1 @edges.right(i8 noundef %x) {
  switch i8 %x, label %other [ i8 1, label %join i8 2, label %join ]
other:
  %nine = icmp eq i8 %x, 9
  br i1 %nine, label %join, label %out
join:
  %a = icmp ult i8 %x, 10
  ret i1 true
out:
  ret i1 false
}
define i1 @edges.wrong(i8 noundef %x) {
  switch i8 %x, label %other [ i8 1, label %join i8 2, label %join ]
other:
  %nine = icmp eq i8 %x, 9
  br i1 %nine, label %join, label %out
join:
  %a = icmp ult i8 %x, 9
  ret i1 %a
out:
  ret i1 false
}

; A phi is a select, and an operation moves through it.
define i8 @diamond(i1 %c, i8 %x) {
  br i1 %c, label %yes, label %no
yes:
  br label %join
no:
  br label %join
join:
  %p = phi i8 [ 1, %yes ], [ 2, %no ]
  %r = mul i8 %p, 3
  ret i8 %r
}
define i8 @diamond.right(i1 %c, i8 %x) {
  br i1 %c, label %yes, label %no
yes:
  br label %join
no:
  br label %join
join:
  %p = phi i8 [ 1, %yes ], [ 2, %no ]
  %r = select i1 %c, i8 3, i8 6
  ret i8 %r
}
define i8 @diamond.right_phi(i1 %c, i8 %x) {
  br i1 %c, label %yes, label %no
yes:
  br label %join
no:
  br label %join
join:
  %p = phi i8 [ 1, %yes ], [ 2, %no ]
  %r = phi i8 [ 3, %yes ], [ 6, %no ]
  ret i8 %r
}
define i8 @diamond.wrong(i1 %c, i8 %x) {
  br i1 %c, label %yes, label %no
yes:
  br label %join
no:
  br label %join
join:
  %p = phi i8 [ 1, %yes ], [ 2, %no ]
  %r = select i1 %c, i8 6, i8 3
  ret i8 %r
}

; A block may be emptied once its branch is decided.
define void @dead(i8 noundef range(i8 0, 4) %x) {
  %small = icmp ult i8 %x, 4
  br i1 %small, label %out, label %never
never:
  call void @use(i8 %x)
  br label %out
out:
  ret void
}
define void @dead.right(i8 noundef range(i8 0, 4) %x) {
  %small = icmp ult i8 %x, 4
  br i1 true, label %out, label %never
never:
  br label %out
out:
  ret void
}
define void @dead.wrong(i8 noundef range(i8 0, 4) %x) {
  %small = icmp ult i8 %x, 4
  br i1 false, label %out, label %never
never:
  call void @use(i8 %x)
  br label %out
out:
  ret void
}

; An assume counts after the call before it has returned.
define i8 @assumed(i8 noundef %x) {
  call void @use(i8 %x)
  %one = icmp eq i8 %x, 1
  call void @llvm.assume(i1 %one)
  ret i8 %x
}
define i8 @assumed.right(i8 noundef %x) {
  call void @use(i8 %x)
  %one = icmp eq i8 %x, 1
  call void @llvm.assume(i1 %one)
  ret i8 1
}
define i8 @assumed.wrong(i8 noundef %x) {
  call void @use(i8 1)
  %one = icmp eq i8 %x, 1
  call void @llvm.assume(i1 %one)
  ret i8 %x
}
define i8 @assumed.wrong_assume(i8 noundef %x) {
  call void @use(i8 %x)
  %one = icmp eq i8 %x, 2
  call void @llvm.assume(i1 %one)
  ret i8 %x
}

; A division may move only to where it cannot trap.
define i8 @divides(i8 %x, i8 noundef %y) {
  %zero = icmp eq i8 %y, 0
  br i1 %zero, label %out, label %safe
safe:
  %q = udiv i8 %x, %y
  ret i8 %q
out:
  ret i8 0
}
define i8 @divides.right(i8 %x, i8 noundef %y) {
  %zero = icmp eq i8 %y, 0
  br i1 %zero, label %out, label %safe
safe:
  %q = udiv i8 %x, %y
  %unused = urem i8 1, %y
  ret i8 %q
out:
  ret i8 0
}
define i8 @divides.wrong(i8 %x, i8 noundef %y) {
  %zero = icmp eq i8 %y, 0
  %q = udiv i8 %x, %y
  br i1 %zero, label %out, label %safe
safe:
  ret i8 %q
out:
  ret i8 0
}

; An attribute of a call makes poison undefined behaviour.
define void @demands(i8 %x) {
  %y = add nsw i8 %x, 1
  call void @use(i8 %y)
  ret void
}
define void @demands.right(i8 %x) {
  %y = add i8 %x, 1
  call void @use(i8 %y)
  ret void
}
define void @demands.wrong(i8 %x) {
  %y = add nsw i8 %x, 1
  call void @use(i8 noundef %y)
  ret void
}
