; Copies, vectors and variadic arguments keep off the float registers.
; subzero: --mattr=-fp-armv8

define void @copy(ptr %to, ptr %from) {
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %to, ptr align 16 %from, i64 32, i1 false)
  ret void
}

define <2 x i64> @lanes(ptr %from) {
  %lanes = load <2 x i64>, ptr %from
  ret <2 x i64> %lanes
}

define void @variadic(ptr %list, i64, i64, i64, i64, i64, i64, ...) {
  call void @llvm.va_start(ptr %list)
  ret void
}
