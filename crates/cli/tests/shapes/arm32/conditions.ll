; Selects and carries are conditional instructions, and the flags are set once.

define i32 @bumped(i32 %a, i32 %b, i32 %c) {
  %less = icmp slt i32 %b, %c
  %more = add i32 %a, 4
  %result = select i1 %less, i32 %more, i32 %a
  ret i32 %result
}

define i64 @wide_choice(i64 %a, i64 %b, i32 %which) {
  %is_first = icmp eq i32 %which, 0
  %result = select i1 %is_first, i64 %a, i64 %b
  ret i64 %result
}

define i64 @wide_sum(i64 %a, i64 %b) {
  %sum = add i64 %a, %b
  ret i64 %sum
}

define i32 @to_byte(i32 %a) {
  %positive = call i32 @llvm.smax.i32(i32 %a, i32 0)
  %byte = call i32 @llvm.smin.i32(i32 %positive, i32 255)
  ret i32 %byte
}

declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.smin.i32(i32, i32)
