; Functions of three numbers, with no undefined behaviour, in which every kind of move has a site.

@table = internal global [16 x i64] zeroinitializer

define internal i64 @mix(ptr %cell, i64 %x) noinline {
  %old = load i64, ptr %cell
  %scaled = mul i64 %old, 31
  %new = add i64 %scaled, %x
  store i64 %new, ptr %cell
  ret i64 %new
}

define i64 @loops(i64 %a, i64 %b, i64 %c) {
entry:
  %sum = alloca i64
  %row = alloca [16 x i64]
  call void @llvm.lifetime.start.p0(ptr %row)
  store i64 %a, ptr %sum
  %limit = and i64 %b, 15
  %last = getelementptr inbounds i8, ptr %row, i64 120
  %shifted = xor i64 %c, 123456789
  br label %fill
fill:
  %i = phi i64 [ 0, %entry ], [ %next, %fill ]
  %seed = phi i64 [ %c, %entry ], [ %stirred, %fill ]
  %stirred = mul i64 %seed, 123456789
  %slot = getelementptr inbounds i64, ptr %row, i64 %i
  store i64 %stirred, ptr %slot
  %copy = getelementptr inbounds i64, ptr @table, i64 %i
  store i64 %shifted, ptr %copy
  %next = add nuw nsw i64 %i, 1
  %full = icmp eq i64 %next, 16
  br i1 %full, label %test, label %fill
test:
  %j = phi i64 [ 0, %fill ], [ %after, %step ]
  %best = phi i64 [ %shifted, %fill ], [ %better, %step ]
  %more = icmp ult i64 %j, %limit
  br i1 %more, label %body, label %done
body:
  %at = getelementptr inbounds i64, ptr %row, i64 %j
  %item = load i64, ptr %at
  %end = load i64, ptr %last
  %after = add nuw nsw i64 %j, 1
  %tenth = icmp eq i64 %j, 10
  br i1 %tenth, label %rare, label %step
rare:
  %both = xor i64 %item, %end
  %noted = call i64 @mix(ptr @table, i64 10)
  store i64 %both, ptr %last
  br label %step
step:
  %better = call i64 @mix(ptr %sum, i64 %item)
  br label %test
done:
  %first = load i64, ptr %row
  %final = load i64, ptr %last
  %kept = load i64, ptr @table
  %total = call i64 @mix(ptr %sum, i64 %first)
  call void @llvm.lifetime.end.p0(ptr %row)
  %x = add i64 %total, %final
  %y = xor i64 %x, %best
  %z = sub i64 %y, %kept
  ret i64 %z
}

define i64 @checks(i64 %0, i64 %1, i64 %2) {
  %4 = add i64 %2, 5
  %5 = sub i64 %0, %1
  %6 = icmp eq i64 %1, 0
  br i1 %6, label %23, label %7
7:
  %8 = udiv i64 %0, %1
  %9 = trunc i64 %2 to i8
  %10 = icmp ugt i8 %9, 127
  br i1 %10, label %23, label %11
11:
  %12 = icmp ult i64 %8, 2
  %13 = icmp ne i64 %2, 1
  %14 = and i1 %12, %13
  br i1 %14, label %15, label %17
15:
  %16 = mul i64 %5, %4
  br label %19
17:
  %18 = shl i64 %4, 3
  switch i64 %2, label %19 [
    i64 2, label %23
    i64 7, label %23
  ]
19:
  %20 = phi i64 [ %16, %15 ], [ %18, %17 ]
  %21 = load i64, ptr @constant
  %22 = xor i64 %20, %21
  br label %23
23:
  %24 = phi i64 [ 0, %3 ], [ -1, %7 ], [ -1, %17 ], [ -1, %17 ], [ %22, %19 ]
  ret i64 %24
}

define i64 @codes(i64 %a, i64 %b, i64 %c) {
entry:
  %low = icmp ult i64 %a, 3
  br i1 %low, label %join, label %second
second:
  %same = icmp eq i64 %b, %c
  br i1 %same, label %join, label %third
third:
  %product = mul i64 %a, %b
  br label %join
join:
  %code = phi i64 [ 1000, %entry ], [ 1000, %second ], [ 5, %third ]
  %value = phi i64 [ %b, %entry ], [ %a, %second ], [ %product, %third ]
  %result = xor i64 %code, %value
  ret i64 %result
}

