; A struct that is stored whole and read by its members needs no slot.
; targets: x86-64
; subzero: --optimizer

define i64 @pair({ i64, i32 } %pair) {
  %slot = alloca { i64, i32 }
  store { i64, i32 } %pair, ptr %slot
  %first = load i64, ptr %slot
  ret i64 %first
}
