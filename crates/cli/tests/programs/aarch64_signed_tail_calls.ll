; targets: aarch64
; A signed return address is authenticated while the callee's arguments are already below the old stack pointer.
@next = global ptr @many

define tailcc i64 @few(i64 %n) noinline "sign-return-address"="all" {
  %callee = load volatile ptr, ptr @next
  %r = tail call tailcc i64 %callee(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 %n)
  ret i64 %r
}

define tailcc i64 @many(i64, i64, i64, i64, i64, i64, i64, i64, i64 %nine, i64 %n) noinline "sign-return-address"="all" {
  %r = sub i64 %n, %nine
  ret i64 %r
}

define i32 @main() {
  %r = call tailcc i64 @few(i64 9)
  %status = trunc i64 %r to i32
  ret i32 %status
}
