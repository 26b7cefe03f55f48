; Division by a constant takes a product or shifts.
; targets: x86-64

define i32 @tenth(i32 %a) {
  %r = udiv i32 %a, 10
  ret i32 %r
}

define i32 @quarter(i32 %a) {
  %r = sdiv i32 %a, 4
  ret i32 %r
}
