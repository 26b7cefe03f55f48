; Switches, divisions by constants, short copies and joined conditions need no call, divide or flag in a register.

define i32 @is_blank(i8 %c) {
  switch i8 %c, label %no [ i8 9, label %yes  i8 10, label %yes  i8 13, label %yes  i8 32, label %yes ]
yes:
  ret i32 7
no:
  ret i32 3
}

define i32 @digit(i32 %x) {
  %rest = urem i32 %x, 10
  ret i32 %rest
}

define void @copy(ptr %to, ptr %from) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 15, i1 false)
  ret void
}

define i32 @between(i32 %x, i32 %low, i32 %high) {
entry:
  %above = icmp sge i32 %x, %low
  %below = icmp slt i32 %x, %high
  %both = and i1 %above, %below
  br i1 %both, label %inside, label %exit
inside:
  %digit = tail call i32 @digit(i32 %x)
  br label %exit
exit:
  %result = phi i32 [ %digit, %inside ], [ 0, %entry ]
  ret i32 %result
}
