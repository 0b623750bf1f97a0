; Two rules match the compare. After one the multiplication goes; after the other it stays.
;
;   eqcombine explain examples/order.ll --engine worklist --order 1
;   eqcombine explain examples/order.ll --engine worklist --order 2

define i1 @is_own_negation(i32 %x) {
  %scaled = mul i32 %x, 11
  %negated = sub i32 0, %scaled
  %same = icmp eq i32 %scaled, %negated
  ret i1 %same
}
