; The routines of ARM's run-time ABI. They take and give floats in integer registers.

@__aeabi_idiv = alias { i32, i32 } (i32, i32), ptr @signed.i32
@__aeabi_idivmod = alias { i32, i32 } (i32, i32), ptr @signed.i32
@__aeabi_uidiv = alias { i32, i32 } (i32, i32), ptr @unsigned.i32
@__aeabi_uidivmod = alias { i32, i32 } (i32, i32), ptr @unsigned.i32
@__aeabi_ldivmod = alias { i64, i64 } (i64, i64), ptr @signed.i64
@__aeabi_uldivmod = alias { i64, i64 } (i64, i64), ptr @unsigned.i64

; Both halves are exact as doubles, so only their sum rounds.
define i64 @__aeabi_ul2d(i64 %number) nounwind {
  %shifted = lshr i64 %number, 32
  %high = trunc i64 %shifted to i32
  %low = trunc i64 %number to i32
  %a = uitofp i32 %high to double
  %b = uitofp i32 %low to double
  %scaled = fmul double %a, 4294967296.0
  %sum = fadd double %scaled, %b
  %bits = bitcast double %sum to i64
  ret i64 %bits
}

define i64 @__aeabi_l2d(i64 %number) nounwind {
  %size = call i64 @llvm.abs.i64(i64 %number, i1 false)
  %plain = call i64 @__aeabi_ul2d(i64 %size)
  %sign = and i64 %number, -9223372036854775808
  %bits = or i64 %plain, %sign
  ret i64 %bits
}

; The bits that a double would lose become one sticky bit, so that only the last step rounds.
define i32 @__aeabi_ul2f(i64 %number) nounwind {
  %lost = and i64 %number, 2047
  %carry = add i64 %lost, 2047
  %sticky = or i64 %number, %carry
  %short = and i64 %sticky, -2048
  %is.exact = icmp ult i64 %number, 9007199254740992
  %exact = select i1 %is.exact, i64 %number, i64 %short
  %wide.bits = call i64 @__aeabi_ul2d(i64 %exact)
  %wide = bitcast i64 %wide.bits to double
  %narrow = fptrunc double %wide to float
  %bits = bitcast float %narrow to i32
  ret i32 %bits
}

define i32 @__aeabi_l2f(i64 %number) nounwind {
  %size = call i64 @llvm.abs.i64(i64 %number, i1 false)
  %plain = call i32 @__aeabi_ul2f(i64 %size)
  %shifted = lshr i64 %number, 32
  %high = trunc i64 %shifted to i32
  %sign = and i32 %high, -2147483648
  %bits = or i32 %plain, %sign
  ret i32 %bits
}

define i64 @__aeabi_d2ulz(i64 %bits) nounwind {
  %number = bitcast i64 %bits to double
  %scaled = fmul double %number, 0x3DF0000000000000
  %high = fptoui double %scaled to i32
  %whole = uitofp i32 %high to double
  %taken = fmul double %whole, 4294967296.0
  %rest = fsub double %number, %taken
  %low = fptoui double %rest to i32
  %a = zext i32 %high to i64
  %b = zext i32 %low to i64
  %shifted = shl i64 %a, 32
  %result = or i64 %shifted, %b
  ret i64 %result
}

define i64 @__aeabi_d2lz(i64 %bits) nounwind {
  %size = and i64 %bits, 9223372036854775807
  %plain = call i64 @__aeabi_d2ulz(i64 %size)
  %negated = sub i64 0, %plain
  %is.negative = icmp slt i64 %bits, 0
  %result = select i1 %is.negative, i64 %negated, i64 %plain
  ret i64 %result
}

define i64 @__aeabi_f2ulz(i32 %bits) nounwind {
  %wide = call i64 @widen(i32 %bits)
  %result = call i64 @__aeabi_d2ulz(i64 %wide)
  ret i64 %result
}

define i64 @__aeabi_f2lz(i32 %bits) nounwind {
  %wide = call i64 @widen(i32 %bits)
  %result = call i64 @__aeabi_d2lz(i64 %wide)
  ret i64 %result
}

define internal i64 @widen(i32 %bits) nounwind {
  %narrow = bitcast i32 %bits to float
  %wide = fpext float %narrow to double
  %result = bitcast double %wide to i64
  ret i64 %result
}
