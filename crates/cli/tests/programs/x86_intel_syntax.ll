; Inline assembly in the Intel dialect, as rustc writes it. Clang puts `$$` before a number.
; targets: x86-64 x86-32
module asm ".intel_syntax\0A.globl same\0A.hidden same\0Asame: xchg ecx, edx\0Aret\0A.att_syntax"
declare hidden void @same()

define i32 @main() {
  %cell = alloca i32
  store i32 30, ptr %cell
  %sum = call i32 asm inteldialect "mov ${0:k}, $2\0Aadd ${0:k}, dword ptr $1\0Asub ${0:k}, ${3:k}\0Asub ${0:k}, $$5", "=&r,*m,i,r,~{flags},~{fpsw}"(ptr elementtype(i32) %cell, i32 12, i32 37)
  call void @same()
  ret i32 %sum
}
