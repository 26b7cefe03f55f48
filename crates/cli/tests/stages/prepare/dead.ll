; An unused cycle of a phi and its sum goes, and a volatile load stays.
; targets: x86-64

define void @spin(i32 %a, ptr %flag) {
entry:
  %slot = alloca i32
  store i32 %a, ptr %slot
  %v = load i32, ptr %slot
  br label %loop
loop:
  %count = phi i32 [ %v, %entry ], [ %next, %loop ]
  %next = add i32 %count, 1
  %unused = load volatile i32, ptr %flag
  %more = load volatile i1, ptr %flag
  br i1 %more, label %loop, label %done
done:
  ret void
}
