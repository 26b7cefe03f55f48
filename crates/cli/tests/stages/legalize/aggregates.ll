; A struct is loaded and returned by its members.
; targets: x86-64

define { i32, i64 } @replace(ptr %p, i32 %a) {
  %old = load { i32, i64 }, ptr %p
  %new = insertvalue { i32, i64 } %old, i32 %a, 0
  ret { i32, i64 } %new
}
