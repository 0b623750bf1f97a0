; An operation on two selects can move into their arms. With one user that saves an instruction.
; With two, the first move would add one, so a worklist never makes it, though both together gain.
;
;   eqcombine compare examples/one_use.ll

define i32 @one_user(i1 %c, i32 noundef %a, i32 noundef %b) {
  %x = select i1 %c, i32 %a, i32 0
  %y = select i1 %c, i32 %b, i32 0
  %product = mul i32 %x, %y
  ret i32 %product
}

define i32 @two_users(i1 %c, i32 noundef %a, i32 noundef %b) {
  %x = select i1 %c, i32 %a, i32 0
  %y = select i1 %c, i32 %b, i32 0
  %product = mul i32 %x, %y
  %sum = add i32 %x, %y
  %mixed = xor i32 %product, %sum
  ret i32 %mixed
}
