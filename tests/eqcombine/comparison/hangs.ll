; Two of InstCombine's folds undo each other here for ever.
define i32 @src(i32 %alt) personality ptr @unwinder {
entry:
  %got = invoke i32 @produce() to label %spin unwind label %failed

spin:
  %cur = phi i32 [ %got, %entry ], [ %alt, %spin ]
  %fixed = freeze i32 %got
  %ready = call i1 @poll(i32 %cur)
  br i1 %ready, label %done, label %spin

done:
  ret i32 %fixed

failed:
  %info = landingpad { ptr, i32 } cleanup
  ret i32 0
}

declare i32 @produce()
declare i1 @poll(i32)
declare i32 @unwinder(...)
