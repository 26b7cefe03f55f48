; What has no instruction becomes a call, or an operation on the bits.
; targets: aarch64

define double @remainder(double %a, double %b) {
  %r = frem double %a, %b
  ret double %r
}

define void @negate(ptr %p) {
  %x = load half, ptr %p
  %r = fneg half %x
  store half %r, ptr %p
  ret void
}
