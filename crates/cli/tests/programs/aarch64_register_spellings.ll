; Names of registers that Zig writes, and clang does not.
; targets: aarch64

define double @keep(double %a, double %b, double %c) noinline {
  call void asm sideeffect "movi v0.2d, #0; movi v1.2d, #0; movi v2.2d, #0", "~{b0},~{h1},~{Z2},~{nzcv},~{fpsr},~{p3},~{za0b}"()
  %product = fmul double %a, %b
  %sum = fadd double %product, %c
  ret double %sum
}

define i32 @main() {
  %sum = call double @keep(double 2.0, double 3.0, double 4.0)
  %is_wrong = fcmp une double %sum, 10.0
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