@constant = internal constant i64 99

define i64 @fields(i64 %a, i64 %b, i64 %c) {
entry:
  %record = alloca [40 x i64]
  %wide = getelementptr inbounds i8, ptr %record, i64 136
  %wider = getelementptr inbounds i8, ptr %record, i64 248
  store i64 %c, ptr %record
  store i64 %a, ptr %wide
  store i64 %b, ptr %wider
  %index = and i64 %c, 8
  %other = getelementptr inbounds i8, ptr @large, i64 %index
  %first = getelementptr inbounds i8, ptr %other, i64 1000
  %second = getelementptr inbounds i64, ptr %other, i64 127
  store i64 1, ptr %other
  store i64 %b, ptr %first
  store i64 %a, ptr %second
  switch i64 %a, label %rest [
    i64 0, label %join
    i64 1, label %near
    i64 2, label %near
    i64 7, label %join
    i64 13, label %distant
    i64 -1, label %near
  ]
near:
  %x = call i64 @mix(ptr %wide, i64 %b)
  br label %join
distant:
  %y = call i64 @mix(ptr %second, i64 %c)
  br label %join
rest:
  %z = call i64 @mix(ptr %record, i64 %b)
  br label %join
join:
  %chosen = phi i64 [ 3, %entry ], [ 3, %entry ], [ %x, %near ], [ %y, %distant ], [ %z, %rest ]
  %u = call i64 @mix(ptr %wider, i64 %chosen)
  %v = call i64 @mix(ptr %first, i64 %u)
  %w = call i64 @mix(ptr %other, i64 %v)
  %result = call i64 @mix(ptr %wide, i64 %w)
  ret i64 %result
}

@large = internal global [130 x i64] zeroinitializer

; The phis named %v are one variable, and those named %w another. %w1 outlives its slot.
define i64 @states(i64 %a, i64 %b, i64 %c) {
entry:
  br label %head
head:
  %v0 = phi i64 [ %a, %entry ], [ %v3, %latch ]
  %w0 = phi i64 [ %b, %entry ], [ %w3, %latch ]
  %n0 = phi i64 [ 0, %entry ], [ %count, %latch ]
  %n1 = phi i64 [ 1, %entry ], [ %mixed, %latch ]
  %n2 = phi i64 [ 2, %entry ], [ %n1, %latch ]
  %n3 = phi i64 [ 3, %entry ], [ %n2, %latch ]
  %n4 = phi i64 [ 4, %entry ], [ %n3, %latch ]
  %n5 = phi i64 [ 5, %entry ], [ %n4, %latch ]
  %n6 = phi i64 [ 6, %entry ], [ %n5, %latch ]
  %n7 = phi i64 [ 7, %entry ], [ %n6, %latch ]
  %n8 = phi i64 [ 8, %entry ], [ %n7, %latch ]
  %bits = lshr i64 %c, %n0
  %odd = trunc i64 %bits to i1
  br i1 %odd, label %swap, label %middle
swap:
  br label %middle
middle:
  %v1 = phi i64 [ %v0, %head ], [ %w0, %swap ]
  %w1 = phi i64 [ %w0, %head ], [ %v0, %swap ]
  %step = add i64 %v1, %n8
  %small = icmp ult i64 %step, 10
  br i1 %small, label %tail, label %test
test:
  %large = icmp ugt i64 %w1, 100
  br i1 %large, label %tail, label %keep
keep:
  br label %tail
tail:
  %v2 = phi i64 [ %step, %middle ], [ %step, %test ], [ %v1, %keep ]
  %w2 = phi i64 [ %w1, %middle ], [ 5, %test ], [ %w1, %keep ]
  %same = icmp eq i64 %v2, %w2
  br i1 %same, label %reset, label %latch
reset:
  br label %latch
latch:
  %v3 = phi i64 [ %v2, %tail ], [ %w1, %reset ]
  %w3 = phi i64 [ %w2, %tail ], [ %n1, %reset ]
  %mixed = xor i64 %w1, %v3
  %count = add i64 %n0, 1
  %more = icmp ult i64 %count, 12
  br i1 %more, label %head, label %done
done:
  %scaled = mul i64 %mixed, 31
  %result = add i64 %scaled, %w3
  ret i64 %result
}
