; Inline assembly in the Intel dialect, as rustc writes it.
; targets: x86-64 x86-32
define i32 @main() {
  %cell = alloca i32
  store i32 30, ptr %cell
  %sum = call i32 asm inteldialect "mov ${0:k}, $2\0Aadd ${0:k}, dword ptr $1\0Asub ${0:k}, ${3:k}", "=&r,*m,i,r,~{flags}"(ptr elementtype(i32) %cell, i32 12, i32 42)
  ret i32 %sum
}
