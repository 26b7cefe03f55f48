; Subnormal halves and bfloats convert exactly while the processor flushes subnormal floats to zero.
; link: -ffast-math

define i1 @half_is_exact(i16 %bits) noinline {
  %units = and i16 %bits, 2047
  %count = uitofp i16 %units to float
  %size = fmul float %count, 0x3E70000000000000
  %negated = fneg float %size
  %is_negative = icmp slt i16 %bits, 0
  %expected = select i1 %is_negative, float %negated, float %size
  %half = bitcast i16 %bits to half
  %single = fpext half %half to float
  %double = fpext half %half to double
  %single_bits = bitcast float %single to i32
  %expected_bits = bitcast float %expected to i32
  %extends = icmp eq i32 %single_bits, %expected_bits
  %from_single = fptrunc float %expected to half
  %from_double = fptrunc double %double to half
  %a = bitcast half %from_single to i16
  %b = bitcast half %from_double to i16
  %a_returns = icmp eq i16 %a, %bits
  %b_returns = icmp eq i16 %b, %bits
  %returns = and i1 %a_returns, %b_returns
  %r = and i1 %extends, %returns
  ret i1 %r
}

; Rounds `quarters` quarters of the smallest bfloat, and their negation.
define i1 @bfloat_is_rounded(i16 %quarters) noinline {
  %count = uitofp i16 %quarters to double
  %size = fmul double %count, 0x3780000000000000
  %negated = fneg double %size
  %whole = lshr i16 %quarters, 2
  %odd = and i16 %whole, 1
  %raised = add i16 %quarters, 1
  %tied = add i16 %raised, %odd
  %expected = lshr i16 %tied, 2
  %expected_negative = or i16 %expected, -32768
  %positive = fptrunc double %size to bfloat
  %negative = fptrunc double %negated to bfloat
  %a = bitcast bfloat %positive to i16
  %b = bitcast bfloat %negative to i16
  %a_is_right = icmp eq i16 %a, %expected
  %b_is_right = icmp eq i16 %b, %expected_negative
  %r = and i1 %a_is_right, %b_is_right
  ret i1 %r
}

define i32 @main() {
entry:
  br label %lap
lap:
  %units = phi i16 [ 0, %entry ], [ %next, %right ]
  %negative = or i16 %units, -32768
  %quarters = and i16 %units, 1023
  %a = call i1 @half_is_exact(i16 %units)
  %b = call i1 @half_is_exact(i16 %negative)
  %c = call i1 @bfloat_is_rounded(i16 %quarters)
  %ab = and i1 %a, %b
  %all = and i1 %ab, %c
  br i1 %all, label %right, label %wrong
right:
  %next = add i16 %units, 1
  %more = icmp ult i16 %next, 2048
  br i1 %more, label %lap, label %done
done:
  ret i32 0
wrong:
  ret i32 1
}
