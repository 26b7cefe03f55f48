; honours: deopt gc-live statepoint-id statepoint-num-patch-bytes
; targets: x86-64 aarch64
; * has: .llvm_stackmaps
; main lacks: abort
@__LLVM_StackMaps = external global i8
declare void @abort()
declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)
declare ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token, i32, i32)
declare i32 @llvm.experimental.deoptimize.i32(...)

define void @__llvm_deoptimize(i32 %status) noreturn {
  call void @exit(i32 %status)
  unreachable
}
declare void @exit(i32)

define void @poll() noinline {
  ret void
}

; The ID of the first record follows a header of 16 bytes and one function's 24.
define i32 @main(i32 %count, ptr addrspace(1) %words) gc "statepoint-example" {
  call void @abort() "statepoint-id"="77" "statepoint-num-patch-bytes"="8" ["deopt"(i32 %count)]
  %token = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 1, i32 0, ptr elementtype(void ()) @poll, i32 0, i32 0, i32 0, i32 0) ["gc-live"(ptr addrspace(1) %words)]
  %moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %token, i32 0, i32 0)
  load volatile ptr, ptr addrspace(1) %moved
  %id = load i32, ptr getelementptr (i8, ptr @__LLVM_StackMaps, i64 40)
  %status = sub i32 %id, 77
  %r = call i32 (...) @llvm.experimental.deoptimize.i32(i32 %status) ["deopt"()]
  ret i32 %r
}
