; Short copies and fills become loads and stores. A move loads all before it stores.
; targets: x86-64

define void @short(ptr %to, ptr %from) {
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 12, i1 false)
  call void @llvm.memset.p0.i64(ptr %from, i8 1, i64 4, i1 false)
  ret void
}
