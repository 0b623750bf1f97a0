; A solver is slow to see that wide sums associate.
define i64 @sum(i64 %a, i64 %b, i64 %c) {
  %s = add i64 %a, %b
  %t = sub i64 %c, %s
  %r = add i64 %t, %a
  ret i64 %r
}
define i64 @sum.right(i64 %a, i64 %b, i64 %c) {
  %r = sub i64 %c, %b
  ret i64 %r
}
define i64 @sum.wrong_flag(i64 %a, i64 %b, i64 %c) {
  %r = sub nsw i64 %c, %b
  ret i64 %r
}
define i64 @sum.wrong_order(i64 %a, i64 %b, i64 %c) {
  %r = sub i64 %b, %c
  ret i64 %r
}

define i64 @exact(i64 %a, i64 %b, i64 %c) {
  %s = add nsw i64 %a, %b
  %t = sub nsw i64 %s, %c
  %r = sub nsw i64 %t, %b
  ret i64 %r
}
define i64 @exact.right(i64 %a, i64 %b, i64 %c) {
  %r = sub nsw i64 %a, %c
  ret i64 %r
}
define i64 @exact.wrong_flag(i64 %a, i64 %b, i64 %c) {
  %r = sub nuw nsw i64 %a, %c
  ret i64 %r
}

define i64 @wraps(i64 %a, i64 %b, i64 %c) {
  %s = add i64 %a, %b
  %t = sub nsw i64 %s, %c
  %r = sub nsw i64 %t, %b
  ret i64 %r
}
define i64 @wraps.wrong(i64 %a, i64 %b, i64 %c) {
  %r = sub nsw i64 %a, %c
  ret i64 %r
}

; Two reads of undef need not add up to an even number, and a term that cancels can be poison.
define i8 @twice(i8 %a, i8 %b) {
  %r = shl i8 %a, 1
  ret i8 %r
}
define i8 @twice.wrong_reads(i8 %a, i8 %b) {
  %r = add i8 %a, %a
  ret i8 %r
}
define i8 @twice.wrong_poison(i8 %a, i8 %b) {
  %d = shl i8 %a, 1
  %z = mul i8 %b, 0
  %r = add i8 %d, %z
  ret i8 %r
}

define ptr @address(ptr %p, ptr %q, i64 %i) {
  %n = shl i64 %i, 3
  %a = getelementptr inbounds i8, ptr %p, i64 16
  %r = getelementptr i8, ptr %a, i64 %n
  ret ptr %r
}
define ptr @address.right(ptr %p, ptr %q, i64 %i) {
  %a = getelementptr i64, ptr %p, i64 %i
  %r = getelementptr i8, ptr %a, i64 16
  ret ptr %r
}
define ptr @address.wrong_base(ptr %p, ptr %q, i64 %i) {
  %a = getelementptr i64, ptr %q, i64 %i
  %r = getelementptr i8, ptr %a, i64 16
  ret ptr %r
}

define i64 @product(i32 range(i32 0, -2147483648) noundef %a, i32 range(i32 0, -2147483648) noundef %b) {
  %m = mul nsw i32 %a, %b
  %r = sext i32 %m to i64
  ret i64 %r
}
define i64 @product.right(i32 range(i32 0, -2147483648) noundef %a, i32 range(i32 0, -2147483648) noundef %b) {
  %m = mul nsw i32 %a, %b
  %r = zext nneg i32 %m to i64
  ret i64 %r
}

define i64 @wrapped(i8 range(i8 0, -128) noundef %a, i8 range(i8 0, -128) noundef %b) {
  %m = mul i8 %a, %b
  %r = sext i8 %m to i64
  ret i64 %r
}
define i64 @wrapped.wrong(i8 range(i8 0, -128) noundef %a, i8 range(i8 0, -128) noundef %b) {
  %m = mul i8 %a, %b
  %r = zext i8 %m to i64
  ret i64 %r
}

define i1 @overflows(i32 noundef %a, i32 noundef %b) {
  %q = udiv i32 -1, %a
  %r = icmp ult i32 %q, %b
  ret i1 %r
}
define i1 @overflows.right(i32 noundef %a, i32 noundef %b) {
  %m = call { i32, i1 } @llvm.umul.with.overflow.i32(i32 %a, i32 %b)
  %r = extractvalue { i32, i1 } %m, 1
  ret i1 %r
}
define i1 @overflows.unsafe_signed(i32 noundef %a, i32 noundef %b) {
  %m = call { i32, i1 } @llvm.smul.with.overflow.i32(i32 %a, i32 %b)
  %r = extractvalue { i32, i1 } %m, 1
  ret i1 %r
}

; One operation may be done in the narrow type, but not two.
define float @widened(float %a, float %b) {
  %x = fpext float %a to double
  %y = fpext float %b to double
  %m = fmul ninf double %x, %y
  %r = fptrunc double %m to float
  ret float %r
}
define float @widened.right(float %a, float %b) {
  %r = fmul float %b, %a
  ret float %r
}
define float @widened.unsafe_overflow(float %a, float %b) {
  %r = fmul ninf float %a, %b
  ret float %r
}

define float @rounded_once(float %a, float %b) {
  %x = fpext float %a to double
  %y = fpext float %b to double
  %m = fmul double %x, %y
  %s = fadd double %m, %y
  %r = fptrunc double %s to float
  ret float %r
}
define float @rounded_once.unsafe(float %a, float %b) {
  %m = fmul float %a, %b
  %r = fadd float %m, %b
  ret float %r
}

define float @third(float %a) {
  %r = fdiv arcp float %a, 3.0
  ret float %r
}
define float @third.right(float %a) {
  %r = fmul arcp float %a, 0x3FD5555560000000
  ret float %r
}

define float @exact_third(float %a) {
  %r = fdiv float %a, 3.0
  ret float %r
}
define float @exact_third.unsafe(float %a) {
  %r = fmul float %a, 0x3FD5555560000000
  ret float %r
}
