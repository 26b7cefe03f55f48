; Addresses are negative, and the stack guard is among the processor's own data.
; subzero: --code-model kernel --relocation-model static

@table = dso_local global [8 x i32] zeroinitializer

define ptr @address(i64 %index) nounwind sspreq {
  %entry = getelementptr i32, ptr @table, i64 %index
  store i32 1, ptr %entry
  ret ptr @table
}
