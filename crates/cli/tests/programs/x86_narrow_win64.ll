; In Windows's convention a caller may leave anything above a narrow argument, even one that is marked as extended.
; targets: x86-64
@unsigned = global ptr @add_unsigned
@signed = global ptr @add_signed

define win64cc i32 @add_unsigned(i8 zeroext %a, i16 zeroext %b, i1 zeroext %c) noinline {
  %wide_a = zext i8 %a to i32
  %wide_b = zext i16 %b to i32
  %wide_c = zext i1 %c to i32
  %pair = add i32 %wide_a, %wide_b
  %sum = add i32 %pair, %wide_c
  ret i32 %sum
}

define win64cc i32 @add_signed(i8 signext %a, i16 signext %b) noinline {
  %quotient = sdiv i8 %a, 2
  %wide_a = sext i8 %quotient to i32
  %shifted = ashr i16 %b, 1
  %wide_b = sext i16 %shifted to i32
  %sum = add i32 %wide_a, %wide_b
  ret i32 %sum
}

define i32 @main() {
  %unsigned = load volatile ptr, ptr @unsigned
  %signed = load volatile ptr, ptr @signed
  %six = call win64cc i32 %unsigned(i32 u0x12345602, i32 u0x12340003, i32 u0x12345601)
  %minus_six = call win64cc i32 %signed(i32 u0x123456fc, i32 u0x1234fff8)
  %first_is_wrong = icmp ne i32 %six, 6
  %second_is_wrong = icmp ne i32 %minus_six, -6
  %is_wrong = or i1 %first_is_wrong, %second_is_wrong
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
