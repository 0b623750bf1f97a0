; The minimum of two complements, complemented again, is a maximum.
;
;   eqcombine opt examples/nots.ll

define i32 @larger(i32 %a, i32 %b) {
  %na = xor i32 %a, -1
  %nb = xor i32 %b, -1
  %less = icmp slt i32 %na, %nb
  %min = select i1 %less, i32 %na, i32 %nb
  %r = xor i32 %min, -1
  ret i32 %r
}
