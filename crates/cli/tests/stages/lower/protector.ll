; The guard is stored on entry and checked before the return.
; targets: x86-64 arm32

declare void @fill(ptr)

define void @guarded() sspstrong {
  %buffer = alloca [16 x i8]
  call void @fill(ptr %buffer)
  ret void
}
