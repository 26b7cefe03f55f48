; The test fills in many values, which it loads from `@values` and afterwards stores to `@survivors`. An ID is the
; number of locations before those, plus a multiple of 100.
@__LLVM_StackMaps = external global i8
@stack_maps = constant ptr @__LLVM_StackMaps
@values = external global i8
@survivors = external global i8

declare void @llvm.experimental.stackmap(i64, i32, ...)
declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
declare i64 @subtract(i64, i64)

define void @map() {
; LOADS
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 100, i32 8, VALUES)
; STORES
  ret void
}

define i64 @patch_in_dynamic_frame(i64 %a, i64 %b) {
  %room = alloca i8, i64 %a
  store volatile i8 0, ptr %room
; LOADS
  %r = call i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 200, i32 20, ptr @subtract, i32 2, i64 %a, i64 %b, VALUES)
; STORES
  ret i64 %r
}

define i64 @any_registers(i64 %a, i64 %b) {
; LOADS
  %r = call anyregcc i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 303, i32 16, ptr null, i32 2, i64 %a, i64 %b, VALUES)
; STORES
  %more = add i64 %r, %a
  ret i64 %more
}

define i64 @patch_with_address(i64 %a, i64 %b) {
; LOADS
  %r = call i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 404, i32 16, ptr inttoptr (i64 4886691840 to ptr), i32 2, i64 %a, i64 %b, i8 -3, i64 -5000000000, ptr @values, ptr @survivors, VALUES)
; STORES
  ret i64 %r
}
