; A short memcmp that is only tested needs no call, and sqrt only for a negative operand.
; targets: x86-64

declare i32 @memcmp(ptr, ptr, i64)
declare double @sqrt(double)

define i1 @same(ptr %a, ptr %b) {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 8)
  %r = icmp eq i32 %order, 0
  ret i1 %r
}

define double @root(double %x) {
  %r = call double @sqrt(double %x)
  ret double %r
}
