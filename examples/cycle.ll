; A complement can stand outside a minimum or inside it, and each place helps some other fold.
; A worklist that may move it both ways never stops.
;
;   eqcombine opt examples/cycle.ll --engine worklist --both-ways

define i8 @not_of_min(i8 %a, i8 %b) {
  %min = call i8 @llvm.smin.i8(i8 %a, i8 %b)
  %not = xor i8 %min, -1
  ret i8 %not
}
