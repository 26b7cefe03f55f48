; Conditions stay in the flags, or need none.

define i32 @both(i32 %a, i32 %b, i32 %c) {
  %first = icmp slt i32 %a, %b
  %second = icmp eq i32 %c, -5
  %both = and i1 %first, %second
  %next = add i32 %b, 1
  %chosen = select i1 %both, i32 %a, i32 %next
  ret i32 %chosen
}

define void @zero_and_bit(ptr %p, i64 %flags) {
  %null = icmp eq ptr %p, null
  br i1 %null, label %done, label %test
test:
  %bit = and i64 %flags, 1099511627776
  %clear = icmp eq i64 %bit, 0
  br i1 %clear, label %done, label %write
write:
  store i8 0, ptr %p
  br label %done
done:
  ret void
}

define i1 @wide(i128 %a, i128 %b) {
  %less = icmp slt i128 %a, %b
  ret i1 %less
}
