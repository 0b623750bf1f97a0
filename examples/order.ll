; Two rules match here. One of them leaves code that the other no longer matches.
;
;   eqcombine explain examples/order.ll --engine worklist --order 1
;   eqcombine explain examples/order.ll --engine worklist --order 2

define i32 @is_bit_five(i32 %n) {
  %bit = shl i32 1, %n
  %masked = and i32 %bit, 32
  %set = icmp ne i32 %masked, 0
  %wide = zext i1 %set to i32
  ret i32 %wide
}
