%0 = type { i32, i64 }
%same = type { i8 }
%"a, b) %c" = type { i8, %same }
@"g, (\22" = global %"a, b) %c" zeroinitializer

declare i32 @"call( me"(i32, ptr)

define i32 @"quoted \0A}\0A"(i32 %"x, y", ptr %"0", i32 %-1, i32 %$.) {
"entry: ; [":
  %" = " = add i32 %"x, y", %-1
  %"label %x" = getelementptr %"a, b) %c", ptr %"0", i32 %$., i32 1
  %"\C3\A9 to i8" = call i32 @"call( me"(i32 %" = ", ptr @"g, (\22")
  %"!dbg" = sext i32 %"\C3\A9 to i8" to i64
  br label %"x, %y"
"x, %y":
  %i32 = phi i32 [ %" = ", %"entry: ; [" ], [ %i32, %"x, %y" ]
  store i64 %"!dbg", ptr %"label %x"
  br i1 poison, label %"x, %y", label %label
label:
  ret i32 %i32
}

define i64 @named_like_types(i64 %0, i32 %same) {
  %2 = alloca %0, i64 %0
  %3 = alloca %same, i32 %same
  %4 = getelementptr %0, ptr %2, i64 %0, i32 1
  %5 = load %0, ptr %2
  %6 = extractvalue %0 %5, 1
  %7 = call i32 @"call( me"(i32 %same, ptr byval(%same) %3)
  ret i64 %6
}
