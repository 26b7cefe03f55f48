; targets: x86-64
; dies: 6
target triple = "x86_64-unknown-none-elf"
@__stack_chk_guard = global i64 1

define i32 @main() sspreq {
  store volatile i64 2, ptr @__stack_chk_guard
  ret i32 0
}
