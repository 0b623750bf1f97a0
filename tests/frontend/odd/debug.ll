%x = type { i32, i32 }
@g = global %x zeroinitializer

define i32 @f(i32 %a, ptr %p) !dbg !3 {
  %slot = alloca i32, !DIAssignID !7
    #dbg_assign(i32 %a, !5, !DIExpression(), !7, ptr %slot, !DIExpression(), !6)
  %x = add i32 %a, 0, !dbg !6
    #dbg_value(i32 %x, !5, !DIExpression(), !6)
    #dbg_value(!DIArgList(i32 %x, i32 %a), !5, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !6)
    #dbg_value(ptr getelementptr (%x, ptr @g, i64 1), !5, !DIExpression(), !6)
  %unused = call i32 @llvm.ctpop.i32(i32 %a), !dbg !6
    #dbg_value(i32 %unused, !5, !DIExpression(), !6)
    #dbg_label(!8, !6)
  switch i32 %x, label %end [ i32 1, label %end ], !dbg !6
end:
    #dbg_declare(ptr %p, !5, !DIExpression(), !6)
  ret i32 %x, !dbg !6
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !4, unit: !0, spFlags: DISPFlagDefinition)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "v", scope: !3, file: !1)
!6 = !DILocation(line: 1, scope: !3)
!7 = distinct !DIAssignID()
!8 = !DILabel(scope: !3, name: "l", file: !1, line: 1)
