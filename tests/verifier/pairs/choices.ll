declare void @use(i8)
declare void @show(half)

; A freeze has one value for all its users.
define void @frozen(i8 %x) {
  %f = freeze i8 %x
  call void @use(i8 %f)
  call void @use(i8 %f)
  %dead = add i8 %x, 1
  ret void
}
define void @frozen.right(i8 %x) {
  %f = freeze i8 %x
  call void @use(i8 %f)
  call void @use(i8 %f)
  ret void
}
define void @frozen.unsafe(i8 %x) {
  %f = freeze i8 %x
  call void @use(i8 %f)
  %g = freeze i8 %x
  call void @use(i8 %g)
  %dead = add i8 %x, 1
  ret void
}
define void @frozen.wrong(i8 %x) {
  %f = freeze i8 %x
  call void @use(i8 %x)
  call void @use(i8 %x)
  %dead = add i8 %x, 1
  ret void
}

; A frozen poison may be any value, but only one.
define void @picked() {
  %f = freeze i8 poison
  call void @use(i8 %f)
  call void @use(i8 %f)
  ret void
}
define void @picked.unsafe() {
  %f = freeze i8 poison
  call void @use(i8 1)
  call void @use(i8 2)
  ret void
}
define void @picked.unsafe_kept() {
  %f = freeze i8 poison
  call void @use(i8 1)
  call void @use(i8 %f)
  ret void
}

; Its value cannot be picked to suit what depends on it.
define i1 @circular() {
  %f = freeze i8 poison
  %a = add i8 %f, 1
  %b = add i8 %a, 1
  %c = add i8 %b, 1
  %d = add i8 %c, 1
  %e = add i8 %d, 1
  %same = icmp eq i8 %e, %f
  ret i1 %same
}
define i1 @circular.right() {
  %f = freeze i8 poison
  %a = add i8 %f, 1
  %b = add i8 %a, 1
  %c = add i8 %b, 1
  %d = add i8 %c, 1
  %e = add i8 %d, 1
  %same = icmp eq i8 %e, %f
  ret i1 false
}
define i1 @circular.wrong() {
  %f = add i8 0, 0
  %a = add i8 %f, 1
  %b = add i8 %a, 1
  %c = add i8 %b, 1
  %d = add i8 %c, 1
  %e = add i8 %d, 1
  %same = icmp eq i8 %e, %f
  ret i1 true
}

; Each computed NaN is a choice too.
define void @floats(half %x, half %y) {
  %n = fneg half %y
  %d = fsub half %x, %n
  %m = fmul half %d, %y
  call void @show(half %m)
  call void @show(half %d)
  ret void
}
define void @floats.right(half %x, half %y) {
  %n = fneg half %y
  %d = fadd half %y, %x
  %m = fmul half %d, %y
  call void @show(half %m)
  call void @show(half %d)
  ret void
}
define void @floats.wrong(half %x, half %y) {
  %n = fneg half %y
  %d = fadd nnan half %y, %x
  %m = fmul half %d, %y
  call void @show(half %m)
  call void @show(half %d)
  ret void
}
