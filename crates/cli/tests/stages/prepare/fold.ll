; Constants combine, a product becomes a shift, and a widened condition is the condition again.
; targets: x86-64

define i1 @algebra(i32 %a) {
  %slot = alloca i32
  store i32 %a, ptr %slot
  %v = load i32, ptr %slot
  %plus = add i32 3, %v
  %minus = sub i32 %plus, 1
  %times = mul i32 %minus, 8
  %less = icmp slt i32 %times, 100
  %wide = zext i1 %less to i32
  %r = icmp ne i32 %wide, 0
  ret i1 %r
}
