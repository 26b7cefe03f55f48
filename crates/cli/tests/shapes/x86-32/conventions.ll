; Only a function that reaches data computes the GOT's address. Words pair up, and floats return on the x87 stack.
@counter = internal global i32 0

define i32 @global() {
  %v = load volatile i32, ptr @counter
  ret i32 %v
}

define i64 @sum(i64 %a, i64 %b) {
  %r = add i64 %a, %b
  ret i64 %r
}

define double @fetch(ptr %p) {
  %r = load double, ptr %p
  ret double %r
}

define void @result(ptr sret(i32) %p) {
  store i32 7, ptr %p
  ret void
}
