; Names of registers that Zig and LDC write, and clang does not.
; targets: x86-64 x86-32

define i32 @main(i32 %count) {
  %kept = mul i32 %count, 7
  %one = call i32 asm sideeffect "xorl %ecx, %ecx; movl $$1, %eax", "={EAX},~{ECX},~{rflags},~{df},~{mxcsr},~{fpsw},~{es},~{gs}"()
  %sum = add i32 %kept, %one
  %wrong = sub i32 %sum, 8
  ret i32 %wrong
}
