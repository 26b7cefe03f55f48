; With `fastcall` a caller may leave anything above a narrow argument, even one that is marked as extended.
; targets: x86-32
@callee = global ptr @add

define x86_fastcallcc i32 @add(i8 inreg zeroext %a, i16 inreg signext %b) noinline {
  %wide_a = zext i8 %a to i32
  %shifted = ashr i16 %b, 1
  %wide_b = sext i16 %shifted to i32
  %sum = add i32 %wide_a, %wide_b
  ret i32 %sum
}

define i32 @main() {
  %callee = load volatile ptr, ptr @callee
  %zero = call x86_fastcallcc i32 %callee(i32 inreg u0x12345604, i32 inreg u0x1234fff8)
  %is_wrong = icmp ne i32 %zero, 0
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
