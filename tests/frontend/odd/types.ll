target datalayout = "e-p1:32:32-p7:160:256:256:32-ni:7-A5"

%packed = type <{ i8, i32 }>
%empty = type {}
%none = type <{}>
%unknown = type opaque
@g = global [4 x i32] zeroinitializer
@far = addrspace(1) global i8 0
@u = external global %unknown

declare void @use(...)

define void @integers(i1 %a, i24 %b, i128 %c, i9999 %d) {
  %1 = xor i1 %a, true
  %2 = shl nuw nsw i24 %b, -8388608
  %3 = udiv exact i128 %c, -1
  %4 = or disjoint i9999 %d, 3
  %5 = trunc nuw i9999 %4 to i24
  %6 = icmp samesign ult i24 %5, %2
  %7 = call range(i24 0, 25) i24 @llvm.ctlz.i24(i24 %b, i1 true)
  %8 = tail call noundef i24 @llvm.abs.i24(i24 noundef %b, i1 false)
  %9 = call { i24, i1 } @llvm.sadd.with.overflow.i24(i24 %b, i24 1)
  %10 = call i8 @llvm.ucmp.i8.i24(i24 %b, i24 undef)
  ret void
}

define void @floats(half %h, bfloat %b, float %f, double %d, x86_fp80 %x, fp128 %q, ppc_fp128 %p) {
  %1 = fadd fast half %h, 0xH7E01
  %2 = fmul nnan bfloat %b, 0xR3F80
  %3 = fsub nsz arcp float %f, 0x7FF4000000000000
  %4 = fdiv double %d, -0.0
  %5 = frem x86_fp80 %x, 0xK3FFF8000000000000000
  %6 = fcmp ninf uno fp128 %q, 0xL00000000000000003FFF000000000000
  %7 = fneg ppc_fp128 %p
  %8 = fmul float %f, 0x36A0000000000000
  %9 = call { float, i32 } @llvm.frexp.f32.i32(float %f)
  %10 = call nofpclass(nan inf) float @llvm.fabs.f32(float nofpclass(nan) 1.0)
  %11 = call half @llvm.fptrunc.round.f16.f32(float %f, metadata !"round.upward")
  %12 = select nsz i1 %6, bfloat %2, bfloat %b
  ret void
}

define void @vectors(<2 x i8> %v, <vscale x 4 x i32> %s, <2 x ptr> %p, <512 x i1> %w, ptr %q) {
  %1 = add <2 x i8> %v, <i8 poison, i8 undef>
  %2 = mul <vscale x 4 x i32> %s, splat (i32 3)
  %3 = shufflevector <vscale x 4 x i32> %2, <vscale x 4 x i32> poison, <vscale x 2 x i32> zeroinitializer
  %4 = shufflevector <2 x i8> %1, <2 x i8> <i8 ptrtoint (ptr @g to i8), i8 1>, <3 x i32> <i32 0, i32 poison, i32 3>
  %5 = getelementptr inbounds %packed, <2 x ptr> %p, i64 1, <2 x i32> splat (i32 1)
  %6 = getelementptr <vscale x 4 x i32>, ptr %q, i64 1, i64 2
  %7 = icmp eq <2 x ptr> %5, <ptr null, ptr @g>
  %8 = bitcast <512 x i1> %w to i512
  %9 = extractelement <vscale x 4 x i32> %s, i8 9
  %10 = getelementptr i8, ptr %q, <2 x i8> %v
  %11 = icmp ne <2 x ptr> %p, zeroinitializer
  ret void
}

define void @aggregates(i1 %c, %packed %p, %empty %e, [2 x %none] %n, target("spirv.Image", i8, 1) %t) {
  %1 = select i1 %c, %packed %p, %packed <{ i8 1, i32 poison }>
  %2 = select i1 %c, %empty %e, %empty zeroinitializer
  %3 = extractvalue [2 x %none] %n, 1
  %4 = insertvalue { [2 x i8], <{ i1 }> } { [2 x i8] c"],", <{ i1 }> undef }, i1 %c, 1, 0
  %5 = select i1 %c, target("spirv.Image", i8, 1) %t, target("spirv.Image", i8, 1) poison
  %6 = freeze [2 x [1 x i16]] [[1 x i16] [i16 1], [1 x i16] zeroinitializer]
  %7 = freeze %none %3
  ret void
}

define void @pointers(ptr %p, ptr addrspace(1) %f, ptr addrspace(7) %fat, i64 %i) {
  %a = alloca inalloca i32, i64 %i, align 8, addrspace(5)
  %1 = getelementptr nusw nuw i32, ptr addrspace(1) %f, i64 %i
  %2 = addrspacecast ptr addrspace(1) %1 to ptr
  %3 = getelementptr i8, ptr addrspace(7) %fat, i32 1
  %4 = getelementptr [0 x %empty], ptr %p, i128 1, i8 2
  %5 = getelementptr i8, ptr %p
  %6 = ptrtoaddr ptr %p to i64
  %7 = load volatile i8, ptr getelementptr inbounds inrange(-4, 4) ([4 x i32], ptr @g, i64 0, i64 1)
  %8 = load atomic volatile i8, ptr addrspace(1) @far syncscope("a, %b") seq_cst, align 1
  %9 = cmpxchg weak volatile ptr %p, i64 %i, i64 0 acq_rel monotonic
  %10 = atomicrmw fmax ptr %2, float 1.0 monotonic
  %11 = va_arg ptr %p, %packed
  %12 = add i64 %i, sub (i64 ptrtoint (ptr @u to i64), i64 ptrtoint (ptr @g to i64))
  store ptr getelementptr (i8, ptr null, i64 ptrtoint (ptr @g to i64)), ptr addrspacecast (ptr addrspace(1) @far to ptr)
  fence syncscope("singlethread") acquire
  ret void
}

define void @arguments(ptr %p) {
  call void (...) @use(ptr byval([2 x { i32, [2 x i8] }]) align 4 @g, ptr %p)
  call void (...) @use(ptr noundef byval({ i8, <2 x i8> }) getelementptr (i8, ptr @g, i64 4))
  call void (...) @use(ptr initializes((0, 4), (8, 12)) captures(address, ret: provenance) null)
  call void (...) @use(i32 range(i32 0, 5) 3, i32 "a b"="c [" 4, [2 x i8] c" [", <2 x i8> splat (i8 1))
  call void (...) @use(ptr no_cfi @use, ptr ptrauth (ptr @g, i32 0), { i8 } { i8 1 }, ptr align 4 @g)
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 8), "nonnull"(ptr @g) ]
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
