; honours: nobuiltin no-builtins no-builtin-bcmp no-builtin-memcmp no-builtin-sqrt no-builtin-sqrtf strictfp
; honours: sanitize_address sanitize_hwaddress sanitize_memory sanitize_thread
; targets: x86-64 aarch64
declare i32 @bcmp(ptr, ptr, i64)
declare i32 @memcmp(ptr, ptr, i64)
declare double @sqrt(double)
declare float @sqrtf(float)

; on_call has: bcmp
define i1 @on_call(ptr %a, ptr %b) {
  %r = call i32 @bcmp(ptr %a, ptr %b, i64 8) nobuiltin
  %same = icmp eq i32 %r, 0
  ret i1 %same
}

; no_builtins has: bcmp
define i1 @no_builtins(ptr %a, ptr %b) "no-builtins" {
  %r = call i32 @bcmp(ptr %a, ptr %b, i64 8)
  %same = icmp eq i32 %r, 0
  ret i1 %same
}

; no_bcmp has: bcmp
define i1 @no_bcmp(ptr %a, ptr %b) "no-builtin-bcmp" {
  %r = call i32 @bcmp(ptr %a, ptr %b, i64 8)
  %same = icmp eq i32 %r, 0
  ret i1 %same
}

; no_memcmp has: memcmp
define i1 @no_memcmp(ptr %a, ptr %b) "no-builtin-memcmp" {
  %r = call i32 @memcmp(ptr %a, ptr %b, i64 8)
  %same = icmp eq i32 %r, 0
  ret i1 %same
}

; addresses has: bcmp
define i1 @addresses(ptr %a, ptr %b) sanitize_address {
  %r = call i32 @bcmp(ptr %a, ptr %b, i64 8)
  %same = icmp eq i32 %r, 0
  ret i1 %same
}

; tags has: bcmp
define i1 @tags(ptr %a, ptr %b) sanitize_hwaddress {
  %r = call i32 @bcmp(ptr %a, ptr %b, i64 8)
  %same = icmp eq i32 %r, 0
  ret i1 %same
}

; initialized has: bcmp
define i1 @initialized(ptr %a, ptr %b) sanitize_memory {
  %r = call i32 @bcmp(ptr %a, ptr %b, i64 8)
  %same = icmp eq i32 %r, 0
  ret i1 %same
}

; threads has: bcmp
define i1 @threads(ptr %a, ptr %b) sanitize_thread {
  %r = call i32 @bcmp(ptr %a, ptr %b, i64 8)
  %same = icmp eq i32 %r, 0
  ret i1 %same
}

; no_root lacks x86-64: sqrts
; no_root lacks aarch64: fsqrt
define double @no_root(double %x) "no-builtin-sqrt" {
  %r = call double @sqrt(double %x)
  ret double %r
}

; no_single_root lacks x86-64: sqrts
; no_single_root lacks aarch64: fsqrt
define float @no_single_root(float %x) "no-builtin-sqrtf" {
  %r = call float @sqrtf(float %x)
  ret float %r
}

; strict lacks x86-64: sqrts
; strict lacks aarch64: fsqrt
define double @strict(double %x) strictfp {
  %r = call double @sqrt(double %x)
  ret double %r
}

define i32 @main() {
  %same = call i1 @on_call(ptr @main, ptr @main)
  %r = select i1 %same, i32 0, i32 1
  ret i32 %r
}
