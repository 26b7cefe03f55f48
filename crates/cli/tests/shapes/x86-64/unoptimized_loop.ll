; Variables leave the stack, the product leaves the loop, and a pointer replaces the counter.

define void @fill(ptr %records, i64 %count, i32 %a, i32 %b) {
entry:
  %i = alloca i64
  store i64 0, ptr %i
  br label %body
body:
  %index = load i64, ptr %i
  %product = mul i32 %a, %b
  %field = getelementptr [3 x i32], ptr %records, i64 %index, i64 1
  store i32 %product, ptr %field
  br label %step
step:
  %old = load i64, ptr %i
  %new = add i64 %old, 1
  store i64 %new, ptr %i
  %more = icmp ne i64 %new, %count
  %wide = zext i1 %more to i32
  %again = icmp ne i32 %wide, 0
  br i1 %again, label %body, label %exit
exit:
  ret void
}
