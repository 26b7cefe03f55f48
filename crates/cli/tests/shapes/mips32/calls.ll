; Calls go through $t9 with their delay slots filled, and $gp is reloaded only where it is read again.
declare void @takes(i32, double)

define void @calls_twice(double %x) {
  call void @takes(i32 1, double %x)
  call void @takes(i32 2, double 0.0)
  ret void
}

define internal i32 @local(i32 %x) {
  %next = add i32 %x, 1
  ret i32 %next
}

define i32 @jumps() {
  %result = tail call i32 @local(i32 4)
  ret i32 %result
}
